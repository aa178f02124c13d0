# SuiteSparse factors sparse matrices. Its archives are linked, since eight more shared libraries would slow every start.
find_path(SUITESPARSE_INCLUDE_DIR cholmod.h PATH_SUFFIXES suitesparse REQUIRED)
target_include_directories(samsara_core SYSTEM PRIVATE ${SUITESPARSE_INCLUDE_DIR})
foreach(part umfpack cholmod amd camd colamd ccolamd suitesparseconfig)
  find_library(SUITESPARSE_${part}_LIBRARY NAMES lib${part}.a ${part} REQUIRED)
  target_link_libraries(samsara_core PUBLIC ${SUITESPARSE_${part}_LIBRARY})
endforeach()
find_library(METIS_LIBRARY NAMES metis libmetis.so.5 REQUIRED)
target_link_libraries(samsara_core PUBLIC ${METIS_LIBRARY})
