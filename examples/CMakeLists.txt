add_executable(byte_pairs byte_pairs.c arrays.c)
add_executable(executor executor.c leaky_relu.c)
add_executable(from_libnd4j from_libnd4j.c)
add_executable(run_leaky_relu run_leaky_relu.c arrays.c leaky_relu.c)
foreach(example byte_pairs executor from_libnd4j run_leaky_relu)
  declops_target_defaults(${example})
  target_link_libraries(${example} PRIVATE declops::declops)
endforeach()

if(DECLOPS_HAS_CUDA)
  target_sources(executor PRIVATE cuda_graph.cu leaky_relu.cu)
  target_compile_definitions(executor PRIVATE WITH_CUDA)
  target_sources(run_leaky_relu PRIVATE leaky_relu.cu)
  target_compile_definitions(run_leaky_relu PRIVATE WITH_CUDA)
endif()

if(DECLOPS_TESTS)
  add_test(NAME example_executor COMMAND executor)
  add_test(NAME example_from_libnd4j COMMAND from_libnd4j)
  add_test(NAME example_leaky_relu COMMAND run_leaky_relu)
  add_test(NAME example_byte_pairs
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_byte_pairs.sh
      ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:byte_pairs>)
endif()
