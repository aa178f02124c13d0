# The two lists of frontend/registry.h, gathered from library/ whenever one of its files changes.
function(samsara_gather list pattern)
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/library/${pattern})
  set(output ${PROJECT_BINARY_DIR}/generated/${list}.c)
  set(script ${PROJECT_SOURCE_DIR}/cmake/gather_${list}.cmake)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} "-DINPUTS=${inputs}" -P ${script}
    DEPENDS ${inputs} ${script}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    VERBATIM)
  target_sources(samsara_core PRIVATE ${output})
endfunction()

samsara_gather(builtin_tables *.c)
samsara_gather(library_files *.sam)
