// Everything that the rule files say, indexed by dotted name. docs/rules.md describes the files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/call_template.h"
#include "rules/cpp_rules.h"
#include "rules/note.h"
#include "rules/signature.h"
#include "text/strings.h"

namespace paddlify {

// What a rule says about itself, for `docs` and `explain`.
struct Documentation {
  Note note;
  std::vector<std::string> examples;
};

struct Condition {
  enum class Test : uint8_t { Equals, Absent, Present, Integer, Number };
  size_t parameter = 0;
  Test test = Test::Equals;
  std::string literal;  // Python text, for Equals.
};

struct Case {
  std::vector<Condition> conditions;
  CallTemplate emit;
  std::string emit_text;
  bool only_in_with = false;  // The call must be entered at once by a `with` statement.

  bool applies(const Signature& signature, const BoundArguments& bound) const;
};

// One overload of an API.
struct Rule {
  bool is_call = false;  // Otherwise it matches the name used as a value.
  Signature signature;
  std::vector<Case> cases;
  std::string parameters_text;
  Documentation documentation;
};

// A Tensor method that means something else in Paddle, so that its call sites are rewritten.
struct MethodRule {
  std::string function;  // In the runtime; takes the receiver first.
  std::vector<Signature> signatures;
  size_t min_positional = 0;
  Documentation documentation;
};

enum class ValueKind : uint8_t {
  Unknown,
  Tensor,
  Text,    // A str or bytes.
  Plain,   // No tensor, and neither are its members and elements: a number, a NumPy array.
  Object,  // No tensor, but it may hold one: a list, a module, an instance.
};

// What is known to give each kind. A dotted name may end in ".*" to cover all below it.
struct KindFacts {
  StringMap<ValueKind> calls, values, types, methods, tensor_methods, tensor_attributes;

  static ValueKind of_name(const StringMap<ValueKind>& facts, std::string_view name);
};

// How the runtime answers for a dotted name.
struct Support {
  enum class Level : uint8_t { Foreign, Module, Member, Missing };
  Level level = Level::Foreign;             // Foreign: not under torch or another redirected name.
  std::string_view redirect;                // The longest redirected prefix.
  std::string_view name;                    // The longest known prefix; if Missing, with the first unknown part.
  const std::string* parameters = nullptr;  // "a, b, **": set if `name` is a callable with a known signature.

  bool is_served() const { return level == Level::Module || level == Level::Member; }
};

// Text in one file of a package that no general rule can judge.
struct Replacement {
  std::string file;  // Its path, from the package's name on.
  std::string old_text, new_text;
};

// What `--with` has to know about one package.
struct PackagePack {
  std::vector<std::string> with;      // Converted along with it.
  std::vector<std::string> optional;  // The same, but only by `--with auto`.
  std::vector<std::string> always;    // Its modules that stay when only a part of it is asked for.
  std::vector<Replacement> replacements;
};

struct RuleSet {
  StringMap<std::vector<Rule>> rules;
  StringMap<MethodRule> methods;
  StringMap<std::string> redirects;
  StringMap<Note> inert_reasons, manual_reasons;
  StringMap<std::vector<Documentation>> notes;  // They change no conversion.
  StringMap<std::string> keyword_aliases;
  StringSet runtime_modules;
  StringMap<std::optional<std::string>> runtime_members;
  StringSet tensor_members;
  StringSet module_probes, module_tables, distribution_probes, in_place_functions, needs_torch;
  StringSet import_keys;   // In configuration, the value under such a key is a name to import.
  StringSet open_modules;  // A name below one is served unless it is listed as manual.
  StringMap<PackagePack> packages;
  KindFacts kinds;
  CppRules cpp;

  // The views in the result point into `name`.
  Support support(std::string_view name) const;
  // The name with its redirected prefix swapped: "torch.nn" gives "paddlify_rt.nn".
  std::string redirected(std::string_view name) const;
  // The package that has to be converted for `name` to work; empty if there is none.
  std::string_view package_needing_torch(std::string_view name) const;
  bool is_inert(std::string_view name) const;
  // The entry for `name`, or for the nearest name above it; null if there is none.
  const Note* inert_reason(std::string_view name) const;
  const Note* manual_reason(std::string_view name) const;
  // "NAME is not supported", with the reason if a rule file gives one.
  std::string unsupported_message(std::string_view name) const;
  // `parameters` is Support::parameters.
  bool accepts_keyword(std::string_view parameters, std::string_view keyword) const;
};

}  // namespace paddlify
