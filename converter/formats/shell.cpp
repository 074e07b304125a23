#include <algorithm>
#include <span>

#include "formats/converters.h"
#include "formats/requirements.h"
#include "text/encodings.h"

namespace paddlify {
namespace {

constexpr std::string_view kLauncher = "torchrun";
constexpr std::string_view kLauncherModule = "paddlify_rt.distributed.run";

using Words = std::span<const std::string_view>;

// Quotes do not group words here, since commands are often kept in strings: `bash -c "torchrun ..."`.
size_t word_length(std::string_view text) {
  size_t at = 0;
  while (at < text.size() && !is_space(text[at]) && !contains(";&|()`", text.substr(at, 1))) {
    const auto rest = text.substr(at);
    if (rest.starts_with("\\\n") || rest.starts_with("\\\r")) break;
    // make's $(NAME).
    const size_t name = rest.starts_with("$(") ? length_while(rest.substr(2), is_word_char) : 0;
    at += name > 0 && rest.substr(name + 2).starts_with(')') ? name + 3 : 1;
  }
  return at;
}

std::vector<std::vector<std::string_view>> split_commands(std::string_view text) {
  std::vector<std::vector<std::string_view>> commands(1);
  while (!text.empty()) {
    size_t length = text.front() == '#' ? std::min(text.find_first_of("\r\n"), text.size()) : word_length(text);
    if (length > 0) {
      if (text.front() != '#') commands.back().push_back(text.substr(0, length));
    } else if (text.front() == '\\') {
      length = text.starts_with("\\\r\n") ? 3 : 2;
    } else {
      length = 1;
      if (text.front() != ' ' && text.front() != '\t' && !commands.back().empty()) commands.emplace_back();
    }
    text.remove_prefix(length);
  }
  return commands;
}

// Without the quotes and list syntax around it, and make's and IPython's prefixes.
std::string_view bare(std::string_view word) {
  word.remove_prefix(length_while(word, [](char c) { return contains("\"'[@!%", {&c, 1}); }));
  while (!word.empty() && contains("\"',", word.substr(word.size() - 1))) word.remove_suffix(1);
  if (word.ends_with("\"]") || word.ends_with("']")) word.remove_suffix(2);
  return word;
}

class Commands {
 public:
  Commands(std::string_view text, const FormatContext& context)
      : text_(text),
        context_(context),
        python_(contains_word(text, "python3") && !contains_word(text, "python") ? "python3" : "python") {}

  Translation convert() && {
    for (const auto& words : split_commands(text_.substr(mark_size(text_)))) convert_command(words);
    return std::move(out_);
  }

 private:
  void convert_command(Words words) {
    bool only_mentions = false;
    for (size_t at = 0; at < words.size(); ++at) {
      if (is_covered(words[at])) continue;
      const auto word = bare(words[at]);
      const auto program = last_part(word, '/');
      const auto next = at + 1 < words.size() ? bare(words[at + 1]) : "";
      if (is_one_of(program, {"echo", "printf", "name:", "description:"})) return report_printed(words.subspan(at));
      if (is_one_of(program, {"pip", "pip3", "$(PIP)"}) && next == "install") return convert_pip(words.subspan(at + 2));
      if (is_one_of(program, {"conda", "mamba", "micromamba"}) && is_one_of(next, {"install", "create"})) {
        return report_conda(words.subspan(at + 2));
      }
      if (is_one_of(word, {"import", "from"}) && is_within(first_part(next, ','), "torch")) {
        report(code::kNameInText, next, "this inline Python imports torch; import paddlify_rt in its place");
      }
      if (word.ends_with(kLauncher) || word.ends_with("torchrun}")) convert_launcher(words.subspan(at), only_mentions);
      // What follows these is an argument, and no command.
      only_mentions |= word.ends_with(".py") ||
                       is_one_of(program, {"which", "type", "hash", "pkill", "pgrep", "killall", "grep"}) ||
                       (word == "command" && next == "-v");
    }
  }

  // A quoted requirement reaches over several words.
  bool is_covered(std::string_view word) const {
    return !out_.edits.empty() && range_in(text_, word).begin < out_.edits.back().range.end;
  }

  void report(Code code, std::string_view part, std::string message) {
    out_.findings.push_back({code, range_in(text_, part), std::move(message)});
  }

  void report_launcher(std::string_view part) {
    report(code::kNameInText, part,
           concat({"torchrun is left as it is here; its counterpart is `python -m ", kLauncherModule, "`"}));
  }

  // A printed command may be piped into a shell, or saved as a job.
  void report_printed(Words words) {
    for (size_t at = 1; at + 1 < words.size(); ++at) {
      if (bare(words[at]) == kLauncher && words[at + 1].starts_with("--")) report_launcher(bare(words[at]));
    }
  }

  void convert_launcher(Words words, bool only_mentions) {
    const auto word = words.front();
    const auto name = word.substr(word.rfind(kLauncher), kLauncher.size());
    const auto before = text_before(word, name);
    const auto after = word.substr(before.size() + name.size());
    if (!before.empty() && !contains("\"'=/@!", before.substr(before.size() - 1)) && !before.ends_with(":-")) return;
    const bool is_assigned = contains(before, "=") && !before.starts_with('-');
    const bool is_list_item = before.ends_with('"') && (before.starts_with('[') || after.starts_with("\","));
    const auto next = words.size() > 1 ? bare(words[1]) : "";
    const bool has_arguments = next.starts_with('-') || next.starts_with('$') || next.ends_with(".py");
    // Inside quotes, the words that take its place would be one.
    const bool is_one_word = is_assigned ? (after.size() == 1 || after.empty()) && is_quoted_where_used(before)
                                         : !is_list_item && !after.empty();
    if (only_mentions || is_one_word || !(is_assigned || is_list_item || has_arguments)) return report_launcher(name);
    const std::string_view gap = is_list_item ? R"(", ")" : is_assigned && !contains_any(before, "\"'{") ? "\\ " : " ";
    out_.edits.push_back(
        {range_in(text_, name), concat({python_, gap, "-m", gap, kLauncherModule}), std::string(kLauncher)});
    out_.count("torch.distributed.run", Outcome::Runtime);
  }

  bool is_quoted_where_used(std::string_view assignment) const {
    const auto variable = first_part(assignment, '=');
    return contains(text_, concat({"\"$", variable, "\""})) || contains(text_, concat({"\"${", variable, "}\""}));
  }

  void convert_pip(Words words) {
    for (size_t at = 0; at < words.size(); ++at) {
      if (is_covered(words[at])) continue;
      const auto word = bare(words[at]);
      const bool takes_value = is_one_of(word, {"-r", "-c", "-e", "-f", "-t", "-i", "--index-url", "--extra-index-url",
                                                "--find-links", "--target", "--no-binary", "--only-binary"});
      const auto last = words[takes_value && at + 1 < words.size() ? at + 1 : at];
      if ((word == "-i" || word.starts_with("--index-url")) && is_torch_index(last)) {
        // Other indexes are asked as well, and one of those has Paddle.
        out_.edits.push_back({range_in(text_, first_part(word, '=')), "--extra-index-url", "requirements"});
        if (contains(last, "/cu")) report_cuda_build(range_in(text_, last), out_);
      } else if (!takes_value) {
        convert_requirement(text_, whole_argument(words[at]), context_, out_);
      }
      if (takes_value) ++at;
    }
  }

  // All of `"torch >= 2"`, given its first word.
  std::string_view whole_argument(std::string_view word) const {
    if (!is_quote(word.front())) return bare(word);
    const auto rest = text_.substr(range_in(text_, word).begin + 1, 200);
    const auto quoted = first_part(rest, word.front());
    return quoted.size() == rest.size() || contains_any(quoted, "\r\n") || contains(quoted, " torch") ? bare(word)
                                                                                                      : quoted;
  }

  void report_conda(Words words) {
    for (size_t at = 0; at < words.size(); ++at) {
      const bool is_value = at > 0 && is_one_of(words[at - 1], {"-c", "--channel", "-n", "--name", "-p", "--prefix"});
      if (!is_value && required_name(bare(words[at])) == "pytorch") {
        report(code::kRequirement, words[at],
               concat({"this installs torch; use `pip install ", kPaddleRequirement, "`"}));
      }
    }
  }

  std::string_view text_;
  const FormatContext& context_;
  std::string_view python_;
  Translation out_;
};

}  // namespace

Translation convert_commands(std::string_view text, const FormatContext& context) {
  Translation out = Commands(text, context).convert();
  add_configuration(text, context, out);
  return out;
}

}  // namespace paddlify
