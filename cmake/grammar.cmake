# The scanner and the parser, generated from grammar/.
find_package(BISON 3.6 REQUIRED)
find_package(FLEX 2.6 REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated/grammar)
file(MAKE_DIRECTORY ${generated})
bison_target(parser grammar/parser.y ${generated}/parser.c DEFINES_FILE ${generated}/parser.h COMPILE_FLAGS -Wall)
flex_target(scanner grammar/scanner.l ${generated}/scanner.c)
add_flex_bison_dependency(scanner parser)
target_sources(samsara_core PRIVATE ${BISON_parser_OUTPUTS} ${FLEX_scanner_OUTPUTS})
