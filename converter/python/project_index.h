// The parsed modules of a project, and the few facts about one that affect how another is rewritten.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "python/scopes.h"
#include "python/syntax_tree.h"
#include "rules/rule_set.h"

namespace paddlify {

inline constexpr std::string_view kTorch = "torch";

// One parsed file. It is never changed afterwards, so threads share it freely.
struct Module {
  // `location` is a "/"-separated path under one of ProjectIndex's roots. `source` must outlive the module.
  // Throws SyntaxError.
  Module(std::string location, std::string_view source);

  bool imports(std::string_view package) const;
  bool is_setup_script() const;
  // True where a comment asks to leave the code as it is.
  bool skips(Node node) const { return !tree.layout().skipped.empty() && skipped_part_at(node.begin()); }
  std::optional<ByteRange> skipped_part_at(Offset offset) const;

  std::string path;
  SyntaxTree tree;
  Scopes scopes;
  std::vector<const ImportItem*> stars;
  std::optional<StringSet> public_names;         // __all__, if it is one literal list.
  bool mentions_torch_in_string = false;         // A string is "torch", or starts with "torch.".
  bool evaluates_torch = false;                  // eval, a skipped line or the like may look up `torch` by that name.
  std::vector<Node> torch_strings;               // Those that hold "torch", but for docstrings.
  std::vector<Offset> torch_in_annotations;      // Where an annotation in quotes reads the variable `torch`.
  std::vector<std::string> borrows_torch_from;   // Last names of the modules whose `torch` it reads; "" if unknown.
  std::vector<std::string> assigned_attributes;  // Imported names that it sets, such as "torch.relu".
};

class ProjectIndex {
 public:
  // `roots` are where absolute imports are looked for, after the folders above the importing file.
  ProjectIndex(const std::vector<const Module*>& modules, std::vector<std::string> roots, const RuleSet& rules);

  // A key is a module's path without ".py", or a package's folder.
  std::optional<std::string> find_top_level(const Module& importer, std::string_view name) const;
  std::optional<std::string> find_in_roots(std::string_view name) const;
  // A bare folder of that name does not count, since it hides no installed package.
  bool holds_package(const Module& importer, std::string_view name) const;
  bool exists(std::string_view key) const { return modules_.contains(key) || folders_.contains(key); }
  const Module* module_at(std::string_view key) const;  // Null for a namespace package.

  bool uses_torch() const { return uses_torch_; }
  // True if another module may read this one's variable `torch`.
  bool lends_torch(const Module& module) const;
  // True if a star import could carry a variable of this name into or out of `module`.
  bool may_clash_by_star(const Module& module, std::string_view name) const;
  // True if some module assigns to `name`, or to a name above it.
  bool is_assigned(std::string_view name) const;

 private:
  void add(const Module& module, const RuleSet& rules);

  std::vector<std::string> roots_;
  StringMap<const Module*> modules_;
  StringSet folders_, assigned_;
  // Modules go by their last name here: sys.path tricks defeat exact resolution, and a false match costs little.
  StringSet star_sources_, torch_lenders_;
  StringSet star_variables_;
  bool uses_torch_ = false;
  bool torch_is_borrowed_ = false;
};

std::string_view module_key(std::string_view path);

}  // namespace paddlify
