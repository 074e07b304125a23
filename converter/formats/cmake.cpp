#include <algorithm>

#include "formats/converters.h"

namespace paddlify {
namespace {

std::string_view first_argument(std::string_view rest) {
  rest = trim(rest);
  return rest.substr(0, length_while(rest, [](char c) { return !is_space(c) && c != ')'; }));
}

void convert_search(std::string_view text, std::string_view line, Translation& out) {
  const std::string folded = lower_case(line);
  const size_t at = std::min(find_word(folded, "find_package"), find_word(folded, "find_dependency"));
  const size_t open = at == std::string::npos ? at : line.find('(', at);
  if (open == std::string::npos) return;
  const auto after = [&](std::string_view word) { return first_argument(line.substr(range_in(line, word).end)); };
  const auto package = first_argument(line.substr(open + 1));
  if (package != "Torch") return;
  // The version was torch's.
  auto last = package;
  if (const auto version = after(package); !version.empty() && (is_digit(version.front()) || version.front() == '$')) {
    last = after(version) == "EXACT" ? after(version) : version;
  }
  out.edits.push_back(
      {{range_in(text, package).end, range_in(text, last).end}, " NAMES PaddlifyRuntime", "find_package"});
  out.findings.push_back(
      {code::kCMakePackage, range_in(text, line.substr(at, range_in(line, package).end - at)),
       "this now finds paddlify_rt; CMAKE_PREFIX_PATH must hold paddlify_rt.utils.cmake_prefix_path"});
}

void convert_python_import(std::string_view text, std::string_view line, Translation& out) {
  const size_t at = std::min(find_word(line, "import torch"), find_word(line, "from torch"));
  if (at == std::string_view::npos) return;
  const auto statement = line.substr(at, line.find("torch", at) + 5 - at);
  const auto rest = trim(line.substr(at + statement.size()));
  if (statement.starts_with("import") && (rest.starts_with(';') || rest.starts_with("\\n"))) {
    out.edits.push_back({range_in(text, statement), "import paddlify_rt as torch", "torch"});
  } else {
    out.findings.push_back(
        {code::kCMakePackage, range_in(text, statement), "this imports torch; import paddlify_rt in its place"});
  }
}

}  // namespace

Translation convert_cmake(std::string_view text) {
  Translation out;
  for (const auto line : lines_of(text)) {
    if (trim(line).starts_with('#')) continue;
    const size_t edits = out.edits.size();
    convert_search(text, line, out);
    if (out.edits.size() == edits) convert_python_import(text, line, out);
  }
  return out;
}

}  // namespace paddlify
