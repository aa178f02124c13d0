# Writes to OUTPUT the list of the BUILTINS tables that the C files INPUTS define.
foreach(input IN LISTS INPUTS)
  file(STRINGS ${input} definitions REGEX "^BUILTINS\\(")
  string(REGEX MATCHALL "BUILTINS\\([A-Za-z0-9_]+" tables "${definitions}")
  list(TRANSFORM tables REPLACE "BUILTINS\\(" "")
  foreach(table IN LISTS tables)
    string(APPEND declarations "extern BUILTINS(${table});\n")
    string(APPEND rows "    {\"${table}\", ${table}_builtins},\n")
  endforeach()
endforeach()
file(WRITE ${OUTPUT} "#include \"frontend/registry.h\"\n\n${declarations}\n"
                     "const BuiltinTable builtin_tables[] = {\n${rows}    {0},\n};\n")
