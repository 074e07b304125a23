// Defining operators, which Python then finds under `paddlify_rt.ops`.
#pragma once

#include "paddlify/tensor/tensor_class.h"

namespace paddlify {

#define PADDLIFY_FOR_EACH_DISPATCH_KEY(each)                                                                          \
  each(CatchAll) each(CPU) each(CUDA) each(HIP) each(MPS) each(XPU) each(Meta) each(PrivateUse1) each(SparseCPU)      \
      each(SparseCUDA) each(SparseCsrCPU) each(SparseCsrCUDA) each(QuantizedCPU) each(QuantizedCUDA)                  \
          each(BackendSelect) each(ADInplaceOrView) each(Autograd) each(AutogradCPU) each(AutogradCUDA)               \
              each(AutogradMPS) each(AutogradXPU) each(Autocast) each(AutocastCPU) each(AutocastCUDA)                 \
                  each(AutocastMPS) each(AutocastXPU) each(CompositeImplicitAutograd) each(CompositeExplicitAutograd) \
                      each(CompositeExplicitAutogradNonFunctional)

#define PADDLIFY_EACH(Name) Name,
enum class DispatchKey : uint8_t { PADDLIFY_FOR_EACH_DISPATCH_KEY(PADDLIFY_EACH) };
#undef PADDLIFY_EACH

inline const char* toString(DispatchKey key) {
#define PADDLIFY_EACH(Name) #Name,
  static constexpr std::array names{PADDLIFY_FOR_EACH_DISPATCH_KEY(PADDLIFY_EACH)};
#undef PADDLIFY_EACH
  return names.at(static_cast<size_t>(key));
}

// Advice to torch's compiler.
enum class Tag : uint8_t {
  pt2_compliant_tag,
  needs_fixed_stride_order,
  needs_exact_strides,
  needs_contiguous_strides,
  flexible_layout,
  nondeterministic_seeded,
  nondeterministic_bitwise,
  pointwise,
  cudagraph_unsafe
};

class CppFunction {
 public:
  template <typename Function, typename = std::enable_if_t<!std::is_same_v<Function, CppFunction>>>
  CppFunction(Function function)
      : callback_(bridge::callback_of(function)), arity_(bridge::SignatureOf<Function>::kArity) {}
  // Leaves the call to the next kernel.
  static CppFunction makeFallthrough() { return {}; }

 private:
  friend class Library;
  friend CppFunction dispatch(DispatchKey key, CppFunction function);
  CppFunction() = default;

  std::optional<bridge::Callback> callback_;
  int arity_ = 0;
  std::optional<DispatchKey> key_;
};

inline CppFunction dispatch(DispatchKey key, CppFunction function) {
  function.key_ = key;
  return function;
}
inline CppFunction dispatch(DeviceType type, CppFunction function) {
  static const std::map<DeviceType, DispatchKey> keys{{kCPU, DispatchKey::CPU},
                                                      {kCUDA, DispatchKey::CUDA},
                                                      {kHIP, DispatchKey::HIP},
                                                      {kMeta, DispatchKey::Meta},
                                                      {kXPU, DispatchKey::XPU},
                                                      {kMPS, DispatchKey::MPS},
                                                      {kPrivateUse1, DispatchKey::PrivateUse1}};
  return dispatch(keys.at(type), std::move(function));
}
inline std::string schema(std::string text) { return text; }

class Library {
 public:
  explicit Library(std::string name, DispatchKey key = DispatchKey::CatchAll) : name_(std::move(name)), key_(key) {}

  Library& def(const std::string& schema, const std::vector<Tag>& /*tags*/ = {}) {
    return tell("define", {name_, schema, 0});
  }
  // Given only a name, the operator takes what the function takes.
  template <typename Function, typename = std::enable_if_t<!std::is_convertible_v<Function, std::vector<Tag>>>>
  Library& def(const std::string& schema, Function function, const std::vector<Tag>& /*tags*/ = {}) {
    const CppFunction kernel(std::move(function));
    return tell("define", {name_, schema, kernel.arity_}).impl(schema.substr(0, schema.find('(')), kernel);
  }
  Library& impl(const std::string& name, const CppFunction& kernel) {
    return tell("implement", {name_, name, toString(kernel.key_.value_or(key_)), kernel.callback_});
  }
  template <typename Key>
  Library& impl(const std::string& name, Key key, CppFunction kernel) {
    return impl(name, dispatch(key, std::move(kernel)));
  }
  // These tell torch's compiler where the shape rules are.
  Library& set_python_module(const char* /*module*/, const char* /*hint*/ = "") { return *this; }
  Library& impl_abstract_pystub(const char* /*module*/, const char* /*hint*/ = "") { return *this; }

 private:
  // This runs as a library loads, where an exception would end the process, so Python keeps any failure for later.
  Library& tell(const char* action, bridge::Arguments arguments) {
    bridge::ask("register", {action, arguments});
    return *this;
  }

  std::string name_;
  DispatchKey key_;
};

class RegisterOperators {
 public:
  RegisterOperators() = default;
  template <typename Function>
  RegisterOperators(const std::string& schema, Function function) {
    op(schema, std::move(function));
  }
  template <typename Function>
  RegisterOperators op(const std::string& schema, Function function) const {
    Library("").def(schema, std::move(function));
    return *this;
  }
};

namespace detail {

inline bool fill_library(Library library, void (*fill)(Library&)) {
  fill(library);
  return true;
}

}  // namespace detail
}  // namespace paddlify

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define PADDLIFY_LIBRARY(name, key, library, fill)                                                      \
  static void fill(::paddlify::Library&);                                                               \
  [[maybe_unused]] static const bool C10_CONCATENATE(fill, _done) =                                     \
      ::paddlify::detail::fill_library(::paddlify::Library(#name, ::paddlify::DispatchKey::key), fill); \
  void fill(::paddlify::Library& library)
// NOLINTEND(bugprone-macro-parentheses)
#define TORCH_LIBRARY_IMPL(name, key, library) \
  PADDLIFY_LIBRARY(name, key, library, C10_ANONYMOUS_VARIABLE(paddlify_library_))
#define TORCH_LIBRARY(name, library) TORCH_LIBRARY_IMPL(name, CatchAll, library)
#define TORCH_LIBRARY_FRAGMENT(name, library) TORCH_LIBRARY(name, library)
#define TORCH_SELECTIVE_SCHEMA(text) text
#define TORCH_SELECTIVE_NAME(text) text
#define TORCH_FN(...) (__VA_ARGS__)
