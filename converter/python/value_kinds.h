// Tells tensors from other values where that is cheap. Unknown is always a safe answer: the rewritten call then
// dispatches on the real type. Knowing more only makes the diff smaller.
#pragma once

#include <unordered_map>
#include <vector>

#include "python/names.h"

namespace paddlify {

inline bool may_be_tensor(ValueKind kind) { return kind == ValueKind::Unknown || kind == ValueKind::Tensor; }

class ValueKinds {
 public:
  ValueKinds(const Module& module, Names& names, const RuleSet& rules)
      : module_(module), names_(names), rules_(rules) {}

  ValueKind of(Node expression);
  // True if more than an annotation says so. Those are often wrong.
  bool is_surely_tensor(Node expression) const;
  // Describes the arguments of a call, in source order.
  std::vector<Argument> arguments_of(Node call);

 private:
  ValueKind infer(Node expression);
  ValueKind of_variable(Node name);
  ValueKind of_binding(const Binding& binding);
  ValueKind of_annotation(Node annotation);
  ValueKind of_attribute(Node attribute);
  ValueKind of_call(Node call);
  ValueKind of_external(const std::string& path);
  bool may_derive_from_tensor(Node definition, int depth);

  const Module& module_;
  Names& names_;
  const RuleSet& rules_;
  std::unordered_map<const Symbol*, ValueKind> cache_;
  int depth_ = 0;
  bool reads_annotations_ = true;
};

}  // namespace paddlify
