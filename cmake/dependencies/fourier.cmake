# FFTW computes Fourier transforms. Its archives are linked, since two more shared libraries would slow every start.
foreach(part fftw3_threads fftw3)
  find_library(FFTW_${part}_LIBRARY NAMES lib${part}.a ${part} REQUIRED)
  target_link_libraries(samsara_core PUBLIC ${FFTW_${part}_LIBRARY})
endforeach()
