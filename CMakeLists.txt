# The build. Sources, library files, dependencies and tests are found by globs, so adding one edits no list.
cmake_minimum_required(VERSION 3.20)
project(samsara VERSION 0.1.0 DESCRIPTION "A compiler, optimizer and runtime for R-like matrix programs"
        LANGUAGES C CXX)

option(SAMSARA_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SAMSARA_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(SAMSARA_FUZZ "Build with clang for libFuzzer: see scripts/fuzz" OFF)
option(SAMSARA_LIBRARIES "Build the libraries and the rules that install them, and not only the program" ON)
option(SAMSARA_WARNINGS_AS_ERRORS "Stop at any compiler warning" OFF)

include(GNUInstallDirs)
include(cmake/compiler.cmake)

set(core_folders runtime formats grammar optimizer physical backends frontend library api)
list(TRANSFORM core_folders APPEND /*.c OUTPUT_VARIABLE c_patterns)
list(TRANSFORM core_folders APPEND /*.cpp OUTPUT_VARIABLE cpp_patterns)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${c_patterns} ${cpp_patterns})

# Everything but the program. The program, the libraries and the tests all link these objects.
add_library(samsara_core OBJECT ${core_sources})
target_include_directories(samsara_core PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(samsara_core PUBLIC _GNU_SOURCE)
set_source_files_properties(api/state.c PROPERTIES COMPILE_DEFINITIONS SAMSARA_VERSION="${PROJECT_VERSION}")

find_package(OpenMP REQUIRED COMPONENTS C)
target_link_libraries(samsara_core PUBLIC OpenMP::OpenMP_C m)

include(cmake/grammar.cmake)
include(cmake/registry.cmake)
file(GLOB dependencies CONFIGURE_DEPENDS cmake/dependencies/*.cmake)
foreach(dependency IN LISTS dependencies)
  include(${dependency})
endforeach()

include(cmake/program.cmake)
if(SAMSARA_LIBRARIES)
  include(cmake/libraries.cmake)
endif()
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  include(cmake/tests.cmake)
  include(cmake/bench.cmake)
  if(SAMSARA_LIBRARIES)
    include(cmake/install.cmake)
  endif()
endif()
