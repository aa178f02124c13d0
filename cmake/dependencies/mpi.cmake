# Open MPI's header. The library itself is loaded only under a launcher, so nothing else pays for it or needs it.
option(SAMSARA_MPI "Run on the ranks of an Open MPI job" ON)
if(NOT SAMSARA_MPI)
  return()
endif()

find_path(OPEN_MPI_INCLUDE_DIR mpi.h PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openmpi/include PATH_SUFFIXES openmpi REQUIRED)
set_source_files_properties(${PROJECT_SOURCE_DIR}/backends/mpi/transport.c
                            PROPERTIES COMPILE_DEFINITIONS SAMSARA_MPI COMPILE_OPTIONS "-isystem;${OPEN_MPI_INCLUDE_DIR}")
target_link_libraries(samsara_core PUBLIC ${CMAKE_DL_LIBS})
