# PCRE2 runs regular expressions.
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
target_link_libraries(samsara_core PUBLIC ${PCRE2_LIBRARY})
