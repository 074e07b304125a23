# Script mode: writes OUTPUT, a C++ file that defines FUNCTION, as HEADER declares it. The function returns the name and
# the content of each of FILES, a comma-separated list of paths below ROOT.

string(REPLACE "," ";" names ${FILES})
set(code "#include \"${HEADER}\"\n\nauto ${FUNCTION}() -> decltype(${FUNCTION}()) {\n  return {\n")
foreach(name IN LISTS names)
  file(READ ${ROOT}/${name} content)
  string(APPEND code "    {\"${name}\", R\"paddlify(${content})paddlify\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}  };\n}\n")
