# The library must be compiled with -fsanitize=fuzzer-no-link; ./dev fuzz does that.
add_executable(fuzz_shape_info shape_info.c)
add_executable(fuzz_context context.c attributes.c operands.c running.c)
foreach(fuzzer fuzz_shape_info fuzz_context)
  declops_target_defaults(${fuzzer})
  target_link_libraries(${fuzzer} PRIVATE declops::static)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
# Its own choices have many branches, which would fill the corpus with inputs that reach nothing new.
target_compile_options(fuzz_context PRIVATE -fno-sanitize=fuzzer-no-link)
