#include "project/build_files.h"

#include <regex>

#include "project/requirements.h"

namespace paddlify {
namespace {

constexpr std::string_view kPrepareScript = "prepare_build.py";

// Calls `visit` with each line's offset and text. Very long lines are data, and would overflow a regex's stack.
void for_each_line(std::string_view text, const std::function<void(Offset, const std::string&)>& visit) {
  for (const auto line : split(text, '\n')) {
    if (line.size() < 2000) visit(static_cast<Offset>(line.data() - text.data()), std::string(line));
  }
}

ByteRange range_of(const std::smatch& match, size_t group, Offset line_start) {
  const auto begin = line_start + static_cast<Offset>(match.position(group));
  return {begin, begin + static_cast<Offset>(match.length(group))};
}

std::vector<std::smatch> matches(const std::string& line, const std::regex& pattern) {
  return {std::sregex_iterator(line.begin(), line.end(), pattern), std::sregex_iterator()};
}

bool is_preamble(Node statement) {
  const bool is_text = statement.is(Syntax::ExpressionStatement) &&
                       statement.first_child().is(Syntax::String, Syntax::ConcatenatedString);
  return is_text ||
         (statement.text().starts_with("from") && trim(statement.text().substr(4)).starts_with("__future__"));
}

}  // namespace

bool is_cmake_file(std::string_view path) {
  return last_part(path, '/') == "CMakeLists.txt" || path.ends_with(".cmake") || path.ends_with(".cmake.in");
}

void convert_cmake_file(EditedFile& file) {
  if (!contains(file.source, "Torch") && !contains_word(file.source, "torch")) return;
  static const std::regex finding(
      R"((?:find_package|FIND_PACKAGE|find_dependency)\s*\(\s*(Torch)\b(\s+[\d$][^\s)]*(?:\s+EXACT)?)?)");
  static const std::regex importing(R"(\b(import torch)(?=\s*;|\s*\\n))");
  static const std::regex other(R"(\b(import|from) torch\b)");
  const LineIndex lines(file.source);
  std::vector<Edit> edits;
  for_each_line(file.source, [&](Offset start, const std::string& line) {
    std::smatch match;
    if (trim(line).starts_with('#')) return;
    if (std::regex_search(line, match, finding)) {
      // The version was torch's.
      edits.push_back(
          {{range_of(match, 1, start).end, range_of(match, 0, start).end}, " NAMES PaddlifyRuntime", "find_package"});
      file.report(code::kCMakePackage, lines, range_of(match, 0, start).begin,
                  "this now finds paddlify_rt; CMAKE_PREFIX_PATH must hold paddlify_rt.utils.cmake_prefix_path");
    } else if (std::regex_search(line, match, importing)) {
      edits.push_back({range_of(match, 1, start), "import paddlify_rt as torch", "torch"});
    } else if (std::regex_search(line, match, other)) {
      file.report(code::kCMakePackage, lines, range_of(match, 0, start).begin,
                  "this imports torch; import paddlify_rt in its place");
    }
  });
  file.apply(std::move(edits));
}

std::optional<Edit> prepare_setup_script(const std::string& path, const Module& module) {
  const auto source = module.tree.source();
  // Many a project has an ordinary module of this name.
  const bool builds = module.imports("setuptools") || module.imports("distutils") || module.imports("skbuild");
  if (last_part(path, '/') != "setup.py" || !builds) return std::nullopt;
  Node first = module.tree.root().first_child();
  while (first && is_preamble(first)) first = first.next_sibling();
  if (!first) return std::nullopt;
  std::string up;
  for (size_t depth = split(path, '/').size(); depth > 1; --depth) up += "../";
  const bool follows_semicolon = trim(source.substr(0, first.begin())).ends_with(';');
  return Edit{{first.begin(), first.begin()},
              concat({"__import__(\"runpy\").run_path(__file__.removesuffix(\"setup.py\") + \"", up, kSupportFolder,
                      "/", kPrepareScript, "\")", follows_semicolon ? "; " : line_ending(source)}),
              std::string(kSetupRule),
              Layer::NewStatement};
}

void convert_packaging_file(EditedFile& file) {
  static const std::regex key(R"(^([\w.-]+)\s*[=:])");
  static const std::regex in_toml(R"(["'](torch(?![\w.-])[^"';]*))");
  static const std::regex in_cfg(R"((?:^\s+|requires\s*=\s*)(torch(?![\w.-])[^;#\r]*))");
  const bool is_toml = file.path->ends_with(".toml");
  std::vector<Edit> edits;
  bool in_extras = false;
  bool in_list = false;
  for_each_line(file.source, [&](Offset start, const std::string& line) {
    std::smatch match;
    if (trim(line).starts_with('#')) return;
    if (line.starts_with('['))
      in_list = in_extras = contains(line, "optional-dependencies") || contains(line, "extras_require");
    if (std::regex_search(line, match, key))
      in_list = in_extras || match.str(1).ends_with("requires") || match.str(1) == "dependencies";
    if (!in_list) return;
    for (const std::smatch& found : matches(line, is_toml ? in_toml : in_cfg)) {
      edits.push_back({range_of(found, 1, start), std::string(kPaddleRequirement), "torch"});
    }
  });
  file.apply(std::move(edits));
}

void add_build_support(const std::string& setup_script, const std::string& runtime, Tree& tree) {
  tree[join_name(kSupportFolder, kPrepareScript, '/')] = {.origin = concat({runtime, "/_extensions/", kPrepareScript})};
  // The legacy back end is what pip uses for a project without this file.
  tree.try_emplace(
      join_name(parent_of(setup_script, '/'), "pyproject.toml", '/'),
      Entry{.content = concat({"[build-system]\nrequires = [\"setuptools\", \"wheel\", \"", kPaddleRequirement,
                               "\"]\nbuild-backend = \"setuptools.build_meta:__legacy__\"\n"})});
}

}  // namespace paddlify
