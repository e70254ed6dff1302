# The extension declops._core, and the rest of the wheel's compiled contents.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# Distributions ship a DLPack older than the 1.3 that has the C exchange API.
set(DECLOPS_DLPACK_INCLUDE "" CACHE PATH
  "The folder of dlpack/dlpack.h, 1.3 or later; by default the one in apache-tvm-ffi")
set(dlpack_include ${DECLOPS_DLPACK_INCLUDE})
if(NOT dlpack_include)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
      "import importlib.util as u; print(u.find_spec('tvm_ffi').submodule_search_locations[0])"
    OUTPUT_VARIABLE tvm_ffi OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(dlpack_include ${tvm_ffi}/include)
endif()
if(NOT EXISTS ${dlpack_include}/dlpack/dlpack.h)
  message(FATAL_ERROR "DLPack's header was not found. Install apache-tvm-ffi for "
    "${Python_EXECUTABLE}, or set DECLOPS_DLPACK_INCLUDE.")
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
Python_add_library(declops_python MODULE ${sources})
declops_target_defaults(declops_python)
if(Python_SOABI MATCHES "^cpython-[0-9]+t")
  # A free-threaded Python has no stable ABI, so this build serves that one version.
  set(abi ${Python_SOABI})
else()
  set(abi abi3)
  target_compile_definitions(declops_python PRIVATE Py_LIMITED_API=0x030B0000)
endif()
target_compile_options(declops_python PRIVATE -fno-plt)
target_include_directories(declops_python SYSTEM PRIVATE ${dlpack_include})
target_link_options(declops_python PRIVATE LINKER:-z,nodelete)
target_link_libraries(declops_python PRIVATE declops::declops Threads::Threads)
set_target_properties(declops_python PROPERTIES
  OUTPUT_NAME _core SUFFIX .${abi}.so C_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)

# A tiny call passes through many small functions in several files.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files LANGUAGES C)
set_target_properties(declops_python PROPERTIES
  INTERPROCEDURAL_OPTIMIZATION ${can_inline_across_files})

if(SKBUILD)
  # A wheel cannot hold links, so the library's one file is named by its soname.
  set_target_properties(declops PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS declops declops_python LIBRARY DESTINATION declops NAMELINK_SKIP)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION declops)
endif()
