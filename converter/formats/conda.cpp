#include <algorithm>

#include "formats/converters.h"
#include "formats/requirements.h"
#include "text/encodings.h"

namespace paddlify {
namespace {

constexpr std::string_view kDependenciesKey = "dependencies:";

bool is_part_of_torch(std::string_view name) {
  return is_one_of(name, {"pytorch", "pytorch_cpu", "pytorch_gpu", "pytorch_cuda", "pytorch_mutex", "cpuonly",
                          "libtorch", "torchtriton"});
}

struct ListItem {
  std::string_view line, lead, value;  // "  - 'pip'", "- '" and "pip".
};

class Environment {
 public:
  Environment(std::string_view text, const FormatContext& context) : text_(text), context_(context) {}

  Translation convert(std::string_view folder) && {
    bool in_list = false;
    for (const auto line : lines_of(text_.substr(mark_size(text_)))) {
      const auto content = trim(line);
      if (content.empty() || content.starts_with('#')) continue;
      if (in_list && content.starts_with("- ")) {
        read(item_of(line));
      } else if (indent_of(line).empty()) {
        in_list = line.starts_with(kDependenciesKey);
      }
      if (in_list && (contains(line, ": [") || !content.starts_with("- ")) && contains(line, "torch")) {
        out_.findings.push_back({code::kRequirement, range_in(text_, content),
                                 "this list is not converted; write it with one `- name` to a line"});
      }
    }
    if (!out_.edits.empty()) add_to_pip(folder);
    return std::move(out_);
  }

 private:
  static ListItem item_of(std::string_view line) {
    const auto content = trim(line);
    auto value = trim(content.substr(2));
    if (!value.empty() && is_quote(value.front())) value = first_part(value.substr(1), value.front());
    return {line, text_before(content, value), value};
  }

  void read(const ListItem& item) {
    const auto indent = indent_of(item.line);
    if (last_line_.empty() || indent.size() <= indent_.size()) {
      indent_ = indent;
      in_pip_ = item.value.starts_with("pip:") && !contains(item.value, "[");
      if (in_pip_) pip_line_ = item.line;
      if (!item.value.starts_with("pip:")) read_conda_package(item);
    } else if (in_pip_) {
      pip_line_ = item.line;
      pip_indent_ = indent;
      listed_.insert(required_name(item.value));
      convert_requirement_line(text_, item.lead, item.value, context_, out_);
    }
    last_line_ = item.line;
  }

  void read_conda_package(const ListItem& item) {
    // As in `pytorch::pytorch=2.1`.
    const auto specification = item.value.substr(first_part(item.value, ' ').rfind(':') + 1);
    const std::string name = required_name(first_part(specification, ' '));
    const ByteRange range = range_in(text_, item.value);
    const bool is_converted = context_.converted.contains(name);
    has_pip_ |= name == "pip";
    if (!is_part_of_torch(name) && !is_converted) {
      listed_.insert(name);
      report_if_it_installs_torch(name, range, context_, out_);
      return;
    }
    if (name == "pytorch_cuda" || name == "pytorch_gpu") report_cuda_build(range, out_);
    out_.edits.push_back({range_in(text_, item.lead.substr(0, 0)),
                          is_converted ? "# converted into _paddlify/: " : "# Paddle comes from pip: ", "torch"});
  }

  // Paddle's makers publish it for pip. conda runs that in the folder of this file.
  void add_to_pip(std::string_view folder) {
    const bool lacks_wheel = !context_.wheel.empty() && !contains(text_, context_.wheel);
    const std::string wheel = lacks_wheel ? concat({folder.empty() ? "./" : way_up(folder), context_.wheel}) : "";
    const auto newline = line_ending(text_);
    const std::string outer = concat({newline, indent_, "- "});
    const std::string inner =
        pip_indent_.empty() ? concat({newline, indent_, "  - "}) : concat({newline, pip_indent_, "- "});
    std::string added = pip_line_.empty() ? concat({has_pip_ ? "" : outer + "pip", outer, "pip:"}) : "";
    for (const std::string& requirement : missing_requirements(listed_, wheel, context_)) {
      added +=
          inner + (contains(requirement, ";") ? concat({"'", replaced(requirement, "'", "''"), "'"}) : requirement);
    }
    const Offset end = range_in(text_, pip_line_.empty() ? last_line_ : pip_line_).end;
    if (!added.empty()) out_.edits.push_back({{end, end}, added, "requirements"});
  }

  std::string_view text_;
  const FormatContext& context_;
  Translation out_;
  StringSet listed_;
  std::string_view indent_, pip_indent_;
  std::string_view last_line_, pip_line_;  // The last of the list, and of pip's part of it.
  bool in_pip_ = false, has_pip_ = false;
};

}  // namespace

bool is_conda_environment(std::string_view text) {
  constexpr std::array<std::string_view, 6> kKeys{
      kDependenciesKey, "name:", "channels:", "prefix:", "variables:", "platforms:"};
  bool has_dependencies = false;
  for (const auto line : lines_of(text.substr(mark_size(text)))) {
    if (line.empty() || !is_word_char(line.front())) continue;
    if (std::none_of(kKeys.begin(), kKeys.end(), [&](auto key) { return line.starts_with(key); })) return false;
    has_dependencies |= line.starts_with(kDependenciesKey);
  }
  return has_dependencies;
}

Translation convert_conda_environment(std::string_view text, std::string_view folder, const FormatContext& context) {
  return Environment(text, context).convert(folder);
}

}  // namespace paddlify
