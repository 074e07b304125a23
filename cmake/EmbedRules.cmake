# Script mode: writes OUTPUT, a C++ file that holds every rule file under MAPPINGS as a string.

file(GLOB_RECURSE names RELATIVE ${MAPPINGS} ${MAPPINGS}/*.json)
list(REMOVE_ITEM names schema.json)
list(FILTER names EXCLUDE REGEX "^reference/")
set(code "#include \"rules/rule_loader.h\"\n\nstd::vector<paddlify::RuleFile> paddlify::builtin_rule_files() {\n  return {\n")
foreach(name IN LISTS names)
  file(READ ${MAPPINGS}/${name} content)
  string(APPEND code "    {\"mappings/${name}\", R\"paddlify(${content})paddlify\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}  };\n}\n")
