cmake_minimum_required(VERSION 3.22)

file(STRINGS include/declops/declops.h version_lines REGEX "^#define DOP_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
project(declops VERSION ${version} DESCRIPTION "Tensor indexing ops for CPU and GPU" LANGUAGES C)

set(DECLOPS_CUDA AUTO CACHE STRING "Build the CUDA kernels: ON, OFF, or AUTO if nvcc is found")
option(DECLOPS_OPENMP "Use OpenMP when the host supplies no thread pool" ON)
option(DECLOPS_WERROR "Treat warnings as errors" OFF)
option(DECLOPS_TESTS "Build the tests, which need Check" OFF)
option(DECLOPS_EXAMPLES "Build the examples and the C benchmark" ${PROJECT_IS_TOP_LEVEL})
option(DECLOPS_PYTHON "Build the Python extension; pip sets this" OFF)
set(DECLOPS_ONNXRUNTIME_INCLUDE "$ENV{DECLOPS_ONNXRUNTIME_INCLUDE}" CACHE PATH
  "The folder of onnxruntime_c_api.h; without it the execution provider is left out")
option(DECLOPS_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Toolchain.cmake)
include(cmake/Library.cmake)

if(DECLOPS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(DECLOPS_PYTHON)
  add_subdirectory(bindings/python)
endif()
if(DECLOPS_ONNXRUNTIME_INCLUDE)
  add_subdirectory(bindings/onnxruntime)
endif()
