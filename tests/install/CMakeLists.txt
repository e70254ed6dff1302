# A user's C project. It takes declops from an installed copy, or from the sources in DECLOPS_SOURCE.
cmake_minimum_required(VERSION 3.22)
project(declops_user LANGUAGES C)

if(DECLOPS_SOURCE)
  add_subdirectory(${DECLOPS_SOURCE} declops EXCLUDE_FROM_ALL)
else()
  find_package(declops 1.0 REQUIRED)
endif()

add_library(leaky_relu MODULE ../../examples/leaky_relu.c)
target_link_libraries(leaky_relu PRIVATE declops::declops)

add_executable(user_shared user.c)
target_link_libraries(user_shared PRIVATE declops::declops)

add_executable(user_static user.c ../../examples/leaky_relu.c)
target_compile_definitions(user_static PRIVATE OP_IS_LINKED)
target_link_libraries(user_static PRIVATE declops::static)

enable_testing()
add_test(NAME shared COMMAND user_shared $<TARGET_FILE:leaky_relu>)
add_test(NAME static COMMAND user_static)

add_executable(unload unload.c)
target_link_libraries(unload PRIVATE ${CMAKE_DL_LIBS})
foreach(library declops static)
  add_library(copier_${library} MODULE copier.c)
  target_link_libraries(copier_${library} PRIVATE declops::${library})
  add_test(NAME unload_${library} COMMAND unload $<TARGET_FILE:copier_${library}>)
  set_tests_properties(unload_${library} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=active)
endforeach()
