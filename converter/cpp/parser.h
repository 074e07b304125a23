// Clang, behind an interface that needs none of its headers.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cpp/source.h"
#include "rules/cpp_rules.h"

namespace paddlify::cpp {

using Flags = std::vector<std::string>;

struct ParseContext {
  const CppRules& rules;
  const StringMap<size_t>& project_files;  // By real path.
  const std::vector<std::string>& torch_folders;

  bool is_torch_header(std::string_view real_path) const;
};

struct PrecompiledHeader {
  bool is_written = false;
  StringSet torch_macros;
  std::vector<std::string> missing_headers;
};

// Parses the declarations in `header` into `output`. Errors do not stop it.
PrecompiledHeader precompile(const std::string& header, const std::string& output, const Flags& flags,
                             const ParseContext& context);

// What the names mean in each of the project's files that `path` takes in.
std::map<size_t, Resolution> resolve(const std::string& path, const Flags& flags, const ParseContext& context);

// The definitions and include folders of each file in a compilation database, by real path. Throws UserError.
StringMap<Flags> read_compile_commands(const std::string& path);

// The public names that the headers under `folder` declare, by scope, as CppRules::served holds them.
std::map<std::string, std::set<std::string>> declared_names(const std::string& path, const Flags& flags,
                                                            const std::string& folder);

}  // namespace paddlify::cpp
