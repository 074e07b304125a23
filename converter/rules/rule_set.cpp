#include "rules/rule_set.h"

#include <algorithm>

namespace paddlify {
namespace {

template <typename Value>
std::string_view longest_prefix(const StringMap<Value>& map, std::string_view name) {
  while (!name.empty() && !map.contains(name)) name = parent_of(name);
  return name;
}

bool is_number(std::string_view text, bool integer_only) {
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.empty() || (!is_digit(text.front()) && text.front() != '.')) return false;
  return text.find_first_not_of(integer_only ? "0123456789_" : "0123456789_.eE+-") == std::string_view::npos;
}

// Strings compare by content, whichever quote they use.
bool same_literal(std::string_view a, std::string_view b) {
  const auto is_quoted = [](std::string_view text) {
    return text.size() > 1 && contains_any(text.substr(0, 1), "\"'");
  };
  return is_quoted(a) && is_quoted(b) ? a.substr(1, a.size() - 2) == b.substr(1, b.size() - 2) : a == b;
}

// Attributes that Python gives every module, so that no __all__ lists them.
bool is_module_attribute(std::string_view name) {
  return is_one_of(name, {"__all__", "__class__", "__dict__", "__doc__", "__file__", "__name__", "__package__",
                          "__path__", "__spec__", "__getattribute__", "__dir__"});
}

}  // namespace

bool Case::applies(const Signature& signature, const BoundArguments& bound) const {
  return std::all_of(conditions.begin(), conditions.end(), [&](const Condition& condition) {
    const Argument* argument = bound[condition.parameter];
    if (condition.test == Condition::Test::Absent) return argument == nullptr;
    if (condition.test == Condition::Test::Present) return argument != nullptr;
    if (argument != nullptr && argument->form != Argument::Form::Literal) return false;
    const std::string value = argument != nullptr
                                  ? std::string(argument->text)
                                  : signature.parameters()[condition.parameter].default_value.value_or("");
    if (condition.test == Condition::Test::Equals) return same_literal(value, condition.literal);
    return is_number(value, condition.test == Condition::Test::Integer);
  });
}

ValueKind KindFacts::of_name(const StringMap<ValueKind>& facts, std::string_view name) {
  const ValueKind* kind = find_in(facts, name);
  for (name = parent_of(name); kind == nullptr && !name.empty(); name = parent_of(name)) {
    kind = find_in(facts, concat({name, ".*"}));
  }
  return kind == nullptr ? ValueKind::Unknown : *kind;
}

Support RuleSet::support(std::string_view name) const {
  Support result;
  result.redirect = longest_prefix(redirects, name);
  if (result.redirect.empty()) return result;
  result.name = result.redirect;
  // A user's redirect leads to code whose contents are not listed anywhere.
  if (!is_within(*find_in(redirects, result.redirect), kRuntimeModule)) {
    result.level = Support::Level::Member;
    return result;
  }
  while (true) {
    const bool is_last = result.name.size() == name.size();
    const auto longer = name.substr(0, name.find('.', result.name.size() + 1));
    const auto* member = find_in(runtime_members, result.name);
    // A name can be both a function and a module, as torch.nn.utils.weight_norm is.
    if (runtime_modules.contains(result.name) &&
        (member == nullptr || (!is_last && (runtime_members.contains(longer) || runtime_modules.contains(longer))))) {
      result.level = Support::Level::Module;
      if (is_last) return result;
      result.name = longer;
      continue;
    }
    const bool is_open = open_modules.contains(parent_of(result.name)) && !manual_reasons.contains(result.name);
    const bool known =
        member != nullptr || is_open || result.name == result.redirect || is_module_attribute(last_part(result.name));
    result.level = known ? Support::Level::Member : Support::Level::Missing;
    if (member != nullptr && member->has_value()) result.parameters = &**member;
    return result;
  }
}

std::string RuleSet::redirected(std::string_view name) const {
  const auto prefix = longest_prefix(redirects, name);
  return prefix.empty() ? std::string(name) : concat({*find_in(redirects, prefix), name.substr(prefix.size())});
}

std::string_view RuleSet::package_needing_torch(std::string_view name) const {
  while (!name.empty() && !needs_torch.contains(name)) name = parent_of(name);
  return first_part(name);
}

bool RuleSet::is_inert(std::string_view name) const { return inert_reason(name) != nullptr; }

const Note* RuleSet::inert_reason(std::string_view name) const {
  return find_in(inert_reasons, longest_prefix(inert_reasons, name));
}

const Note* RuleSet::manual_reason(std::string_view name) const {
  return find_in(manual_reasons, longest_prefix(manual_reasons, name));
}

std::string RuleSet::unsupported_message(std::string_view name) const {
  const Note* reason = manual_reason(name);
  return concat({name, " is not supported", reason != nullptr ? ": " + reason->english : ""});
}

bool RuleSet::accepts_keyword(std::string_view parameters, std::string_view keyword) const {
  const std::string* alias = find_in(keyword_aliases, keyword);
  return parameters.ends_with("**") || contains_word(parameters, keyword) ||
         (alias != nullptr && contains_word(parameters, *alias));
}

}  // namespace paddlify
