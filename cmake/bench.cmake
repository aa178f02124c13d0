# The programs that bench/ uses, which are built on request.
add_executable(limits EXCLUDE_FROM_ALL bench/limits.c)
target_compile_definitions(limits PRIVATE _GNU_SOURCE)
target_compile_options(limits PRIVATE -march=native -ffp-contract=fast)
target_link_libraries(limits PRIVATE OpenMP::OpenMP_C)

add_executable(embedding EXCLUDE_FROM_ALL bench/embedding.c)
target_link_libraries(embedding PRIVATE samsara_core)

add_executable(time_cases EXCLUDE_FROM_ALL bench/builtins/time_cases.c)
target_link_libraries(time_cases PRIVATE samsara_core)
