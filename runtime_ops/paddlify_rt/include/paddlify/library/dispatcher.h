// Calling a registered operator from C++, and skipping some of its kernels.
#pragma once

#include "paddlify/library/registration.h"

namespace paddlify {

template <typename Function>
class TypedOperatorHandle;

template <typename Result, typename... Parameters>
class TypedOperatorHandle<Result(Parameters...)> {
 public:
  explicit TypedOperatorHandle(bridge::SharedObject overload) : overload_(std::move(overload)) {}

  std::decay_t<Result> call(Parameters... arguments) const {
    return bridge::ask<std::decay_t<Result>>("call_method", {overload_, "__call__", arguments...});
  }

 private:
  bridge::SharedObject overload_;
};

class OperatorHandle {
 public:
  explicit OperatorHandle(bridge::SharedObject overload) : overload_(std::move(overload)) {}

  template <typename Function>
  TypedOperatorHandle<Function> typed() const {
    return TypedOperatorHandle<Function>(overload_);
  }

 private:
  bridge::SharedObject overload_;
};

struct Dispatcher {
  static Dispatcher& singleton() {
    static Dispatcher only;
    return only;
  }
  OperatorHandle findSchemaOrThrow(const char* name, const char* overload) const {
    return OperatorHandle(bridge::ask<bridge::SharedObject>("find_operator", {name, overload}));
  }
};

namespace impl {

struct ExcludeDispatchKeyGuard : bridge::Scope {
  explicit ExcludeDispatchKeyGuard(DispatchKey key) : Scope("without_key", {toString(key)}) {}
};

}  // namespace impl

struct AutoDispatchBelowAutograd : impl::ExcludeDispatchKeyGuard {
  explicit AutoDispatchBelowAutograd(bool /*always_on*/ = true) : ExcludeDispatchKeyGuard(DispatchKey::Autograd) {}
};
using AutoDispatchBelowADInplaceOrView = AutoDispatchBelowAutograd;
using AutoNonVariableTypeMode = AutoDispatchBelowAutograd;

}  // namespace paddlify
