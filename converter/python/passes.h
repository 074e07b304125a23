// The passes that rewrite one file. Each reads the untouched tree and adds edits to `out`.
#pragma once

#include "python/file_rewrite.h"
#include "python/importer.h"
#include "python/names.h"
#include "python/value_kinds.h"

namespace paddlify {

struct FileContext {
  FileContext(const Module& file, const ProjectIndex& project, const RuleSet& rule_set)
      : module(file),
        index(project),
        rules(rule_set),
        names(file, project, rule_set),
        kinds(file, names, rule_set),
        out(file.tree),
        importer(file, project, out) {}

  std::string_view source() const { return module.tree.source(); }

  const Module& module;
  const ProjectIndex& index;
  const RuleSet& rules;
  Names names;
  ValueKinds kinds;
  FileRewrite out;
  Importer importer;
  bool may_use_runtime = false;  // False for Paddle's own code and for build scripts.
};

// import_statements.cpp: points imports at the runtime, and reports packages that need torch.
void rewrite_imports(FileContext& file);

// api_uses.cpp: gives the use of torch that starts at the identifier `root` its outcome.
void rewrite_api_use(FileContext& file, Node root);
// The expression that stands for an unsupported name; nothing where no string can be written.
std::optional<std::string> placeholder(FileContext& file, Node at, std::string_view name);

// probes.cpp: redirects the names that import machinery and package metadata are asked about.
void rewrite_probe(FileContext& file, const ExternalChain& chain);

// named_strings.cpp: converts or reports the torch names in strings that no other pass has dealt with.
void rewrite_named_strings(const Module& module, const ProjectIndex& index, const RuleSet& rules, Translation& out);

// rule_cases.cpp: applies the first case that fits to `name`, or to its call, and tells whether there was one.
bool apply_rules(FileContext& file, const ExternalChain& chain, const std::vector<Rule>& rules);

// replacements.cpp: applies the texts of rule packs, in place of any other edit inside them.
void apply_replacements(const Module& module, const RuleSet& rules, Translation& translation);

// tensor_uses.cpp: rewrites methods that mean something else in Paddle, and asks for the marker.
void rewrite_tensor_use(FileContext& file, Node node);

}  // namespace paddlify
