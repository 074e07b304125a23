#include <algorithm>

#include "formats/converters.h"
#include "formats/requirements.h"
#include "text/encodings.h"
#include "text/toml.h"

namespace paddlify {
namespace {

using TomlType = TomlValue::Type;

// The keys of the standard, and of Poetry, PDM, Hatch, uv, pixi, tox and Pipenv.
bool lists_requirements(std::string_view key) {
  return is_one_of(key,
                   {"dependencies", "requires", "dev-dependencies", "extra-dependencies", "pypi-dependencies", "deps"});
}

bool holds_lists(std::string_view key) {
  return is_one_of(key, {"optional-dependencies", "dependency-groups", "dev-dependencies", "extras"});
}

class TomlPackaging {
 public:
  TomlPackaging(std::string_view text, const FormatContext& context) : text_(text), context_(context) {}

  Translation convert(const TomlValue& root) && {
    visit(root, "");
    return std::move(out_);
  }

 private:
  void visit(const TomlValue& value, std::string_view parent) {
    const bool is_table_of_names =
        value.type == TomlType::Table &&
        (lists_requirements(value.key) || is_one_of(value.key, {"packages", "dev-packages"}));
    const bool is_list = value.type == TomlType::Array && (lists_requirements(value.key) || holds_lists(parent));
    for (const TomlValue& child : value.children) {
      if (is_list && child.type == TomlType::String) {
        convert_string(child, parent == "extras");
      } else if (!is_table_of_names || !convert_entry(child)) {
        visit(child, value.key);
      }
    }
  }

  // Poetry's extras hold bare names.
  void convert_string(const TomlValue& string, bool is_bare_name) {
    auto raw = string.range.of(text_);
    const size_t quotes = raw.starts_with(R"(""")") || raw.starts_with("'''") ? 3 : 1;
    if (raw.size() < 2 * quotes) return;
    raw = raw.substr(quotes, raw.size() - 2 * quotes);
    if (convert_requirement(text_, raw, context_, out_) && is_bare_name) out_.edits.back().text = "paddlepaddle";
  }

  // `torch = "^2.1"`, or `torch = {version = "^2.1", optional = true}`.
  bool convert_entry(const TomlValue& entry) {
    const std::string name = normalised_name(entry.key);
    if (name != "torch" && name != "pytorch") {
      report_if_it_installs_torch(name, entry.key_range, context_, out_);
      return false;
    }
    const bool is_inline = entry.type == TomlType::Table && entry.range.of(text_).starts_with('{');
    if (name != "torch" || (entry.type != TomlType::String && !is_inline)) {
      out_.findings.push_back(
          {code::kRequirement, entry.key_range, concat({"this still asks for torch; ask for ", kPaddleRequirement})});
      return true;
    }
    const std::string version = concat({"\"", kPaddleRequirement.substr(kPaddleRequirement.find('=')), "\""});
    std::string fields = "version = " + version;
    for (const TomlValue& field : entry.children) {
      if (is_one_of(field.key, {"optional", "markers", "python", "platform", "sys_platform"})) {
        fields += concat({", ", field.key, " = ", field.range.of(text_)});
      }
    }
    if (contains(entry.range.of(text_), "+cu")) report_cuda_build(entry.range, out_);
    out_.edits.push_back({entry.key_range, "paddlepaddle", "torch"});
    out_.edits.push_back({entry.range, is_inline ? concat({"{ ", fields, " }"}) : version, "torch"});
    return true;
  }

  std::string_view text_;
  const FormatContext& context_;
  Translation out_;
};

// TOML is UTF-8, but a comment in another encoding need not stop us. Offsets stay as they are.
std::string as_ascii(std::string_view text) {
  std::string masked(text);
  std::replace_if(
      masked.begin() + static_cast<ptrdiff_t>(mark_size(text)), masked.end(), [](char c) { return (c & 0x80) != 0; },
      '_');
  return masked;
}

}  // namespace

Translation convert_toml_packaging(std::string_view text, const FormatContext& context) {
  try {
    return TomlPackaging(text, context).convert(parse_toml(as_ascii(text)));
  } catch (const TomlError& error) {
    if (!contains(text, "torch")) return {};
    return {.findings = {{code::kSyntaxError,
                          {error.offset, error.offset},
                          concat({"invalid TOML, so its requirements are not converted: ", error.what()})}}};
  }
}

Translation convert_ini_packaging(std::string_view text, const FormatContext& context) {
  Translation out;
  bool in_extras = false;
  bool in_list = false;
  for (const auto line : lines_of(text.substr(mark_size(text)))) {
    auto value = trim(line);
    if (value.empty() || value.starts_with('#') || value.starts_with(';')) continue;
    if (line.starts_with('[')) {
      in_extras = contains(line, "extras_require");
      in_list = false;
    } else if (indent_of(line).empty()) {
      const size_t sign = std::min(value.find_first_of("=:"), value.size() - 1);
      const auto key = trim(value.substr(0, sign));
      in_list = in_extras || key.ends_with("requires") || is_one_of(key, {"tests_require", "deps"});
      // On the line of its key, a list is divided by semicolons.
      for (const auto part : split(in_list ? value.substr(sign + 1) : "", ';'))
        convert_requirement(text, part, context, out);
    } else if (in_list) {
      convert_requirement(text, value, context, out);
    }
  }
  return out;
}

void note_unlisted_runtime(const FormatContext& context, Translation& out) {
  if (context.wheel.empty()) return;
  out.findings.push_back(
      {code::kRuntimeNotListed, out.edits.empty() ? ByteRange{} : out.edits.front().range,
       concat({"the runtime is on no index, so this cannot list it; also run `pip install ./", context.wheel, "`"})});
}

}  // namespace paddlify
