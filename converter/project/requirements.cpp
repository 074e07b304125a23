#include "project/requirements.h"

#include <algorithm>

namespace paddlify {
namespace {

constexpr std::string_view kMainFile = "requirements.txt";

bool is_requirements_file(std::string_view path) {
  const auto name = last_part(path, '/');
  return (name.ends_with(".txt") || name.ends_with(".in")) &&
         (contains(name, "requirements") || last_part(parent_of(path, '/'), '/') == "requirements");
}

std::string normalised(std::string_view name) {
  std::string result = lower_case(name);
  std::replace_if(
      result.begin(), result.end(), [](char c) { return c == '-' || c == '.'; }, '_');
  return result;
}

// The project that a line asks for; empty for comments, options, paths and URLs.
std::string required_name(std::string_view line) {
  line = trim(line);
  const auto is_name_char = [](char c) { return is_word_char(c) || c == '-' || c == '.'; };
  const auto length = static_cast<size_t>(std::find_if_not(line.begin(), line.end(), is_name_char) - line.begin());
  const auto rest = trim(line.substr(length));
  const bool is_name =
      length > 0 && is_word_char(line.front()) && (rest.empty() || contains("[(<>=!~;@#\\-", rest.substr(0, 1)));
  return is_name ? normalised(line.substr(0, length)) : "";
}

// The first line of `text` with its continuations and its line ending.
std::string_view first_logical_line(std::string_view text) {
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1)) {
    const auto line = text.substr(0, end + 1);
    if (!line.ends_with("\\\n") && !line.ends_with("\\\r\n")) return line;
  }
  return text;
}

// Keeps the indentation, the environment marker, the comment and the line ending.
std::string with_paddle(std::string_view line) {
  const auto body = trim(line);
  const auto start = static_cast<size_t>(body.data() - line.data());
  const size_t comment = std::min({body.find(" #"), body.find("\t#"), body.size()});
  const auto requirement = trim(body.substr(0, comment));
  auto marker = requirement.substr(std::min(requirement.find(';'), requirement.size()));
  marker = trim(marker.substr(0, std::min(marker.find('\\'), marker.find(" --"))));
  return concat({line.substr(0, start), kPaddleRequirement, marker, line.substr(start + requirement.size())});
}

std::string commented_out(std::string_view line) {
  std::string text;
  for (const auto physical : split(line, '\n')) {
    auto content = trim(physical);
    if (content.ends_with('\\')) content.remove_suffix(1);
    text += concat({"# converted into ", kSupportFolder, "/: ", trim(content), line_ending(line)});
  }
  return text;
}

class Rewriter {
 public:
  Rewriter(std::string_view wheel, const std::vector<Dependency>& dependencies, const RuleSet& rules,
           std::vector<Diagnostic>& diagnostics)
      : wheel_(wheel), dependencies_(dependencies), rules_(rules), diagnostics_(diagnostics) {
    for (const Dependency& dependency : dependencies) {
      if (!dependency.distribution.empty()) converted_.insert(normalised(dependency.distribution));
    }
  }

  std::string rewrite(const std::string& path, std::string_view text) {
    const auto newline = line_ending(text);
    std::string result(text.starts_with("\xEF\xBB\xBF") ? text.substr(0, 3) : "");
    StringSet listed;
    uint32_t number = 1;
    for (auto rest = text.substr(result.size()); !rest.empty();) {
      const auto line = first_logical_line(rest);
      const std::string name = required_name(line);
      listed.insert(name);
      result += rewrite_line(line, name, {code::kRequirement, path, "", number, 1});
      number += static_cast<uint32_t>(std::count(line.begin(), line.end(), '\n'));
      rest.remove_prefix(line.size());
    }
    if (path != kMainFile && result == text) return result;
    for (const std::string& line : additions(listed)) {
      if (contains(result, line)) continue;
      result += concat({result.empty() || result.ends_with('\n') ? "" : newline, line, newline});
    }
    return result;
  }

 private:
  std::string rewrite_line(std::string_view line, const std::string& name, Diagnostic warning) {
    if (converted_.contains(name)) return commented_out(line);
    if (name == "torch" && contains(line, "--hash")) {
      warning.message = "the new requirements have no hashes; lock this file again";
    } else if (rules_.needs_torch.contains(name)) {
      warning.message = name + " installs torch; convert it with --with, or remove the line";
    }
    if (!warning.message.empty()) diagnostics_.push_back(std::move(warning));
    return name == "torch" ? with_paddle(line) : std::string(line);
  }

  // A converted package is no longer installed, so what it needs has to be listed in its place.
  std::vector<std::string> additions(const StringSet& listed) const {
    std::vector<std::string> lines;
    if (!listed.contains("paddlepaddle") && !listed.contains("paddlepaddle_gpu"))
      lines.emplace_back(kPaddleRequirement);
    if (!wheel_.empty()) lines.push_back(concat({"./", wheel_}));
    for (const Dependency& dependency : dependencies_) {
      for (const std::string& requirement : dependency.requirements) {
        const std::string name = required_name(requirement);
        if (name == "torch" || listed.contains(name) || converted_.contains(name) || rules_.needs_torch.contains(name))
          continue;
        lines.push_back(printable(requirement));
      }
    }
    return lines;
  }

  std::string_view wheel_;
  const std::vector<Dependency>& dependencies_;
  const RuleSet& rules_;
  std::vector<Diagnostic>& diagnostics_;
  StringSet converted_;
};

}  // namespace

void rewrite_requirements(Tree& tree, std::string_view wheel, const std::vector<Dependency>& dependencies,
                          const RuleSet& rules, std::vector<Diagnostic>& diagnostics) {
  tree.try_emplace(std::string(kMainFile), Entry{.content = ""});
  Rewriter rewriter(wheel, dependencies, rules, diagnostics);
  for (auto& [path, entry] : tree) {
    if (!entry.package.empty() || !is_requirements_file(path)) continue;
    const std::string text = entry.type != Entry::Type::File ? ""
                             : entry.content                 ? *entry.content
                                                             : read_file(entry.origin);
    if (entry.type == Entry::Type::File && text.find('\0') == std::string::npos) {
      entry.content = rewriter.rewrite(path, text);
    } else if (entry.type == Entry::Type::File || path == kMainFile) {
      diagnostics.push_back({code::kRequirement, path,
                             concat({"not a plain UTF-8 file, so left as it is; it should list ", kPaddleRequirement,
                                     wheel.empty() ? "" : " and ./", wheel})});
    }
  }
}

}  // namespace paddlify
