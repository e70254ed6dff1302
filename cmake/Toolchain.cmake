# Finds the compilers and libraries. Sets DECLOPS_HAS_CUDA, and defines declops_target_defaults.

set(DECLOPS_HAS_CUDA OFF)
if(DECLOPS_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(DECLOPS_HAS_CUDA ON)
  endif()
elseif(DECLOPS_CUDA)
  set(DECLOPS_HAS_CUDA ON)
endif()

if(DECLOPS_HAS_CUDA)
  if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # This machine's GPUs, or else Hopper; with PTX that the driver compiles for anything newer.
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
      RESULT_VARIABLE failed OUTPUT_VARIABLE capabilities ERROR_QUIET)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" architectures "${capabilities}")
    string(REPLACE "." "" architectures "${architectures}")
    list(REMOVE_DUPLICATES architectures)
    if(failed OR NOT architectures)
      set(architectures 90)
    endif()
    set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "GPU architectures")
  endif()
  enable_language(CXX)
  enable_language(CUDA)
  find_package(CUDAToolkit 12.1 REQUIRED)
endif()
message(STATUS "declops: CUDA kernels ${DECLOPS_HAS_CUDA}")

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
