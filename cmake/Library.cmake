# The library: declops::declops (shared) and declops::static, from one set of objects.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS runtime/*.c shape/*.c loops/*.c helpers/*.c ops/*.c)
if(DECLOPS_HAS_CUDA)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS runtime/*.cu loops/*.cu helpers/*.cu)
  list(APPEND sources ${cuda_sources})
  list(FILTER sources EXCLUDE REGEX "runtime/cuda_absent\\.c$")
endif()

# Each ops/declarable/NAME.c defines the built-in op NAME.
file(GLOB built_ins CONFIGURE_DEPENDS
  RELATIVE ${PROJECT_SOURCE_DIR}/ops/declarable ops/declarable/*.c)
list(TRANSFORM built_ins REPLACE "(.*)\\.c$" "X(\\1)")
list(JOIN built_ins " " built_ins)
file(CONFIGURE OUTPUT generated/built_in_list.h CONTENT "#define DOP_BUILT_INS(X) ${built_ins}\n")

add_library(declops_objects OBJECT ${sources})
declops_target_defaults(declops_objects)
set_target_properties(declops_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
target_include_directories(declops_objects PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(declops_objects PRIVATE DOP_HAS_CUDA=$<BOOL:${DECLOPS_HAS_CUDA}>)
# Loops read the caller's memory through types of the right width, whatever it was written as.
target_compile_options(declops_objects PRIVATE
  $<$<COMPILE_LANGUAGE:C>:-fno-strict-aliasing -fno-semantic-interposition -Wmissing-prototypes>
  $<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all>)

# What the objects need, as plain linker flags: a C project then links the static library without
# finding CUDA or OpenMP itself, and gets the runtimes that the objects were compiled for.
set(declops_link_flags "")
function(declops_link_with library)
  cmake_path(GET library PARENT_PATH folder)
  cmake_path(GET library STEM name)
  string(REGEX REPLACE "^lib" "-l" name ${name})
  if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND declops_link_flags -L${folder})
  endif()
  set(declops_link_flags ${declops_link_flags} ${name} PARENT_SCOPE)
endfunction()
if(DECLOPS_OPENMP)
  target_link_libraries(declops_objects PRIVATE OpenMP::OpenMP_C)
  list(GET OpenMP_C_LIBRARIES 0 openmp_runtime)
  declops_link_with(${openmp_runtime})
endif()
if(DECLOPS_HAS_CUDA)
  # The static runtime opens the driver on first use, so the library loads where there is none.
  declops_link_with(${CUDA_cudart_static_LIBRARY})
  list(APPEND declops_link_flags -lstdc++ -lrt)
endif()
# OpenMP's threads outlive every engine, so whatever holds these objects must stay loaded.
list(APPEND declops_link_flags -lpthread -ldl -lm -Wl,-z,nodelete)

add_library(declops SHARED $<TARGET_OBJECTS:declops_objects>)
add_library(declops_static STATIC $<TARGET_OBJECTS:declops_objects>)
add_library(declops::declops ALIAS declops)
add_library(declops::static ALIAS declops_static)
foreach(library declops declops_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${declops_link_flags})
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME declops LINKER_LANGUAGE C CUDA_RUNTIME_LIBRARY None)
endforeach()
set_target_properties(declops_static PROPERTIES EXPORT_NAME static)
set_target_properties(declops PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(declops PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
