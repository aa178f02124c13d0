# The program `samsara`, which sees nothing of the core but samsara.h.
file(GLOB program_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(samsara_program ${program_sources})
set_target_properties(samsara_program PROPERTIES OUTPUT_NAME samsara)
target_link_libraries(samsara_program PRIVATE samsara_core)

find_library(EDIT_LIBRARY edit REQUIRED)
target_link_libraries(samsara_program PRIVATE ${EDIT_LIBRARY})
