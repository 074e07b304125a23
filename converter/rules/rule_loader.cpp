#include "rules/rule_loader.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "rules/rule_set.h"
#include "text/encodings.h"

namespace paddlify {
namespace {

using Json = nlohmann::json;
constexpr int kFormatVersion = 1;

// Runs `load`, and puts `place` in front of any fault that it finds.
void within(std::string_view place, const std::function<void()>& load) {
  try {
    load();
  } catch (const UserError& error) {
    throw UserError(concat({place, ": ", error.what()}));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw UserError(concat({place, ": ", message.substr(message.find("] ") + 2)}));
  }
}

const Json::object_t& object(const Json& value) {
  if (!value.is_object()) throw UserError(concat({"expected an object, found ", value.type_name()}));
  return value.get_ref<const Json::object_t&>();
}

const Json::array_t& array(const Json& value) {
  if (!value.is_array()) throw UserError(concat({"expected an array, found ", value.type_name()}));
  return value.get_ref<const Json::array_t&>();
}

const std::string& text(const Json& value) {
  if (!value.is_string()) throw UserError(concat({"expected a string, found ", value.type_name()}));
  return value.get_ref<const std::string&>();
}

std::string dotted(std::string_view name) {
  if (!is_dotted_name(name)) throw UserError(concat({"'", name, "' is not a dotted name"}));
  return std::string(name);
}

void check_keys(const Json& value, std::initializer_list<std::string_view> required,
                std::initializer_list<std::string_view> optional) {
  for (const auto& [key, unused] : object(value)) {
    if (!is_one_of(key, required) && !is_one_of(key, optional)) throw UserError(concat({"unknown key '", key, "'"}));
  }
  for (const auto key : required) {
    if (!value.contains(key)) throw UserError(concat({"missing key '", key, "'"}));
  }
}

const Json::array_t& filled_array(const Json& entry, const char* key) {
  if (array(entry.at(key)).empty()) throw UserError(concat({"'", key, "' is empty"}));
  return array(entry.at(key));
}

Note load_note(const Json& entry) {
  if (text(entry.at("note")).empty()) throw UserError("'note' is empty");
  return {text(entry.at("note")), entry.contains("note_zh") ? text(entry.at("note_zh")) : ""};
}

Documentation load_documentation(const Json& entry) {
  Documentation documentation{load_note(entry)};
  for (const Json& example : filled_array(entry, "examples")) documentation.examples.push_back(text(example));
  return documentation;
}

Condition load_condition(size_t parameter, const Json& value) {
  using Test = Condition::Test;
  if (value.is_object()) {
    check_keys(value, {"is"}, {});
    static const StringMap<Test> tests{
        {"absent", Test::Absent}, {"present", Test::Present}, {"integer", Test::Integer}, {"number", Test::Number}};
    const Test* test = find_in(tests, text(value.at("is")));
    if (test == nullptr) throw UserError("'is' must be absent, present, integer or number");
    return {parameter, *test};
  }
  if (value.is_array()) throw UserError("a condition must be a literal or {\"is\": ...}");
  if (value.is_null()) return {parameter, Test::Equals, "None"};
  if (value.is_boolean()) return {parameter, Test::Equals, value.get<bool>() ? "True" : "False"};
  return {parameter, Test::Equals, value.dump()};
}

Case load_case(const Json& entry, const Signature& signature, const std::vector<std::string>& modules) {
  check_keys(entry, {"emit"}, {"when", "context"});
  Case result{{}, CallTemplate(text(entry.at("emit")), signature, modules), text(entry.at("emit"))};
  if (entry.contains("context")) {
    if (text(entry.at("context")) != "with") throw UserError("'context' can only be \"with\"");
    result.only_in_with = true;
  }
  if (entry.contains("when")) {
    for (const auto& [name, value] : object(entry.at("when"))) {
      const auto index = signature.index_of(name);
      if (!index) throw UserError(concat({"the condition tests '", name, "', which is not a parameter"}));
      result.conditions.push_back(load_condition(*index, value));
    }
  }
  for (size_t index = 0; index < signature.parameters().size(); ++index) {
    const bool pinned = std::any_of(result.conditions.begin(), result.conditions.end(), [&](const Condition& c) {
      return c.parameter == index && (c.test == Condition::Test::Equals || c.test == Condition::Test::Absent);
    });
    if (!pinned && !result.emit.uses_parameter(index)) {
      throw UserError(concat({"a case would drop '", signature.parameters()[index].name,
                              "': use it in 'emit', or fix its value in 'when'"}));
    }
  }
  return result;
}

void load_rule(const Json& entry, StringMap<std::vector<Rule>>& rules) {
  check_keys(entry, {"match", "note", "cases", "examples"}, {"imports", "note_zh"});
  const std::string_view match = trim(text(entry.at("match")));
  const auto name = first_part(match, '(');
  const bool is_call = name.size() < match.size();
  if (is_call && !match.ends_with(')')) throw UserError("'match' must end with ')'");
  std::vector<std::string> modules;
  if (entry.contains("imports")) {
    for (const Json& module : array(entry.at("imports"))) modules.push_back(dotted(text(module)));
  }
  const auto parameters = is_call ? match.substr(name.size() + 1, match.size() - name.size() - 2) : "";
  Rule rule{is_call, Signature(parameters), {}, std::string(parameters), load_documentation(entry)};
  for (const Json& item : filled_array(entry, "cases")) rule.cases.push_back(load_case(item, rule.signature, modules));
  rules[dotted(name)].push_back(std::move(rule));
}

void load_method(const Json& entry, RuleSet& rules) {
  check_keys(entry, {"name", "signatures", "note", "examples"}, {"function", "min_positional", "note_zh"});
  const std::string name = dotted(text(entry.at("name")));
  MethodRule rule{entry.contains("function") ? dotted(text(entry.at("function"))) : name};
  rule.documentation = load_documentation(entry);
  for (const Json& signature : filled_array(entry, "signatures")) rule.signatures.emplace_back(text(signature));
  if (entry.contains("min_positional")) {
    if (!entry.at("min_positional").is_number_unsigned()) throw UserError("'min_positional' must be a whole number");
    rule.min_positional = entry.at("min_positional").get<size_t>();
  }
  rules.methods.insert_or_assign(name, std::move(rule));
}

void for_each_entry(const Json& list, const char* title_key, const std::function<void(const Json&)>& load) {
  size_t number = 0;
  for (const Json& entry : array(list)) {
    ++number;
    const bool titled = entry.contains(title_key) && entry.at(title_key).is_string();
    within(titled ? text(entry.at(title_key)) : "entry " + std::to_string(number), [&] { load(entry); });
  }
}

// Either {NAME: NOTE}, or a list of groups of names that share a note.
void load_reasons(const Json& value, StringMap<Note>& reasons, std::string (*checked)(std::string_view) = dotted) {
  if (!value.is_array()) {
    for (const auto& [name, why] : object(value)) reasons[checked(name)] = {text(why)};
    return;
  }
  for_each_entry(value, "note", [&](const Json& group) {
    check_keys(group, {"names", "note"}, {"note_zh"});
    for (const Json& name : filled_array(group, "names")) reasons[checked(text(name))] = load_note(group);
  });
}

// A group's examples are shared out among its names, each to those that it spells.
void load_notes(const Json& groups, RuleSet& rules) {
  StringMap<std::vector<Documentation>> loaded;
  for_each_entry(groups, "note", [&](const Json& group) {
    check_keys(group, {"names", "note"}, {"note_zh", "examples"});
    const Documentation whole =
        group.contains("examples") ? load_documentation(group) : Documentation{load_note(group)};
    for (const Json& name : filled_array(group, "names")) {
      Documentation& own = loaded[dotted(text(name))].emplace_back(whole);
      std::erase_if(own.examples, [&](const std::string& each) { return !contains_word(each, last_part(text(name))); });
    }
  });
  for (auto& [name, notes] : loaded) rules.notes.insert_or_assign(name, std::move(notes));
}

void load_runtime(const Json& modules, RuleSet& rules) {
  for (const auto& [module, members] : object(modules)) {
    rules.runtime_modules.insert(dotted(module));
    for (const auto& [name, parameters] : object(members)) {
      auto& slot = rules.runtime_members[dotted(join_name(module, name))];
      slot = parameters.is_null() ? std::nullopt : std::optional(text(parameters));
    }
  }
}

PackagePack load_pack(const std::string& package, const Json& entry) {
  check_keys(entry, {"note"}, {"with", "optional", "always", "replacements"});
  load_note(entry);
  const auto names = [&](const char* key) {
    std::vector<std::string> found;
    if (entry.contains(key)) {
      for (const Json& name : array(entry.at(key))) found.push_back(dotted(text(name)));
    }
    return found;
  };
  PackagePack pack{names("with"), names("optional"), names("always")};
  if (!entry.contains("replacements")) return pack;
  for_each_entry(entry.at("replacements"), "file", [&](const Json& each) {
    check_keys(each, {"file", "old", "new", "note"}, {});
    load_note(each);
    if (text(each.at("old")).empty()) throw UserError("'old' is empty");
    pack.replacements.push_back(
        {join_name(package, text(each.at("file")), '/'), text(each.at("old")), text(each.at("new"))});
  });
  return pack;
}

void load_kinds(const Json& kinds, KindFacts& facts) {
  static const StringMap<ValueKind> kind_names{{"tensor", ValueKind::Tensor},
                                               {"text", ValueKind::Text},
                                               {"plain", ValueKind::Plain},
                                               {"object", ValueKind::Object}};
  static const StringMap<StringMap<ValueKind> KindFacts::*> tables{
      {"calls", &KindFacts::calls},
      {"values", &KindFacts::values},
      {"types", &KindFacts::types},
      {"methods", &KindFacts::methods},
      {"tensor_methods", &KindFacts::tensor_methods},
      {"tensor_attributes", &KindFacts::tensor_attributes}};
  for (const auto& [kind_name, sources] : object(kinds)) {
    const ValueKind* kind = find_in(kind_names, kind_name);
    if (kind == nullptr) throw UserError(concat({"unknown kind '", kind_name, "'"}));
    for (const auto& [source, names] : object(sources)) {
      const auto* table = find_in(tables, source);
      if (table == nullptr) throw UserError(concat({"unknown key '", source, "'"}));
      for (const Json& name : array(names)) (facts.**table)[text(name)] = *kind;
    }
  }
}

std::string cpp_name(std::string_view name) {
  for (auto rest = name; !rest.empty() || name.empty(); rest = scope_of(rest)) {
    const auto last = rest.substr(scope_of(rest).empty() ? 0 : scope_of(rest).size() + 2);
    if (!is_identifier(last)) throw UserError(concat({"'", name, "' is not a C++ name"}));
  }
  return std::string(name);
}

std::string header_name(std::string_view name) {
  if (name.empty() || contains_any(name, "<>\"\r\n")) throw UserError(concat({"'", name, "' is not a header's name"}));
  return std::string(name);
}

void load_replacements(const Json& groups, std::string (*checked)(std::string_view), StringMap<CppReplacement>& table) {
  for_each_entry(groups, "to", [&](const Json& group) {
    check_keys(group, {"names", "to", "note"}, {"note_zh"});
    const CppReplacement replacement{checked(text(group.at("to"))), load_note(group)};
    for (const Json& name : filled_array(group, "names")) table[checked(text(name))] = replacement;
  });
}

void load_cpp_section(const std::string& key, const Json& value, CppRules& rules) {
  static const StringMap<StringMap<Note> CppRules::*> notes{
      {"inert", &CppRules::inert_reasons}, {"manual", &CppRules::manual_reasons}, {"notes", &CppRules::notes}};
  if (const auto* table = find_in(notes, key)) {
    load_reasons(array(value), rules.**table, cpp_name);
  } else if (key == "headers") {
    load_replacements(value, header_name, rules.headers);
  } else if (key == "renames") {
    load_replacements(value, cpp_name, rules.renames);
  } else if (key == "namespaces") {
    for (const auto& [name, target] : object(value)) rules.namespaces[cpp_name(name)] = cpp_name(text(target));
  } else if (key == "served") {
    for (const auto& [scope, names] : object(value)) {
      StringSet& members = rules.served[scope.empty() ? scope : cpp_name(scope)];
      for (const Json& name : array(names)) members.insert(cpp_name(text(name)));
    }
  } else {
    throw UserError("unknown key");
  }
}

void load_section(const std::string& key, const Json& value, RuleSet& rules) {
  static const StringMap<StringSet RuleSet::*> lists{
      {"tensor_members", &RuleSet::tensor_members}, {"module_probes", &RuleSet::module_probes},
      {"module_tables", &RuleSet::module_tables},   {"in_place_functions", &RuleSet::in_place_functions},
      {"import_keys", &RuleSet::import_keys},       {"open_modules", &RuleSet::open_modules},
      {"needs_torch", &RuleSet::needs_torch},       {"distribution_probes", &RuleSet::distribution_probes}};
  using Table = StringMap<std::string> RuleSet::*;
  static const StringMap<Table> renames{{"redirects", &RuleSet::redirects},
                                        {"keyword_aliases", &RuleSet::keyword_aliases}};
  if (const auto* list = find_in(lists, key)) {
    for (const Json& name : array(value)) (rules.**list).insert(dotted(text(name)));
  } else if (key == "inert" || key == "manual") {
    load_reasons(value, key == "inert" ? rules.inert_reasons : rules.manual_reasons);
  } else if (const auto* rename = find_in(renames, key)) {
    for (const auto& [name, target] : object(value)) (rules.**rename)[dotted(name)] = dotted(text(target));
  } else if (key == "rules") {
    StringMap<std::vector<Rule>> loaded;
    for_each_entry(value, "match", [&](const Json& entry) { load_rule(entry, loaded); });
    for (auto& [name, overloads] : loaded) rules.rules.insert_or_assign(name, std::move(overloads));
  } else if (key == "methods") {
    for_each_entry(value, "name", [&](const Json& entry) { load_method(entry, rules); });
  } else if (key == "notes") {
    load_notes(value, rules);
  } else if (key == "runtime") {
    load_runtime(value, rules);
  } else if (key == "packages") {
    for (const auto& pack : object(value)) {
      within(pack.first, [&] { rules.packages[dotted(pack.first)] = load_pack(pack.first, pack.second); });
    }
  } else if (key == "kinds") {
    load_kinds(value, rules.kinds);
  } else if (key == "cpp") {
    for (const auto& section : object(value)) {
      within(section.first, [&] { load_cpp_section(section.first, section.second, rules.cpp); });
    }
  } else if (key == "$schema" || key == "description") {
    text(value);
  } else if (key != "version") {
    throw UserError("unknown key");
  }
}

}  // namespace

void load_rules(const RuleFile& file, RuleSet& rules) {
  if (file.json.size() > kLargestRuleFile) throw UserError(concat({file.name, ": larger than the limit of 16 MiB"}));
  const std::string json = decode_document(file.name, file.json);
  within(file.name, [&] {
    const Json root = Json::parse(json);
    if (!root.contains("version") || root.at("version") != kFormatVersion) {
      throw UserError("a rule file must be an object with \"version\": " + std::to_string(kFormatVersion));
    }
    for (const auto& section : object(root)) {
      within(section.first, [&] { load_section(section.first, section.second, rules); });
    }
  });
}

}  // namespace paddlify
