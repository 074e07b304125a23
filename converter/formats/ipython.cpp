#include "formats/ipython.h"

#include <algorithm>
#include <utility>

#include "text/strings.h"

namespace paddlify {
namespace {

// Takes the first word off `text`.
std::string_view take_word(std::string_view& text) {
  text = trim(text);
  const auto word = text.substr(0, length_while(text, [](char c) { return !is_space(c); }));
  text = trim(text.substr(word.size()));
  return word;
}

// The arguments of a magic without their leading options. `with_value` has the letters that take one.
std::string_view after_options(std::string_view arguments, std::string_view with_value) {
  while (arguments.size() > 1 && arguments.front() == '-' && !is_digit(arguments[1]) && arguments[1] != '(') {
    const auto option = take_word(arguments);
    if (option.size() == 2 && contains(with_value, option.substr(1))) take_word(arguments);
  }
  return arguments;
}

// The statement that a magic such as %timeit runs; empty for other magics.
std::string_view measured_statement(std::string_view magic, std::string_view arguments) {
  if (magic == "%time") return arguments;
  if (magic == "%timeit") return after_options(arguments, "nrpv");
  if (magic == "%memit") return after_options(arguments, "rti");
  return is_one_of(magic, {"%prun", "%lprun", "%mprun", "%debug"}) ? after_options(arguments, "lsTDfmub") : "";
}

// Tells where logical lines begin, which is the only place for a magic.
class LineState {
 public:
  bool is_at_start() const { return quote_.empty() && depth_ == 0 && !is_continued_; }
  bool is_in_string() const { return !quote_.empty(); }

  void read(std::string_view line) {
    is_continued_ = false;
    for (size_t at = 0; at < line.size(); ++at) {
      const auto rest = line.substr(at);
      if (rest.front() == '\\') {
        is_continued_ = ++at == line.size();
      } else if (!quote_.empty()) {
        if (rest.starts_with(quote_)) at += std::exchange(quote_, {}).size() - 1;
      } else if (is_quote(rest.front())) {
        quote_ = rest.substr(0, rest.starts_with(R"(""")") || rest.starts_with("'''") ? 3 : 1);
        at += quote_.size() - 1;
      } else if (rest.front() == '#') {
        break;
      } else if (contains("([{", rest.substr(0, 1))) {
        ++depth_;
      } else if (contains(")]}", rest.substr(0, 1)) && depth_ > 0) {
        --depth_;
      }
    }
    if (quote_.size() == 1 && !is_continued_) quote_ = {};
  }

  static bool ends_with_question(std::string_view line) {
    LineState state;
    state.read(line);
    return line.ends_with('?') && !contains(line, "#") && state.is_at_start();
  }

 private:
  std::string_view quote_;
  size_t depth_ = 0;
  bool is_continued_ = false;
};

class IPythonReader {
 public:
  explicit IPythonReader(std::string_view cell) : cell_(cell), lines_(lines_of(cell)) {}

  CellCode read() && {
    while (next_ < lines_.size() && trim(lines_[next_]).empty()) ++next_;
    if (next_ == lines_.size()) return std::move(code_);
    code_.indent = indent_of(lines_[next_]);
    while (next_ < lines_.size() && trim(lines_[next_]).starts_with("%%") && code_.kind == Kind::Python) cell_magic();
    if (next_ == lines_.size() || code_.kind == Kind::Other) return std::move(code_);
    const ByteRange body{start_of(lines_[next_]), static_cast<Offset>(cell_.size())};
    if (code_.kind == Kind::Shell) {
      code_.commands.push_back(body);
    } else if (code_.kind == Kind::Program) {
      code_.indent = {};
      keep(body);
    } else {
      // A comment may be indented alone.
      if (trim(lines_[next_]).starts_with('#') && has_unindented_line()) code_.indent = {};
      while (next_ < lines_.size()) line();
    }
    return std::move(code_);
  }

 private:
  using Kind = CellCode::Kind;

  Offset start_of(std::string_view part) const { return range_in(cell_, part).begin; }
  Offset next_line_start() const {
    return next_ < lines_.size() ? start_of(lines_[next_]) : static_cast<Offset>(cell_.size());
  }

  bool has_unindented_line() const {
    return std::any_of(lines_.begin(), lines_.end(),
                       [&](auto each) { return !trim(each).empty() && !each.starts_with(code_.indent); });
  }

  void keep(ByteRange range) {
    if (range.begin < range.end) code_.parts.push_back({range});
  }
  void stand_in(Offset at, std::string text) { code_.parts.push_back({{at, at}, std::move(text)}); }
  void hide(std::string_view text) { code_.hides_torch |= contains_word(text, "torch"); }

  void cell_magic() {
    auto arguments = lines_[next_++];
    const auto magic = take_word(arguments).substr(2);
    hide(arguments);
    if (is_one_of(magic, {"time", "timeit", "capture", "prun", "debug", "memit", "px"})) return;
    if (is_one_of(magic, {"writefile", "file"})) code_.file_name = first_part(after_options(arguments, ""), ' ');
    const auto language = magic == "script"         ? last_part(first_part(arguments, ' '), '/')
                          : code_.file_name.empty() ? magic
                                                    : last_part(code_.file_name);
    code_.kind = language == "py" || language.starts_with("python")                                 ? Kind::Program
                 : is_one_of(language, {"bash", "sh", "shell", "sx", "system", "!", "yaml", "yml"}) ? Kind::Shell
                                                                                                    : Kind::Other;
  }

  // IPython takes a few commands without their `%`, in a cell of one line.
  bool is_bare_command(std::string_view text) const {
    const auto word = take_word(text);
    return !contains_any(trim(cell_), "\r\n") &&
           is_one_of(word, {"pip", "conda", "cd", "ls", "mkdir", "cat", "cp", "mv", "rm"}) && !text.empty() &&
           !contains("=([,:+", text.substr(0, 1));
  }

  // The magic or command in a line: all of it, or what follows `name =`.
  std::string_view escape_in(std::string_view text) const {
    const auto is_escape = [](std::string_view rest) {
      return rest.starts_with('%') || (rest.starts_with('!') && !rest.starts_with("!="));
    };
    if (is_escape(text) || text.starts_with('?') || LineState::ends_with_question(text) || is_bare_command(text))
      return text;
    const size_t target = length_while(text, [](char c) { return is_word_char(c) || contains(" ,.()[]", {&c, 1}); });
    if (target == 0 || !text.substr(target).starts_with('=')) return {};
    LineState state;
    state.read(text.substr(0, target));
    return state.is_at_start() && is_escape(trim(text.substr(target + 1))) ? trim(text.substr(target + 1))
                                                                           : std::string_view();
  }

  void line() {
    auto text = lines_[next_++];
    if (!state_.is_in_string() && text.starts_with(code_.indent)) text.remove_prefix(code_.indent.size());
    auto escape = state_.is_at_start() ? escape_in(trim(text)) : std::string_view();
    if (escape.empty()) {
      state_.read(text);
      return keep({start_of(text), next_line_start()});
    }
    while (escape.ends_with('\\') && next_ < lines_.size()) {
      escape = spanning(escape, lines_[next_++]);
    }
    escaped_line(text, escape);
    keep({range_in(cell_, escape).end, next_line_start()});
  }

  void escaped_line(std::string_view text, std::string_view escape) {
    const bool is_assigned = escape.data() != trim(text).data();
    const auto indent = indent_of(text);
    auto arguments = escape;
    const auto magic = take_word(arguments);
    const auto statement = measured_statement(magic, arguments);
    if (is_assigned) keep({start_of(text), start_of(escape)});
    if (!statement.empty()) {
      // In a block, so that nothing is inserted between the magic and its statement.
      if (!is_assigned) stand_in(start_of(text), concat({indent, "if 1:\n", indent, " "}));
      hide(text_before(escape, statement));
      return keep(range_in(cell_, statement));
    }
    const bool is_command = magic.starts_with('!') ||
                            is_one_of(magic, {"%pip", "%conda", "%mamba", "%uv", "%sx", "%system", "pip", "conda"});
    if (is_command) code_.commands.push_back(range_in(cell_, escape));
    // A command reads variables as {name} and $name.
    if (!is_command || contains_any(escape, "{$")) hide(escape);
    std::string python = is_assigned ? "..." : "pass";
    if (magic == "%run" && !is_assigned) {
      python = concat({"from ", run_module_name(first_part(after_options(arguments, "Nb"), ' ')), " import *"});
    } else if (is_command && !is_assigned && contains_word(escape, "install")) {
      python = "import builtins";  // New imports go below the old ones, and so below this.
    }
    stand_in(start_of(is_assigned ? escape : text), concat({is_assigned ? "" : indent, python}));
  }

  std::string_view cell_;
  std::vector<std::string_view> lines_;
  size_t next_ = 0;
  LineState state_;
  CellCode code_;
};

}  // namespace

CellCode read_ipython(std::string_view cell) { return IPythonReader(cell).read(); }

std::string run_module_name(std::string_view path) {
  while (!path.empty() && is_quote(path.back())) path.remove_suffix(1);
  auto name = last_part(path, '/');
  name.remove_prefix(length_while(name, is_quote));
  if (name.ends_with(".py") && is_identifier(parent_of(name))) return std::string(parent_of(name));
  std::string module = concat({"_", name});
  std::replace_if(
      module.begin(), module.end(), [](char c) { return !is_word_char(c); }, '_');
  return module;
}

}  // namespace paddlify
