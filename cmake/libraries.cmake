# The shared and the static library, samsara::samsara and samsara::static. Each exports only the names of samsara.h.

# Splits what the core links into our own archives, which become a part of the libraries, and shared libraries.
function(samsara_split_dependencies)
  get_target_property(waiting samsara_core LINK_LIBRARIES)
  while(waiting)
    list(POP_FRONT waiting dependency)
    if(TARGET ${dependency})
      get_target_property(inner ${dependency} INTERFACE_LINK_LIBRARIES)
      get_target_property(type ${dependency} TYPE)
      if(NOT type STREQUAL "INTERFACE_LIBRARY")
        get_target_property(location ${dependency} LOCATION)
        list(PREPEND waiting ${location})
      endif()
      if(inner)
        list(PREPEND waiting ${inner})
      endif()
    elseif(dependency MATCHES "/libpthread\\.a$")
      list(APPEND shared pthread)
    elseif(dependency MATCHES "/libsamsara_[^/]*\\.a$")
      list(APPEND archives ${dependency})
    elseif(dependency MATCHES "(.*)\\.a$")
      # The program links some archives to start sooner, but they are not position-independent.
      list(APPEND shared ${CMAKE_MATCH_1}.so)
    elseif(dependency MATCHES "/lib(gomp|omp)\\.so$" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
      list(APPEND shared ${CMAKE_MATCH_1})
    else()
      list(APPEND shared ${dependency})
    endif()
  endwhile()
  list(REMOVE_DUPLICATES shared)
  set(private_archives ${archives} PARENT_SCOPE)
  set(system_libraries ${shared} stdc++ PARENT_SCOPE)
endfunction()
samsara_split_dependencies()
get_target_property(core_link_options samsara_core LINK_OPTIONS)

# A host sees this one header, and none of those beside it.
configure_file(api/samsara.h include/samsara.h COPYONLY)
set(public_includes $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

add_library(samsara_shared SHARED $<TARGET_OBJECTS:samsara_core>)
add_library(samsara::samsara ALIAS samsara_shared)
set_target_properties(samsara_shared PROPERTIES OUTPUT_NAME samsara EXPORT_NAME samsara VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(samsara_shared PRIVATE ${private_archives} ${system_libraries})
target_link_options(samsara_shared PRIVATE ${core_link_options}
                    LINKER:--no-undefined LINKER:--version-script=${PROJECT_SOURCE_DIR}/api/exports.map)
target_include_directories(samsara_shared INTERFACE ${public_includes})

# An archive hides nothing, so it holds one object, linked from all the others, in which every other name is local.
set(merged ${PROJECT_BINARY_DIR}/samsara.o)
add_custom_command(
  OUTPUT ${merged}
  COMMAND ${CMAKE_LINKER} --relocatable -d --force-group-allocation -o ${merged} $<TARGET_OBJECTS:samsara_core>
          --start-group ${private_archives} --end-group
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=sam_* ${merged}
  DEPENDS samsara_core $<TARGET_OBJECTS:samsara_core>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(samsara_static STATIC ${merged})
add_library(samsara::static ALIAS samsara_static)
set_target_properties(samsara_static PROPERTIES OUTPUT_NAME samsara EXPORT_NAME static LINKER_LANGUAGE C)
target_include_directories(samsara_static INTERFACE ${public_includes})

# A program that links the archive has to load the same builds of the system's libraries as ours does.
list(TRANSFORM CMAKE_INSTALL_RPATH PREPEND -Wl,-rpath, OUTPUT_VARIABLE static_link_options)
list(APPEND static_link_options -Wl,--disable-new-dtags)
target_link_libraries(samsara_static INTERFACE ${system_libraries})
target_link_options(samsara_static INTERFACE ${static_link_options})
