#include "docs/cpp_reference.h"

#include <map>
#include <set>

namespace paddlify {
namespace {

std::string with_commas(const std::set<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += concat({text.empty() ? "" : ", ", name});
  return text;
}

// A line for each group of names that share what `describe` says of them.
template <typename Value, typename Describe>
Fact grouped(std::string label, const StringMap<Value>& table, Describe describe) {
  std::map<std::pair<std::string, std::string>, std::set<std::string>> groups;
  for (const auto& [name, value] : table) groups[describe(value)].insert(name);
  Fact fact{std::move(label)};
  for (const auto& [about, names] : groups) {
    fact.lines.push_back({with_commas(names) + (about.first.empty() ? "" : " → " + about.first), about.second});
  }
  return fact;
}

}  // namespace

std::vector<Fact> cpp_reference(const CppRules& rules, Wording say) {
  const auto replacement = [&](const CppReplacement& rule) { return std::pair(rule.to, say(rule.note)); };
  const auto note = [&](const Note& text) { return std::pair(std::string(), say(text)); };
  std::vector<Fact> facts{grouped(say("Namespaces", "命名空间"), rules.namespaces,
                                  [](const std::string& to) { return std::pair(to, std::string()); }),
                          grouped(say("Headers", "头文件"), rules.headers, replacement),
                          grouped(say("Renamed", "改名"), rules.renames, replacement),
                          grouped(say("Notes", "说明"), rules.notes, note),
                          grouped(say(Outcome::Inert), rules.inert_reasons, note),
                          grouped(say(Outcome::Manual), rules.manual_reasons, note)};
  for (const auto& [scope, names] : std::map(rules.served.begin(), rules.served.end())) {
    if (contains(scope, "detail") && !contains(scope, "cuda")) continue;
    facts.push_back({scope.empty() ? say("Macros and globals", "宏和全局名字") : scope,
                     {{with_commas({names.begin(), names.end()})}}});
  }
  return facts;
}

std::vector<Fact> facts_about_cpp(const CppRules& rules, std::string_view name, Wording say) {
  const std::string becomes = say("Becomes", "转换为");
  if (const CppReplacement* header = rules.header(name)) return {{becomes, {{header->to, say(header->note)}}}};
  const bool is_qualified = contains(name, "::") && rules.namespaces.contains(first_scope(name));
  const Outcome outcome = rules.outcome(name);
  const bool is_manual = outcome == Outcome::Manual;
  const Note* note = rules.note_in(is_manual                   ? rules.manual_reasons
                                   : outcome == Outcome::Inert ? rules.inert_reasons
                                                               : rules.notes,
                                   name);
  if (const CppReplacement* rename = find_in(rules.renames, name)) note = &rename->note;
  if (!is_qualified && (!is_identifier(name) || (is_manual && note == nullptr))) return {};
  std::vector<Fact> facts{{say("Outcome", "结果"), {{"", say(outcome)}}}};
  if (!is_manual) facts.push_back({becomes, {{rules.converted(name)}}});
  if (note != nullptr) facts.push_back({say("Note", "说明"), {{"", say(*note)}}});
  return facts;
}

}  // namespace paddlify
