# OpenBLAS and LAPACKE for large products and factorizations, SLEEF for vector math, and the kernels' instruction sets.

# Debian loads its pthread build of OpenBLAS, whatever was linked, unless an rpath names the OpenMP one. It has to be
# the older kind of rpath, which also governs the libblas and liblapack that LAPACKE and SuiteSparse load.
find_library(OPENBLAS_LIBRARY openblas HINTS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp REQUIRED)
get_filename_component(openblas_folder ${OPENBLAS_LIBRARY} DIRECTORY)
find_path(OPENBLAS_INCLUDE cblas.h HINTS /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp
          PATH_SUFFIXES openblas REQUIRED)
find_library(LAPACKE_LIBRARY lapacke REQUIRED)
target_include_directories(samsara_core SYSTEM PUBLIC ${OPENBLAS_INCLUDE})
target_link_libraries(samsara_core PUBLIC ${OPENBLAS_LIBRARY} ${LAPACKE_LIBRARY})
target_link_options(samsara_core PUBLIC LINKER:--disable-new-dtags)
list(APPEND CMAKE_INSTALL_RPATH ${openblas_folder})

set(kernel_folder ${PROJECT_SOURCE_DIR}/backends/kernels)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  find_library(SLEEF_LIBRARY sleef REQUIRED)
  target_link_libraries(samsara_core PUBLIC ${SLEEF_LIBRARY})
  set_source_files_properties(${kernel_folder}/avx2.c PROPERTIES COMPILE_OPTIONS "-march=haswell;-mtune=znver3")
  set_source_files_properties(${kernel_folder}/avx512.c PROPERTIES COMPILE_OPTIONS -march=skylake-avx512)
endif()

# This test's vectors are wider than its registers, and none of them crosses a file's boundary.
set_source_files_properties(${PROJECT_SOURCE_DIR}/tests/unit/kernels_test.c PROPERTIES COMPILE_OPTIONS "-Wno-psabi;-O0")
