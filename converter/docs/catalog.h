// What is known about each name: torch's own list, the rules, and what the tests measured.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/outcome.h"
#include "rules/rule_loader.h"
#include "rules/rule_set.h"

namespace paddlify {

using Texts = std::vector<std::string>;

// The family of the names that rule files know and torch's list does not.
inline constexpr std::string_view kOtherFamily = "other";
inline constexpr std::string_view kTensorClass = "torch.Tensor";

struct Api {
  std::string family, kind;
  Texts signatures, also;
};

// Paddle's API of the same name, called with torch's arguments.
struct Namesake {
  std::string name, signature;                         // `name` is empty if Paddle has none.
  std::optional<std::map<std::string, Texts>> faults;  // The dtypes that show each fault; nothing if never compared.
};

struct Evidence {
  unsigned trials = 0, gradients = 0;
  Texts forms, dtypes, refused, parity;
  std::optional<Namesake> namesake;
};

class Catalog {
 public:
  // The JSON is that of mappings/reference/; `evidence` may be empty. Throws UserError for a bad rule file.
  Catalog(std::string_view api, std::string_view evidence, const std::vector<RuleFile>& user_files);

  const RuleSet& rules() const { return rules_; }
  // torch's list, and kOtherFamily.
  const std::map<std::string, Api, std::less<>>& listed() const { return listed_; }
  const std::string& torch_version() const { return torch_version_; }
  // "torch 2.16.0, Paddle 3.3.1"; empty without evidence.
  const std::string& measured_with() const { return measured_with_; }

  // These take any spelling of a name.
  const Api& api(std::string_view name) const;
  const Evidence& evidence(std::string_view name) const;
  Outcome outcome(std::string_view name) const;
  // Why it is not converted; null if no rule file says.
  const Note* manual_reason(std::string_view name) const;
  // What the `notes` sections say about it.
  std::vector<Documentation> notes(std::string_view name) const;
  // False for a name that only the user's rules make up, or that nothing serves.
  bool runtime_serves(std::string_view name) const;
  // The rule that rewrites calls of this Tensor method, or null.
  const MethodRule* method_rule(std::string_view name) const;
  // True if the user's files decide how it converts, so that the evidence is not about that.
  bool is_overridden(std::string_view name) const;
  // True if it is listed, or a rule file says anything about it.
  bool knows(std::string_view name) const;

 private:
  void add_unlisted_names();
  std::string_view main_spelling(std::string_view name) const;

  RuleSet rules_, user_rules_;
  std::map<std::string, Api, std::less<>> listed_;
  StringMap<std::string> main_spellings_;
  StringMap<Evidence> evidence_;
  std::string torch_version_, measured_with_;
};

}  // namespace paddlify
