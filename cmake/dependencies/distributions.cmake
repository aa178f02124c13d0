# libRmath, for the distributions other than runif, rnorm and sample. It is under the GPL, so it can be left out.
option(SAMSARA_RMATH "Link libRmath (GPL) for the d, p, q and r functions of distributions" ON)
if(NOT SAMSARA_RMATH)
  return()
endif()

find_library(RMATH_ARCHIVE libRmath.a REQUIRED)
find_path(RMATH_INCLUDE_DIR Rmath.h REQUIRED)

# A private copy of the archive that calls the hooks in backends/random/rmath.c. Its own generators are gone,
# and its one use of stderr, which is never reached and is not position-independent, is pointed at a hook as well.
set(rmath_copy ${PROJECT_BINARY_DIR}/libsamsara_rmath.a)
if(${RMATH_ARCHIVE} IS_NEWER_THAN ${rmath_copy} OR ${CMAKE_CURRENT_LIST_FILE} IS_NEWER_THAN ${rmath_copy})
  execute_process(
    COMMAND ${CMAKE_OBJCOPY} --redefine-sym unif_rand=rmath_hook_uniform --redefine-sym R_unif_index=rmath_hook_index
            --redefine-sym norm_rand=rmath_hook_normal --redefine-sym exp_rand=rmath_hook_exponential
            --redefine-sym printf=rmath_hook_printf --redefine-sym __printf_chk=rmath_hook_checked_printf
            --redefine-sym exit=rmath_hook_exit --redefine-sym stderr=rmath_hook_stderr ${RMATH_ARCHIVE} ${rmath_copy}
    COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${CMAKE_AR} ds ${rmath_copy} std_unif.o snorm.o sexp.o COMMAND_ERROR_IS_FATAL ANY)
endif()

set_source_files_properties(${PROJECT_SOURCE_DIR}/backends/random/rmath.c
                            PROPERTIES COMPILE_DEFINITIONS SAMSARA_RMATH INCLUDE_DIRECTORIES ${RMATH_INCLUDE_DIR})
target_link_libraries(samsara_core PUBLIC ${rmath_copy} m)
target_link_options(samsara_core PUBLIC LINKER:--exclude-libs,libsamsara_rmath.a)
