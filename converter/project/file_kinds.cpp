#include "project/file_kinds.h"

#include <algorithm>

#include "python/limits.h"
#include "text/encodings.h"
#include "text/strings.h"

namespace paddlify {
namespace {

FileKind kind_by_name(std::string_view path) {
  using enum FileKind;
  const auto name = last_part(path, '/');
  if (name.ends_with(".C")) return Cpp;
  const std::string extension = lower_case(contains(name, ".") ? last_part(name) : "");
  if (is_one_of(extension, {"py", "pyi", "pyw"})) return Python;
  if (extension == "ipynb") return Notebook;
  if (is_one_of(extension,
                {"cpp", "cc", "cxx", "c++", "cu", "h", "hpp", "hh", "hxx", "cuh", "inl", "inc", "ipp", "tpp", "tcc"})) {
    return Cpp;
  }
  if (name == "CMakeLists.txt" || extension == "cmake" || name.ends_with(".cmake.in")) return CMake;
  if (is_one_of(extension, {"txt", "in", "pip"}) &&
      (contains(lower_case(name), "requirement") || last_part(parent_of(path, '/'), '/') == "requirements")) {
    return Requirements;
  }
  if (is_one_of(name, {"pyproject.toml", "Pipfile", "pixi.toml", "hatch.toml", "tox.toml"})) return TomlPackaging;
  if (is_one_of(name, {"setup.cfg", "tox.ini"})) return IniPackaging;
  if (extension == "lock" || name == "conda-lock.yml" || name.starts_with("pylock.")) return Lock;
  if (is_one_of(extension, {"sh", "bash", "zsh", "slurm", "sbatch", "pbs", "job", "bat", "ps1", "mk", "dockerfile"}) ||
      is_one_of(first_part(name), {"Makefile", "makefile", "GNUmakefile", "Dockerfile", "Containerfile", "justfile"})) {
    return Commands;
  }
  if (is_one_of(extension, {"yaml", "yml"})) return Yaml;
  if (is_one_of(extension, {"json", "jsonc", "json5", "jsonnet", "toml", "ini", "cfg", "conf", "gin"}))
    return Configuration;
  if (is_one_of(extension, {"pyx", "mm", "hip", "sycl"})) return OtherCode;
  return is_one_of(extension, {"so", "dylib", "pyd"}) ? Library : Data;
}

FileKind kind_by_content(std::string_view head) {
  const auto lines = lines_of(head.substr(mark_size(head)));
  if (!lines.empty() && lines.front().starts_with("#!")) {
    const auto names = [&](std::string_view program) { return contains_word(lines.front(), program); };
    if (contains(lines.front(), "python") || contains(lines.front(), "pypy") || names("uv run"))
      return FileKind::Python;
    return names("sh") || names("bash") || names("zsh") || names("dash") ? FileKind::Commands : FileKind::Data;
  }
  const auto imports_torch = [](auto line) {
    return find_word(line, "import torch") == 0 || find_word(line, "from torch") == 0;
  };
  return std::any_of(lines.begin(), lines.end(), imports_torch) ? FileKind::LikePython : FileKind::Data;
}

}  // namespace

FileKind kind_of(std::string_view path, const Entry& entry) {
  if (entry.type != Entry::Type::File) return FileKind::Data;
  const FileKind kind = kind_by_name(path);
  const bool may_be_script = !contains(last_part(path, '/'), ".") || (entry.mode & 0100U) != 0;
  if (kind != FileKind::Data || !may_be_script) return kind;
  const FileKind found = kind_by_content(read_file(entry.origin, 4096));
  // Some file systems call every file executable, a README.md too.
  const bool is_unlikely = contains(last_part(path, '/'), ".") || entry.size > limit::kSourceBytes;
  return found == FileKind::LikePython && is_unlikely ? FileKind::Data : found;
}

}  // namespace paddlify
