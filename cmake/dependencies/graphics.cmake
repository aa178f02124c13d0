# Cairo draws plots. Only its headers are needed here: the library is loaded when a script first draws.
find_path(CAIRO_INCLUDE_DIR cairo/cairo.h REQUIRED)
target_include_directories(samsara_core SYSTEM PUBLIC ${CAIRO_INCLUDE_DIR})
target_link_libraries(samsara_core PUBLIC ${CMAKE_DL_LIBS})
