#include "rules/signature.h"

#include <algorithm>

namespace paddlify {

std::vector<std::string_view> split_parameters(std::string_view text) {
  std::vector<std::string_view> parts;
  int depth = 0;
  char quote = 0;
  size_t start = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == ']' || c == '}') {
      --depth;
    } else if (c == ',' && depth == 0) {
      parts.push_back(trim(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  if (depth != 0 || quote != 0) throw UserError("the signature has an unclosed bracket or quote");
  if (const auto rest = trim(text.substr(start)); !rest.empty()) parts.push_back(rest);
  return parts;
}

namespace {

Parameter parse_parameter(std::string_view text) {
  Parameter parameter;
  const auto declared = first_part(text, '=');
  if (declared.size() < text.size()) parameter.default_value = trim(text.substr(declared.size() + 1));
  parameter.name = trim(first_part(declared, ':'));
  parameter.accepts_text = contains(declared, ":") && contains_word(last_part(declared, ':'), "str");
  if (!is_identifier(parameter.name) || parameter.default_value == "") {
    throw UserError(concat({"'", text, "' is not a parameter (a rule cannot take *args or **kwargs)"}));
  }
  return parameter;
}

}  // namespace

Signature::Signature(std::string_view parameters) {
  bool keyword_only = false;
  for (const auto text : split_parameters(parameters)) {
    if (text == "*") {
      keyword_only = true;
    } else if (text == "/") {
      for (Parameter& earlier : parameters_) earlier.positional_only = true;
    } else {
      Parameter parameter = parse_parameter(text);
      if (index_of(parameter.name)) throw UserError(concat({"parameter '", parameter.name, "' is repeated"}));
      parameter.keyword_only = keyword_only;
      parameters_.push_back(std::move(parameter));
    }
  }
}

std::optional<size_t> Signature::index_of(std::string_view name) const {
  for (size_t index = 0; index < parameters_.size(); ++index) {
    if (parameters_[index].name == name) return index;
  }
  return std::nullopt;
}

std::optional<BoundArguments> Signature::bind_explicit(const std::vector<Argument>& arguments,
                                                       const StringMap<std::string>& aliases) const {
  BoundArguments bound(parameters_.size());
  size_t position = 0;
  bool position_known = true;
  for (const Argument& argument : arguments) {
    if (argument.form == Argument::Form::Unpacked) {
      position_known = false;
    } else if (!argument.keyword.empty()) {
      auto index = index_of(argument.keyword);
      const std::string* alias = find_in(aliases, argument.keyword);
      if (!index && alias != nullptr) index = index_of(*alias);
      if (!index || bound[*index] != nullptr || parameters_[*index].positional_only) return std::nullopt;
      bound[*index] = &argument;
    } else if (position_known) {
      if (position == bound.size() || parameters_[position].keyword_only) return std::nullopt;
      bound[position++] = &argument;
    }
  }
  return bound;
}

bool Signature::is_complete(const BoundArguments& bound) const {
  for (size_t index = 0; index < bound.size(); ++index) {
    if (bound[index] == nullptr && !parameters_[index].default_value) return false;
  }
  return true;
}

std::optional<BoundArguments> Signature::bind(const std::vector<Argument>& arguments,
                                              const StringMap<std::string>& aliases) const {
  auto bound = bind_explicit(arguments, aliases);
  if (!bound || has_unpacked(arguments) || !is_complete(*bound)) return std::nullopt;
  return bound;
}

bool Signature::may_accept(const std::vector<Argument>& arguments, const StringMap<std::string>& aliases) const {
  const auto bound = bind_explicit(arguments, aliases);
  if (!bound) return false;
  for (size_t index = 0; index < bound->size(); ++index) {
    const Argument* argument = (*bound)[index];
    if (argument == nullptr) continue;
    if (argument->is_text && !parameters_[index].accepts_text) return false;
    if (argument->text == "None" && !parameters_[index].default_value) return false;
  }
  return has_unpacked(arguments) || is_complete(*bound);
}

bool has_unpacked(const std::vector<Argument>& arguments) {
  return std::any_of(arguments.begin(), arguments.end(),
                     [](const Argument& argument) { return argument.form == Argument::Form::Unpacked; });
}

}  // namespace paddlify
