# The ONNX Runtime plugin. It links to nothing of the host, which hands over its API at load time.

if(NOT EXISTS "${DECLOPS_ONNXRUNTIME_INCLUDE}/onnxruntime_ep_c_api.h")
  message(FATAL_ERROR "DECLOPS_ONNXRUNTIME_INCLUDE (${DECLOPS_ONNXRUNTIME_INCLUDE}) holds no "
    "onnxruntime_ep_c_api.h. bindings/onnxruntime/fetch_headers.sh prints a folder that does.")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(declops_onnxruntime MODULE ${sources})
declops_target_defaults(declops_onnxruntime)
target_include_directories(declops_onnxruntime SYSTEM PRIVATE "${DECLOPS_ONNXRUNTIME_INCLUDE}")
target_compile_options(declops_onnxruntime PRIVATE -fno-plt)
target_link_options(declops_onnxruntime PRIVATE LINKER:-z,nodelete)
target_link_libraries(declops_onnxruntime PRIVATE declops::declops Threads::Threads)
set_target_properties(declops_onnxruntime PROPERTIES
  C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN")

if(DECLOPS_PYTHON)
  install(TARGETS declops_onnxruntime LIBRARY DESTINATION declops)
elseif(DECLOPS_INSTALL)
  include(GNUInstallDirs)
  install(TARGETS declops_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
