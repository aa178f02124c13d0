cmake_minimum_required(VERSION 3.20)
project(samsara VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")

find_package(OpenMP REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS runtime/*.c formats/*.c formats/*.cpp runtime/*.cpp grammar/*.c optimizer/*.c
     physical/*.c backends/*.c frontend/*.c library/*.c api/*.c)
add_library(samsara_core OBJECT ${sources})
target_include_directories(samsara_core PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
target_compile_definitions(samsara_core PUBLIC _GNU_SOURCE)
target_compile_options(samsara_core PUBLIC -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
                       -fno-math-errno)
target_link_libraries(samsara_core PUBLIC OpenMP::OpenMP_C m)
