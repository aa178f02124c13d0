# The test programs: each tests/unit/NAME_test.c is the target NAME_test, and `tests` builds them all.
add_custom_target(tests)
file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/*_test.c)
# The other C files there are helpers, linked to whichever tests use them.
file(GLOB unit_helpers CONFIGURE_DEPENDS tests/unit/*.c)
list(FILTER unit_helpers EXCLUDE REGEX "_test\\.c$")
set(unit_libraries samsara_core cmocka)
if(unit_helpers)
  add_library(unit_helpers STATIC EXCLUDE_FROM_ALL ${unit_helpers})
  target_link_libraries(unit_helpers PRIVATE samsara_core)
  list(PREPEND unit_libraries unit_helpers)
endif()

foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests/unit)
  target_link_libraries(${name} PRIVATE ${unit_libraries})
  add_dependencies(tests ${name})
endforeach()

add_executable(batch EXCLUDE_FROM_ALL tests/runner/batch.c cli/command.c cli/script.c cli/terminal.c)
set_target_properties(batch PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
target_link_libraries(batch PRIVATE samsara_core)
add_dependencies(tests batch)

# These are linked elsewhere, by the fuzzing scripts and .ci/consumers. Here the compiler and the linter check them.
file(GLOB fuzz_targets CONFIGURE_DEPENDS tests/fuzz/*.c)
add_library(checked_only OBJECT EXCLUDE_FROM_ALL ${fuzz_targets} samples/embed.c)
target_compile_definitions(checked_only PRIVATE _GNU_SOURCE)
target_include_directories(checked_only PRIVATE ${PROJECT_SOURCE_DIR} api)
add_dependencies(tests checked_only)

if(SAMSARA_FUZZ)
  # Optimizing the instrumented kernels would take minutes.
  file(GLOB kernel_sources backends/kernels/*.c)
  set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS -O0)
  add_executable(fuzz_vm tests/fuzz/vm.c)
  target_link_libraries(fuzz_vm PRIVATE samsara_core -fsanitize=fuzzer)
endif()
