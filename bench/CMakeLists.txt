add_executable(tiny_call tiny_call.c)
declops_target_defaults(tiny_call)
target_link_libraries(tiny_call PRIVATE declops::declops)
