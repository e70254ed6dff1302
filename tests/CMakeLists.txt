# The C suite: one program, declops_tests. README.md here describes it.

find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED check)
# Check is linked statically where it can be, so that the program runs on a machine without it.
find_library(DECLOPS_CHECK_LIBRARY NAMES libcheck_pic.a check HINTS ${CHECK_LIBDIR} REQUIRED)
find_library(DECLOPS_SUBUNIT_LIBRARY NAMES libsubunit.a subunit HINTS ${CHECK_LIBDIR})

file(GLOB sources CONFIGURE_DEPENDS
  main.c aims/*.c ops/*.c reference/*.c samples/*.c records/*.c support/*.c suites/*.c)
if(DECLOPS_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "_absent\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "/support/cuda\\.c$")
endif()

add_executable(declops_tests ${sources})
declops_target_defaults(declops_tests)
target_include_directories(declops_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(declops_tests SYSTEM PRIVATE ${CHECK_INCLUDE_DIRS})
target_link_libraries(declops_tests PRIVATE declops::static ${DECLOPS_CHECK_LIBRARY} Threads::Threads m)
if(DECLOPS_OPENMP)
  target_link_libraries(declops_tests PRIVATE OpenMP::OpenMP_C)
endif()
if(DECLOPS_SUBUNIT_LIBRARY)
  target_link_libraries(declops_tests PRIVATE ${DECLOPS_SUBUNIT_LIBRARY})
endif()
if(DECLOPS_HAS_CUDA)
  target_link_libraries(declops_tests PRIVATE CUDA::cudart_static)
endif()

# A user's op, which the program loads from beside itself and which calls back into it.
add_library(declops_test_plugin MODULE plugin/row_heads.c)
declops_target_defaults(declops_test_plugin)
target_include_directories(declops_test_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
if(DECLOPS_HAS_CUDA)
  target_sources(declops_test_plugin PRIVATE plugin/row_heads.cu)
  target_compile_definitions(declops_test_plugin PRIVATE ROW_HEADS_HAS_CUDA)
endif()
set_target_properties(declops_tests PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET hidden)
add_dependencies(declops_tests declops declops_test_plugin)

# Samples aim at every constant in the tuning headers. Only internals.c sees the private headers.
file(GLOB tuning_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/loops/*/tuning.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tuning_headers})
set(thresholds)
foreach(header ${tuning_headers})
  file(STRINGS ${header} definitions REGEX "^#define DOP_[A-Z0-9_]+ ")
  list(TRANSFORM definitions REPLACE "^#define ([A-Z0-9_]+) .*" "\\1")
  list(APPEND thresholds ${definitions})
endforeach()
list(JOIN thresholds "," thresholds)
set_source_files_properties(support/internals.c PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR} COMPILE_DEFINITIONS TEST_THRESHOLDS=${thresholds})

# Each ops/NAME.c defines NAME_record. The `records` suite holds these against the registry.
file(GLOB records CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ops ops/*.c)
list(TRANSFORM records REPLACE "(.*)\\.c$" "X(\\1)")
list(JOIN records " " listed)
file(CONFIGURE OUTPUT record_list.h CONTENT "#define EVERY_RECORD(X) ${listed}\n")
set_property(SOURCE suites/cpu_routes.c suites/cuda_routes.c
  PROPERTY INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})

# Each suites/NAME.c is a suite, with add_NAME_tests. `coverage` judges the suites before it.
file(GLOB call_suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/suites suites/*.c)
list(TRANSFORM call_suites REPLACE "\\.c$" "")
list(REMOVE_ITEM call_suites samples far coverage slow full_gpu)
list(JOIN call_suites ") X(" listed)
file(CONFIGURE OUTPUT suite_list.h CONTENT
  "#define DEFAULT_SUITES(X) X(${listed}) X(samples) X(far) X(coverage)\n")
target_include_directories(declops_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

function(declops_add_suites name device labels)
  add_test(NAME ${name} COMMAND declops_tests ${ARGN})
  set_tests_properties(${name} PROPERTIES
    LABELS "${labels}" SKIP_RETURN_CODE 77 ENVIRONMENT DECLOPS_TEST_DEVICE=${device})
endfunction()

declops_add_suites(samples.cpu cpu default samples far coverage)
declops_add_suites(samples.cuda cuda "default;cuda" samples far coverage)
list(REMOVE_ITEM call_suites threads paths)
declops_add_suites(calls.cpu cpu default ${call_suites})
declops_add_suites(calls.cuda cuda "default;cuda" ${call_suites} threads paths)
declops_add_suites(threads cpu "default;threads" threads paths)
add_test(NAME slow CONFIGURATIONS slow COMMAND declops_tests full_gpu slow)
set_tests_properties(slow PROPERTIES LABELS slow SKIP_RETURN_CODE 77 TIMEOUT 3600)
