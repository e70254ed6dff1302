add_executable(byte_pairs byte_pairs.c arrays.c)
add_executable(executor executor.c leaky_relu.c)
foreach(example byte_pairs executor)
  declops_target_defaults(${example})
  target_link_libraries(${example} PRIVATE declops::declops)
endforeach()

if(DECLOPS_HAS_CUDA)
  target_sources(executor PRIVATE cuda_graph.cu leaky_relu.cu)
  target_compile_definitions(executor PRIVATE WITH_CUDA)
endif()

if(DECLOPS_TESTS)
  add_test(NAME example_executor COMMAND executor)
  add_test(NAME example_byte_pairs
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_byte_pairs.sh
      ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:byte_pairs>)
endif()
