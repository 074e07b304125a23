#include "cli/paconvert.h"

#include <algorithm>

#include "cli/log.h"
#include "system/paths.h"
#include "text/escapes.h"
#include "text/strings.h"

namespace paddlify {
namespace {

bool takes_a_value(std::string_view flag) {
  return is_one_of(
      flag, {"-i", "--in_dir", "-o", "--out_dir", "-e", "--exclude", "--exclude_packages", "--log_dir", "--log_level"});
}

// For the flags that do something which we do otherwise; empty for the rest.
std::string_view answer_to(std::string_view flag) {
  if (flag == "--run_check") return "`paddlify check --rules` runs every rule's examples on both frameworks";
  if (flag == "--log_markdown") return "use --html FILE, or --output-format github";
  if (flag == "--separate_convert") return "run `paddlify convert` once for each project";
  if (flag == "--only_complete")
    return "`paddlify convert -` converts a snippet from standard input, which must have its imports";
  return "";
}

// Those that this program spells the same are no sign of PaConvert.
bool is_paconvert_flag(std::string_view word) {
  const auto flag = first_part(word, '=');
  return (takes_a_value(flag) && !is_one_of(flag, {"-o", "--exclude"})) || !answer_to(flag).empty() ||
         is_one_of(flag, {"--show_all_api", "--show_unsupport_api", "--no_format", "--calculate_speed"});
}

std::vector<std::string> counterpart(std::string_view flag, const std::string& value) {
  if (flag == "-i" || flag == "--in_dir") return {value.starts_with('-') ? "./" + value : value};
  if (flag == "-o" || flag == "--out_dir") return {"-o", value};
  if (flag == "--show_all_api") return {"--statistics"};
  if (flag == "--show_unsupport_api") return {"--list-unsupported"};
  if (flag == "--calculate_speed" || (flag == "--log_level" && value == "DEBUG")) return {"--verbose"};
  if (flag == "--log_dir")
    return {"--output-file", value == "disable" ? "/dev/null" : is_folder(value) ? value + "/paddlify.log" : value};
  std::vector<std::string> words;
  if (flag == "-e" || flag == "--exclude") {
    for (const auto expression : split(value, ',')) {
      if (!expression.empty()) words.insert(words.end(), {"--exclude-regex", std::string(expression)});
    }
  } else if (flag == "--exclude_packages") {
    log_note("--exclude_packages is not needed: an installed package is converted only if --with names it");
  } else if (flag == "--no_format") {
    log_note("--no_format is not needed: the layout is always kept");
  } else if (!is_one_of(value, {"INFO", "WARNING"})) {
    throw UserError("--log_level must be WARNING, INFO or DEBUG");
  }
  return words;
}

}  // namespace

bool is_paconvert_command(const std::vector<std::string>& words) {
  const bool has_no_other_command =
      !words.empty() && (words.front().starts_with('-') || is_one_of(words.front(), {"convert", "scan"}));
  return has_no_other_command && std::any_of(words.begin(), words.end(), is_paconvert_flag);
}

std::vector<std::string> from_paconvert_command(const std::vector<std::string>& words) {
  const bool has_command = !words.front().starts_with('-');
  std::vector<std::string> result{has_command ? words.front() : "convert"};
  bool has_input = has_command;
  for (size_t at = has_command ? 1 : 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const auto flag = first_part(word, '=');
    if (const auto answer = answer_to(flag); !answer.empty())
      throw UserError(concat({flag, " is PaConvert's; ", answer}));
    // After one of our commands, --exclude is ours, and takes a glob.
    if (!is_paconvert_flag(word) && (has_command || !takes_a_value(flag))) {
      result.push_back(word);
      continue;
    }
    const bool value_follows = takes_a_value(flag) && flag.size() == word.size();
    if (value_follows && ++at == words.size()) throw UserError(concat({flag, " needs a value"}));
    const auto ours =
        counterpart(flag, value_follows ? words[at] : word.substr(std::min(word.size(), flag.size() + 1)));
    result.insert(result.end(), ours.begin(), ours.end());
    has_input |= flag == "-i" || flag == "--in_dir";
  }
  if (!has_input) throw UserError("name the input with -i, or run `paddlify convert SRC -o OUT`");
  const auto says_where = [](std::string_view word) {
    return is_one_of(first_part(word, '='), {"-o", "--output", "--diff", "--in-place"});
  };
  if (!has_command && std::none_of(result.begin(), result.end(), says_where))
    result.insert(result.end(), {"-o", "paddle_project"});
  std::string command = "running as: paddlify";
  for (const std::string& word : result) command += " " + shell_quoted(word);
  log_note(command);
  return result;
}

}  // namespace paddlify
