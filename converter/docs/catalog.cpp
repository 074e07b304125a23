#include "docs/catalog.h"

#include <nlohmann/json.hpp>

namespace paddlify {
namespace {

using Json = nlohmann::json;

std::string text_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

Texts texts_at(const Json& object, const char* key) { return object.value(key, Texts{}); }

Evidence load_evidence(const Json& entry) {
  Evidence evidence{entry.value("trials", 0U), entry.value("gradients", 0U), texts_at(entry, "forms"),
                    texts_at(entry, "dtypes"), texts_at(entry, "refused"),   texts_at(entry, "parity")};
  if (const auto paddle = entry.find("paddle"); paddle != entry.end()) {
    Namesake& namesake = evidence.namesake.emplace(Namesake{text_at(*paddle, "name"), text_at(*paddle, "signature")});
    if (paddle->contains("faults")) namesake.faults = paddle->at("faults").get<std::map<std::string, Texts>>();
  }
  return evidence;
}

// "torch.nn" for "torch.nn.functional.relu", and "torch" for "torch.relu".
std::string_view top_module(std::string_view name) {
  const auto module = parent_of(name);
  return module.substr(0, module.find('.', module.find('.') + 1));
}

}  // namespace

Catalog::Catalog(std::string_view api, std::string_view evidence, const std::vector<RuleFile>& user_files) {
  for (const RuleFile& file : builtin_rule_files()) load_rules(file, rules_);
  for (const RuleFile& file : builtin_cpp_rule_files()) load_rules(file, rules_);
  for (const RuleFile& file : user_files) {
    load_rules(file, rules_);
    load_rules(file, user_rules_);
  }
  const Json list = Json::parse(api);
  torch_version_ = text_at(list, "torch");
  for (const auto& [name, entry] : list.at("api").get_ref<const Json::object_t&>()) {
    const Api& added = listed_[name] = {text_at(entry, "family"), text_at(entry, "kind"), texts_at(entry, "signatures"),
                                        texts_at(entry, "also")};
    for (const std::string& spelling : added.also) main_spellings_[spelling] = name;
  }
  add_unlisted_names();
  if (evidence.empty()) return;
  const Json measured = Json::parse(evidence);
  measured_with_ = concat({"torch ", text_at(measured, "torch"), ", Paddle ", text_at(measured, "paddle")});
  for (const auto& [name, entry] : measured.value("evidence", Json::object_t{})) evidence_[name] = load_evidence(entry);
}

void Catalog::add_unlisted_names() {
  StringSet listed_modules;
  for (const auto& entry : listed_) listed_modules.emplace(top_module(entry.first));
  const auto add = [&](const std::string& name) {
    const Api& known = api(name);
    listed_.try_emplace(name, Api{std::string(kOtherFamily), known.kind, known.signatures});
  };
  for (const auto& entry : rules_.rules) add(entry.first);
  for (const auto& entry : rules_.methods) add(join_name(kTensorClass, entry.first));
  for (const auto& entry : rules_.inert_reasons) add(entry.first);
  for (const auto& entry : rules_.manual_reasons) {
    if (outcome(entry.first) == Outcome::Manual && !main_spellings_.contains(entry.first)) add(entry.first);
  }
  for (const auto& entry : rules_.notes) add(std::string(main_spelling(entry.first)));
  for (const auto& entry : user_rules_.redirects) add(entry.first);
  // Within the modules that are listed, the runtime's further names are only other spellings.
  for (const auto& entry : rules_.runtime_members) {
    const std::string& name = entry.first;
    if (!contains(name, "._") && !listed_modules.contains(top_module(name)) && !main_spellings_.contains(name))
      add(name);
  }
}

std::string_view Catalog::main_spelling(std::string_view name) const {
  const std::string* main = find_in(main_spellings_, name);
  return main != nullptr ? *main : name;
}

const Api& Catalog::api(std::string_view name) const {
  static const Api unknown{std::string(kOtherFamily)};
  const auto found = listed_.find(main_spelling(name));
  return found != listed_.end() ? found->second : unknown;
}

const Evidence& Catalog::evidence(std::string_view name) const {
  static const Evidence none;
  const Evidence* found = find_in(evidence_, main_spelling(name));
  return found != nullptr ? *found : none;
}

const Note* Catalog::manual_reason(std::string_view name) const {
  const Note* own = rules_.manual_reason(name);
  return own != nullptr ? own : rules_.manual_reason(main_spelling(name));
}

std::vector<Documentation> Catalog::notes(std::string_view name) const {
  const auto* found = find_in(rules_.notes, name);
  if (found == nullptr) found = find_in(rules_.notes, main_spelling(name));
  return found != nullptr ? *found : std::vector<Documentation>{};
}

bool Catalog::runtime_serves(std::string_view name) const {
  if (parent_of(name) == kTensorClass) return rules_.tensor_members.contains(last_part(name));
  const Support support = rules_.support(name);
  // The runtime's lists stop at a class. Of its members, those that it lacks are the ones named as manual.
  return support.is_served() && (support.name == name || !rules_.manual_reasons.contains(name));
}

const MethodRule* Catalog::method_rule(std::string_view name) const {
  return parent_of(name) == kTensorClass ? find_in(rules_.methods, last_part(name)) : nullptr;
}

Outcome Catalog::outcome(std::string_view name) const {
  if (rules_.rules.contains(name)) return Outcome::Native;
  if (method_rule(name) == nullptr && !runtime_serves(name)) return Outcome::Manual;
  return rules_.is_inert(name) ? Outcome::Inert : Outcome::Runtime;
}

bool Catalog::is_overridden(std::string_view name) const {
  return user_rules_.rules.contains(name) || user_rules_.redirects.contains(rules_.support(name).redirect) ||
         (method_rule(name) != nullptr && user_rules_.methods.contains(last_part(name)));
}

bool Catalog::knows(std::string_view name) const {
  if (listed_.contains(main_spelling(name))) return true;
  const Support support = rules_.support(name);
  return support.is_served() ? support.name == name : rules_.manual_reason(name) != nullptr;
}

}  // namespace paddlify
