# zlib reads and writes gzip, xxHash gives .drm its checksums, and Dragonbox finds a double's shortest digits.
find_package(ZLIB REQUIRED)
find_package(dragonbox REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
target_link_libraries(samsara_core PUBLIC ZLIB::ZLIB ${XXHASH_LIBRARY} PRIVATE dragonbox::dragonbox)
