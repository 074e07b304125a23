#include "rules/call_template.h"

#include <algorithm>

namespace paddlify {
namespace {

size_t end_of_word(std::string_view text, size_t at) {
  while (at < text.size() && is_word_char(text[at])) ++at;
  return at;
}

size_t end_of_string(std::string_view text, size_t open) {
  for (size_t at = open + 1; at < text.size(); at += text[at] == '\\' ? 2U : 1U) {
    if (text[at] == text[open]) return at + 1;
  }
  throw UserError("the template has an unclosed quote");
}

// Checks the brackets, and tells whether the text can stand wherever a call can.
bool is_primary(std::string_view text) {
  std::string closers;
  bool primary = !is_digit(text.front());
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\'') {
      at = end_of_string(text, at) - 1;
    } else if (const size_t kind = std::string_view("([{").find(c); kind != std::string_view::npos) {
      closers += ")]}"[kind];
    } else if (c == ')' || c == ']' || c == '}') {
      if (!closers.ends_with(c)) throw UserError("the template has an unmatched bracket");
      closers.pop_back();
    } else if (c == '#') {
      throw UserError("a template cannot hold a comment");
    } else if (closers.empty() && !is_word_char(c) && c != '.' && c != '$') {
      primary = false;
    }
  }
  if (!closers.empty()) throw UserError("the template has an unclosed bracket");
  return primary;
}

bool is_whole_argument(std::string_view before, std::string_view after) {
  before = trim(before);
  after = trim(after);
  const bool after_keyword = before.size() > 1 && before.back() == '=' && is_word_char(before[before.size() - 2]);
  return !before.empty() && !after.empty() &&
         (after_keyword || contains_any(before.substr(before.size() - 1), "([,")) &&
         contains_any(after.substr(0, 1), ")],");
}

// The longest of `modules` that `text` starts with, followed by a dot.
std::string_view module_at(std::string_view text, const std::vector<std::string>& modules) {
  std::string_view best = text.starts_with("paddle.") ? "paddle" : "";
  for (const std::string& module : modules) {
    if (module.size() > best.size() && text.starts_with(module + ".")) best = module;
  }
  return best;
}

bool has_effects(const Argument* argument) {
  return argument != nullptr && argument->form != Argument::Form::Literal && argument->form != Argument::Form::Name;
}

}  // namespace

CallTemplate::CallTemplate(std::string_view text, const Signature& signature, const std::vector<std::string>& modules) {
  text = trim(text);
  if (text.empty() || std::any_of(text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; })) {
    throw UserError("a template must be one non-empty line of ASCII");
  }
  const bool wrapped = !is_primary(text);
  if (wrapped) add_text("(");
  for (size_t at = 0; at < text.size();) {
    size_t end = std::max(end_of_word(text, at), at + 1);
    const auto module = at > 0 && text[at - 1] == '.' ? "" : module_at(text.substr(at), modules);
    if (text[at] == '$') {
      end = end_of_word(text, at + 1);
      const auto name = text.substr(at + 1, end - at - 1);
      if (const auto index = signature.index_of(name)) {
        const bool operand = !is_whole_argument(text.substr(0, at), text.substr(end));
        pieces_.push_back({Piece::Kind::Parameter, "", *index, operand});
      } else if (name == "runtime") {
        pieces_.push_back({Piece::Kind::Module, std::string(kRuntimeModule)});
      } else {
        throw UserError(concat({"the template uses $", name, ", which is not a parameter"}));
      }
    } else if (!module.empty()) {
      end = at + module.size();
      pieces_.push_back({Piece::Kind::Module, std::string(module)});
    } else {
      if (text[at] == '"' || text[at] == '\'') end = end_of_string(text, at);
      add_text(text.substr(at, end - at));
    }
    at = end;
  }
  if (wrapped) add_text(")");
}

void CallTemplate::add_text(std::string_view text) {
  if (pieces_.empty() || pieces_.back().kind != Piece::Kind::Text) pieces_.emplace_back();
  pieces_.back().text += text;
}

bool CallTemplate::uses_parameter(size_t index) const {
  return std::any_of(pieces_.begin(), pieces_.end(), [&](const Piece& piece) {
    return piece.kind == Piece::Kind::Parameter && piece.parameter == index;
  });
}

std::vector<std::string_view> CallTemplate::modules() const {
  std::vector<std::string_view> modules;
  for (const Piece& piece : pieces_) {
    if (piece.kind == Piece::Kind::Module) modules.emplace_back(piece.text);
  }
  return modules;
}

// True if each argument that is no literal is used exactly once, in source order.
bool CallTemplate::keeps_order(const BoundArguments& bound) const {
  const auto is_evaluated = [](const Argument* a) { return a != nullptr && a->form != Argument::Form::Literal; };
  auto remaining = std::count_if(bound.begin(), bound.end(), is_evaluated);
  Offset reached = 0;
  for (const Piece& piece : pieces_) {
    if (piece.kind != Piece::Kind::Parameter || !is_evaluated(bound[piece.parameter])) continue;
    if (bound[piece.parameter]->range.begin < reached) return false;
    reached = bound[piece.parameter]->range.end;
    --remaining;
  }
  return remaining == 0;
}

std::optional<Expansion> CallTemplate::expand(const Signature& signature, const BoundArguments& bound,
                                              const std::function<std::string(std::string_view)>& module_alias) const {
  // One argument with effects can rebind a name in another, so then names must not move either.
  const bool in_order = keeps_order(bound);
  if (!in_order && std::any_of(bound.begin(), bound.end(), has_effects)) return std::nullopt;

  Expansion expansion{{}, {""}};
  for (const Piece& piece : pieces_) {
    if (piece.kind != Piece::Kind::Parameter) {
      expansion.gaps.back() += piece.kind == Piece::Kind::Module ? module_alias(piece.text) : piece.text;
      continue;
    }
    const Argument* argument = bound[piece.parameter];
    const bool is_atom =
        argument != nullptr && (argument->form == Argument::Form::Name || argument->form == Argument::Form::Primary);
    const bool parenthesised = piece.is_operand && !is_atom;
    if (parenthesised) expansion.gaps.back() += '(';
    if (argument == nullptr) {
      const auto& default_value = signature.parameters()[piece.parameter].default_value;
      if (!default_value) return std::nullopt;
      expansion.gaps.back() += *default_value;
    } else if (in_order && argument->form != Argument::Form::Literal) {
      expansion.kept.push_back(argument);
      expansion.gaps.emplace_back();
    } else {
      expansion.gaps.back() += argument->text;
    }
    if (parenthesised) expansion.gaps.back() += ')';
  }
  return expansion;
}

}  // namespace paddlify
