# Finds the compilers and libraries. Sets DECLOPS_HAS_CUDA, and defines declops_target_defaults.

include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)

find_package(Threads REQUIRED)
if(DECLOPS_OPENMP)
  find_package(OpenMP REQUIRED COMPONENTS C)
endif()

# The language levels and warnings of every target in this project.
function(declops_target_defaults target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF
    CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON)
  target_compile_definitions(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:_POSIX_C_SOURCE=200809L>)
  # A fused multiply-add rounds once where the other device rounds twice.
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:C>:-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -ffp-contract=off>
    $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false -Xcompiler=-Wall,-Wextra,-ffp-contract=off>)
  if(DECLOPS_WERROR)
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:C>:-Werror> $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
endfunction()
