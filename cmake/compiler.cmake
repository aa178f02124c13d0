# Language standards, warnings and sanitizers, for every target.
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE -O2)
set(CMAKE_CXX_FLAGS_RELEASE -O2)

add_compile_options(-Wall -Wextra -Wshadow -Wfloat-conversion -Wno-missing-field-initializers)
# A multiply and an add are fused only where the code asks for it, so results do not depend on the compiler.
add_compile_options(-ffp-contract=off -fno-math-errno)
# A unique symbol cannot be made local to the static library.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
add_link_options(LINKER:--as-needed)
if(CMAKE_C_COMPILER_ID STREQUAL Clang)
  # glibc defines CMPLX only for GCC.
  add_compile_options("-DCMPLX(re,im)=__builtin_complex((double)(re),(double)(im))")
endif()

if(SAMSARA_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

if(SAMSARA_SANITIZE OR SAMSARA_FUZZ)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
elseif(SAMSARA_SANITIZE_THREADS)
  set(sanitizers -fsanitize=thread)
endif()
if(sanitizers)
  # Optimizing instrumented code takes longer than it saves in the tests.
  add_compile_options(-O0 -g1 ${sanitizers})
  add_link_options(${sanitizers})
endif()
if(SAMSARA_FUZZ)
  add_compile_options(-O1 -Wno-pass-failed -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
  add_compile_definitions(__SANITIZE_ADDRESS__) # as GCC does
endif()
