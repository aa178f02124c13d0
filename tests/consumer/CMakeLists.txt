# Another project that uses samsara: from a git URL where SAMSARA_URL is given, and else as it was installed.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES C)

if(SAMSARA_URL)
  include(FetchContent)
  FetchContent_Declare(samsara GIT_REPOSITORY ${SAMSARA_URL} GIT_TAG ${SAMSARA_COMMIT})
  FetchContent_MakeAvailable(samsara)
else()
  find_package(samsara 0.1 REQUIRED)
endif()

add_executable(embed_shared embed.c)
target_link_libraries(embed_shared PRIVATE samsara::samsara)
add_executable(embed_static embed.c)
target_link_libraries(embed_static PRIVATE samsara::static)
