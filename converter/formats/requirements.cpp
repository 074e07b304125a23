#include "formats/requirements.h"

#include <algorithm>

#include "text/encodings.h"
#include "text/escapes.h"

namespace paddlify {
namespace {

constexpr std::string_view kRequirementRule = "requirements";

// Lines with their continuations, and without the last line ending.
std::vector<std::string_view> continued_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const auto line : lines_of(text)) {
    if (!lines.empty() && lines.back().ends_with('\\') && !trim(lines.back()).starts_with('#')) {
      lines.back() = spanning(lines.back(), line);
    } else {
      lines.push_back(line);
    }
  }
  return lines;
}

std::string_view without_comment(std::string_view line) {
  return trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

// An address or a path that leads to one of torch's own wheels.
bool is_torch_wheel(std::string_view requirement) {
  const auto file = last_part(first_part(trim(first_part(requirement, ';')), '#'), '/');
  return file.starts_with("torch-") && file.ends_with(".whl") && is_digit(file[6]);
}

void comment_out(std::string_view text, std::string_view lines, std::string_view reason, Translation& out) {
  for (const auto line : lines_of(lines)) {
    auto content = trim(line);
    const ByteRange range = range_in(text, content);
    if (content.ends_with('\\')) content.remove_suffix(1);
    out.edits.push_back({range, concat({"# ", reason, ": ", trim(content)}), std::string(kRequirementRule)});
  }
}

}  // namespace

std::string normalised_name(std::string_view distribution) {
  return replaced(replaced(lower_case(distribution), "-", "_"), ".", "_");
}

std::string required_name(std::string_view requirement) {
  requirement = trim(requirement);
  if (is_torch_wheel(requirement)) return "torch";
  const size_t length = length_while(requirement, [](char c) { return is_word_char(c) || c == '-' || c == '.'; });
  const auto rest = trim(requirement.substr(length));
  const bool is_name =
      length > 0 && is_word_char(requirement.front()) && (rest.empty() || contains("[(<>=!~;@#\\-", rest.substr(0, 1)));
  return is_name ? normalised_name(requirement.substr(0, length)) : "";
}

bool is_torch_index(std::string_view address) { return contains(address, "pytorch") && contains(address, "/whl"); }

void report_if_it_installs_torch(std::string_view name, ByteRange range, const FormatContext& context,
                                 Translation& out) {
  const bool is_converted = context.converted.contains(name);
  if (!is_converted && !context.rules.needs_torch.contains(name)) return;
  out.findings.push_back({code::kRequirement, range,
                          concat({name, " installs torch; ",
                                  is_converted ? "remove it here, since it is converted into _paddlify/"
                                               : "convert it with --with, or remove it here"}),
                          std::string(name)});
}

void report_cuda_build(ByteRange range, Translation& out) {
  out.findings.push_back({code::kRequirement, range,
                          "this asked for a CUDA build, and paddlepaddle runs on the CPU; "
                          "install paddlepaddle-gpu for your CUDA in its place"});
}

bool convert_requirement(std::string_view text, std::string_view part, const FormatContext& context, Translation& out) {
  const auto requirement = without_comment(part);
  const std::string name = required_name(requirement);
  const ByteRange range = range_in(text, requirement);
  report_if_it_installs_torch(name, range, context, out);
  if (name != "torch") return false;
  if (contains(requirement, "+cu") || contains(requirement, "%2Bcu")) report_cuda_build(range, out);
  if (contains(requirement, "--hash")) {
    out.findings.push_back({code::kRequirement, range, "the new requirements have no hashes; lock this file again"});
  }
  const size_t marker = std::min(requirement.find(';'), requirement.size());
  out.edits.push_back({range_in(text, requirement.substr(0, marker)), std::string(kPaddleRequirement), "torch"});
  if (const size_t options = requirement.find("--hash", marker); options != std::string_view::npos) {
    const size_t kept = requirement.find_last_not_of(" \t\r\n\\", options - 1) + 1;
    out.edits.push_back({range_in(text, requirement.substr(kept)), "", "torch"});
  }
  return true;
}

void convert_requirement_line(std::string_view text, std::string_view lead, std::string_view part,
                              const FormatContext& context, Translation& out) {
  const auto line = spanning(lead, part);
  if (context.converted.contains(required_name(part))) {
    comment_out(text, line, "converted into _paddlify/", out);
  } else if ((part.starts_with("-i") || part.starts_with("--index-url")) && is_torch_index(part)) {
    comment_out(text, line, "has no Paddle", out);
    if (contains(part, "/cu")) report_cuda_build(range_in(text, part), out);
  } else {
    convert_requirement(text, part, context, out);
  }
}

std::vector<std::string> missing_requirements(const StringSet& listed, std::string_view wheel,
                                              const FormatContext& context) {
  std::vector<std::string> lines;
  if (!listed.contains("torch") && !listed.contains("paddlepaddle") && !listed.contains("paddlepaddle_gpu")) {
    lines.emplace_back(kPaddleRequirement);
  }
  if (!wheel.empty()) lines.emplace_back(wheel);
  // A converted package is no longer installed, so what it needs has to be listed in its place.
  for (const std::string& requirement : context.inherited) {
    const std::string name = required_name(requirement);
    if (name == "torch" || listed.contains(name) || context.converted.contains(name) ||
        context.rules.needs_torch.contains(name) || std::count(lines.begin(), lines.end(), requirement) > 0) {
      continue;
    }
    lines.push_back(printable(requirement));
  }
  return lines;
}

Translation convert_requirements_file(std::string_view text, bool is_main, const FormatContext& context) {
  Translation out;
  StringSet listed;
  const auto body = text.substr(mark_size(text));
  for (const auto line : continued_lines(body)) {
    listed.insert(required_name(line));
    convert_requirement_line(text, trim(line).substr(0, 0), trim(line), context, out);
  }
  if (!is_main && out.edits.empty()) return out;
  const bool lacks_wheel = !context.wheel.empty() && !contains(text, context.wheel);
  const auto lines = missing_requirements(listed, lacks_wheel ? "./" + context.wheel : "", context);
  if (lines.empty()) return out;
  const auto newline = line_ending(text);
  const bool is_line_open = !body.empty() && !body.ends_with('\n') && !body.ends_with('\r');
  out.edits.push_back({range_in(text, text.substr(text.size())),
                       concat({is_line_open ? newline : "", joined(lines, newline), newline}),
                       std::string(kRequirementRule)});
  return out;
}

}  // namespace paddlify
