# The handlers for XLA's foreign function interface. They link to nothing of XLA, which hands over
# its API with each call.

set(DECLOPS_XLA_INCLUDE "" CACHE PATH
  "The folder of xla/ffi/api/c_api.h; by default the one in jaxlib")
set(xla_include ${DECLOPS_XLA_INCLUDE})
if(NOT xla_include)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
      "import importlib.util as u; print(u.find_spec('jaxlib').submodule_search_locations[0])"
    OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(xla_include ${jaxlib}/include)
endif()
if(NOT EXISTS ${xla_include}/xla/ffi/api/c_api.h)
  message(WARNING "XLA's header was not found, so declops.jax will not work. Install jaxlib for "
    "${Python_EXECUTABLE}, or set DECLOPS_XLA_INCLUDE.")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(declops_xla MODULE ${sources})
declops_target_defaults(declops_xla)
target_include_directories(declops_xla SYSTEM PRIVATE ${xla_include})
target_compile_options(declops_xla PRIVATE -fno-plt)
target_link_options(declops_xla PRIVATE LINKER:-z,nodelete)
target_link_libraries(declops_xla PRIVATE declops::declops Threads::Threads)
set_target_properties(declops_xla PROPERTIES C_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)
install(TARGETS declops_xla LIBRARY DESTINATION declops)
