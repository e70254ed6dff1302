add_executable(describe_ops describe_ops.c)
declops_target_defaults(describe_ops)
target_link_libraries(describe_ops PRIVATE declops::declops)
