// Resolves names to what they are bound to, following imports, re-exports and stars across files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "python/project_index.h"

namespace paddlify {

struct Referent {
  enum class Kind : uint8_t {
    Unknown,
    External,    // `path` is a dotted name outside the project: "torch.nn.Linear", "builtins.len".
    Local,       // `path` is the key of a module of the project.
    Definition,  // A function or class of the project.
  };
  Kind kind = Kind::Unknown;
  std::string path;
  bool is_optional = false;  // The import that gave it is allowed to fail.
};

// `F.pad` in `F.pad(x).sum()`: a variable and all the attributes taken of it, once that leaves the project.
struct ExternalChain {
  Node root;   // The variable.
  Node entry;  // The shortest part that is external: the root, or `utils.nn` for a re-export.
  Node top;    // The whole chain.
  std::string path;
  size_t entry_length;
  bool is_optional;

  std::string_view entry_path() const { return std::string_view(path).substr(0, entry_length); }
  // The part of the chain that spells `prefix` of the path; the entry if that is longer.
  Node node_for(std::string_view prefix) const;
};

// One per file being rewritten. Not thread-safe: it caches.
class Names {
 public:
  Names(const Module& module, const ProjectIndex& index, const RuleSet& rules)
      : module_(module), index_(index), rules_(rules) {}

  Referent resolve(Node expression) { return resolve(module_, expression); }
  // The dotted name of an external expression, or "".
  std::string external_path(Node expression);
  // The chain that starts at the identifier `root`.
  std::optional<ExternalChain> chain_from(Node root);

 private:
  struct StarSource {
    Referent referent;
    const Module* module = nullptr;  // If it is a file of the project.
  };

  const StarSource& star_source(const Module& module, const ImportItem& star);
  Referent resolve(const Module& module, Node expression);
  Referent resolve(const Module& module, const Symbol& symbol);
  Referent resolve_bindings(const Module& module, const Symbol& symbol);
  Referent find_module(const Module& importer, uint32_t level, std::string_view name) const;
  Referent resolve_import(const Module& module, const ImportItem& item);
  std::optional<Referent> through_stars(const Module& module, std::string_view name,
                                        std::unordered_set<const Module*>& seen);
  Referent member(Referent owner, std::string_view name);

  const Module& module_;
  const ProjectIndex& index_;
  const RuleSet& rules_;
  std::unordered_map<const Symbol*, Referent> cache_;
  std::unordered_map<const ImportItem*, StarSource> star_sources_;
  int depth_ = 0;
};

// True if an exception of one of these classes at `node` is handled, rather than turned into another.
bool is_guarded_against(Node node, std::initializer_list<std::string_view> exceptions);
// True if a failed import at `node` leads to a fallback.
bool is_optional_import(Node node, bool module_is_missing);

}  // namespace paddlify
