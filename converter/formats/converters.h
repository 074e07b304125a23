// A function for each kind of text file. Each reads the bytes as they are, and needs them to be ASCII-compatible.
#pragma once

#include <string_view>

#include "formats/context.h"

namespace paddlify {

// cmake.cpp: points `find_package(Torch)` at the runtime, and reports what else names torch's package.
Translation convert_cmake(std::string_view text);

// conda.cpp: `folder` is the file's place in the output.
bool is_conda_environment(std::string_view text);
Translation convert_conda_environment(std::string_view text, std::string_view folder, const FormatContext& context);

// configuration.cpp: dotted names in YAML, JSON, TOML, INI and the like, and on command lines.
// What `out` has edited already is passed over.
void add_configuration(std::string_view text, const FormatContext& context, Translation& out);

// packaging.cpp: pyproject.toml and Pipfile; setup.cfg and tox.ini.
Translation convert_toml_packaging(std::string_view text, const FormatContext& context);
Translation convert_ini_packaging(std::string_view text, const FormatContext& context);
// Says that installing the package does not bring the runtime, at the first of the edits if there is one.
void note_unlisted_runtime(const FormatContext& context, Translation& out);

// shell.cpp: torchrun, pip and conda in shell syntax, wherever that stands: in a Makefile, a Dockerfile or YAML too.
Translation convert_commands(std::string_view text, const FormatContext& context);

// skip_comments.cpp: takes back what `# paddlify: skip` and `skip-file` forbid, in a file that is not Python.
bool has_skip_file_comment(std::string_view text);
Translation obeying_comments(std::string_view text, Translation translation);

}  // namespace paddlify
