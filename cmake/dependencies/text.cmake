# PCRE2 runs regular expressions; libunistring knows characters' widths and cases, whatever the locale.
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)
target_link_libraries(samsara_core PUBLIC ${PCRE2_LIBRARY} ${UNISTRING_LIBRARY})
