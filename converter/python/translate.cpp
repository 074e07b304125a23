#include "python/translate.h"

#include "python/passes.h"
#include "rules/directives.h"

namespace paddlify {
namespace {

// Tensors reach files that never import torch, so almost every file counts.
bool may_handle_torch_tensors(const Module& module, const ProjectIndex& index) {
  if (module.imports(kTorch)) return true;
  const bool is_paddle_code = module.imports("paddle") || module.imports(kRuntimeModule);
  // A build script runs before the runtime is installed.
  return index.uses_torch() && !is_paddle_code && !module.is_setup_script();
}

}  // namespace

Translation translate(const Module& module, const ProjectIndex& index, const RuleSet& rules) {
  if (module.tree.layout().skips_file) return {.findings = {{code::kSkipped, {}, std::string(kSkippedFileMessage)}}};
  FileContext file(module, index, rules);
  file.may_use_runtime = may_handle_torch_tensors(module, index);
  const bool may_name_torch = index.uses_torch() || module.mentions_torch_in_string;
  rewrite_imports(file);
  // Parents come first, so text inserted before an outer expression lands outside that for an inner one.
  for (uint32_t id = 1; id < module.tree.size(); ++id) {
    const Node node = module.tree.node(id);
    if (module.skips(node)) continue;
    if (node.is(Syntax::Identifier) && may_name_torch && module.scopes.referenced_by(node) != nullptr) {
      rewrite_api_use(file, node);
    }
    if (file.may_use_runtime) rewrite_tensor_use(file, node);
  }
  file.importer.finish();
  Translation translation = std::move(file.out).finish();
  rewrite_named_strings(module, index, rules, translation);
  apply_replacements(module, rules, translation);
  return translation;
}

}  // namespace paddlify
