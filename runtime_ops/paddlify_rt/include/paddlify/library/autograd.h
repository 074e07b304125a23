// Functions with a backward pass written in C++. Each runs as a paddlify_rt.autograd.Function.
#pragma once

#include <cxxabi.h>

#include "paddlify/library/ivalue.h"
#include "paddlify/tensor/context.h"

namespace paddlify::autograd {

using Variable = Tensor;
using variable_list = std::vector<Tensor>;
using tensor_list = variable_list;
using paddlify::AutoGradMode;
using paddlify::GradMode;

class AutogradContext {
 public:
  std::unordered_map<std::string, IValue> saved_data;

  void save_for_backward(const variable_list& tensors) { tell("save_for_backward", tensors); }
  void mark_dirty(const variable_list& tensors) { tell("mark_dirty", tensors); }
  void mark_non_differentiable(const variable_list& tensors) { tell("mark_non_differentiable", tensors); }
  void set_materialize_grads(bool wanted) { bridge::ask("call_method", {context_, "set_materialize_grads", wanted}); }
  variable_list get_saved_variables() const {
    return bridge::ask<variable_list>("attribute", {context_, "saved_tensors"});
  }
  // Counts the tensors among the arguments, and nothing else.
  bool needs_input_grad(size_t tensor_number) const {
    return bridge::ask<std::vector<bool>>("attribute", {context_, "needed"}).at(tensor_number);
  }

 private:
  template <typename>
  friend struct Function;

  void tell(const char* method, const variable_list& tensors) {
    bridge::ask("call_with_each", {context_, method, tensors});
  }

  PyObject* context_ = nullptr;  // Borrowed during each pass: Python's context owns this one.
};

namespace detail {

// One place for each argument, and for each tensor of a TensorList. Other values leave theirs undefined.
template <typename T>
void add_inputs(variable_list& inputs, const T& argument) {
  if constexpr (std::is_same_v<T, Tensor>) {
    inputs.push_back(argument);
  } else if constexpr (std::is_same_v<T, std::optional<Tensor>>) {
    inputs.push_back(argument.value_or(Tensor()));
  } else if constexpr (std::is_same_v<T, TensorList>) {
    inputs.insert(inputs.end(), argument.begin(), argument.end());
  } else {
    inputs.emplace_back();
  }
}

template <typename Results>
variable_list as_list(const Results& results) {
  if constexpr (std::is_same_v<Results, Tensor>) {
    return {results};
  } else {
    return variable_list(results.begin(), results.end());
  }
}

template <typename T>
std::string name_of() {
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(typeid(T).name(), nullptr, nullptr, nullptr),
                                                    std::free);
  return name ? name.get() : typeid(T).name();
}

}  // namespace detail

template <typename Derived>
struct Function {
  template <typename Same = Derived, typename... Arguments>
  static auto apply(Arguments&&... arguments) -> decltype(Same::forward(nullptr, std::declval<Arguments>()...)) {
    using Result = decltype(Same::forward(nullptr, std::declval<Arguments>()...));
    const auto context = std::make_shared<AutogradContext>();
    variable_list inputs;
    (detail::add_inputs<std::decay_t<const Arguments>>(inputs, arguments), ...);
    Result result;
    const bool had_gil = bridge::holds_gil();
    const bridge::Callback forward = bridge::callback_of([&](PyObject* current) {
      // As in torch, `forward` has the lock just if its caller had.
      std::optional<bridge::Gil> gil;
      if (had_gil) gil.emplace();
      context->context_ = current;
      result = Same::forward(context.get(), std::forward<Arguments>(arguments)...);
      return detail::as_list(result);
    });
    const bridge::Callback backward = bridge::callback_of([context](PyObject* current, variable_list gradients) {
      context->context_ = current;
      return detail::as_list(Same::backward(context.get(), gradients));
    });
    const auto outputs =
        bridge::ask<variable_list>("apply_function", {detail::name_of<Derived>(), forward, backward, inputs});
    if constexpr (std::is_same_v<Result, Tensor>) {
      return outputs.front();
    } else {
      std::copy(outputs.begin(), outputs.end(), result.begin());
      return result;
    }
  }
};

inline void backward(const variable_list& tensors, const variable_list& gradients = {},
                     std::optional<bool> retain_graph = std::nullopt, bool create_graph = false,
                     const variable_list& inputs = {}) {
  bridge::call<void>("autograd.backward(tensors, grad_tensors=[], retain_graph=None, create_graph=False, inputs=[])",
                     {tensors, gradients, retain_graph, create_graph, inputs});
}

inline variable_list grad(const variable_list& outputs, const variable_list& inputs,
                          const variable_list& gradients = {}, std::optional<bool> retain_graph = std::nullopt,
                          bool create_graph = false, bool allow_unused = false) {
  return bridge::call<variable_list>(
      "autograd.grad(outputs, inputs, grad_outputs=[], retain_graph=None, create_graph=False, allow_unused=False)",
      {outputs, inputs, gradients, retain_graph, create_graph, allow_unused});
}

inline bool any_variable_requires_grad(const variable_list& tensors) {
  return std::any_of(tensors.begin(), tensors.end(), [](const Tensor& tensor) { return tensor.requires_grad(); });
}

inline Variable make_variable(const Tensor& data, bool requires_grad = false) {
  return data.detach().requires_grad_(requires_grad);
}

}  // namespace paddlify::autograd
