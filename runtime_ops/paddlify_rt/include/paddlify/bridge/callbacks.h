// C++ functions that Python can call.
#pragma once

#include "paddlify/bridge/values.h"

namespace paddlify::bridge {

// Takes the tuple of arguments, under the interpreter's lock.
using Callback = std::function<Object(PyObject*)>;

template <>
struct Bridged<Callback> {
  static Object to(const Callback& callback) {
    static PyMethodDef definition{"compiled_function", run, METH_VARARGS, nullptr};
    const Object capsule =
        own(PyCapsule_New(new Callback(callback), nullptr, [](PyObject* held) { delete unwrap(held); }));
    return own(PyCFunction_NewEx(&definition, capsule.get(), nullptr));
  }

 private:
  static Callback* unwrap(PyObject* capsule) { return static_cast<Callback*>(PyCapsule_GetPointer(capsule, nullptr)); }

  static PyObject* run(PyObject* capsule, PyObject* arguments) {
    try {
      return (*unwrap(capsule))(arguments).release();
    } catch (const std::exception& error) {
      set_python_error(error);
    }
    return nullptr;
  }
};

template <typename Function>
struct Signature;
template <typename Result, typename... Parameters>
struct Signature<std::function<Result(Parameters...)>> {
  static constexpr int kArity = sizeof...(Parameters);

  // As in torch, the function itself runs without the lock.
  template <typename Function>
  static Callback wrap(Function function) {
    return [function](PyObject* given) mutable {
      auto arguments = from_python<std::tuple<std::decay_t<Parameters>...>>(given);
      const auto run = [&]() -> std::decay_t<Result> {
        const WithoutGil unlocked;
        return std::apply([&](auto&... each) -> decltype(auto) { return function(pass<Parameters>(each)...); },
                          arguments);
      };
      if constexpr (std::is_void_v<Result>) {
        run();
        return borrow(Py_None);
      } else {
        return to_python(run());
      }
    };
  }

 private:
  template <typename Parameter, typename Held>
  static decltype(auto) pass(Held& held) {
    return static_cast<std::conditional_t<std::is_rvalue_reference_v<Parameter>, Held&&, Held&>>(held);
  }
};

template <typename Function>
using SignatureOf = Signature<decltype(std::function(std::declval<Function>()))>;

template <typename Function>
Callback callback_of(Function function) {
  return SignatureOf<Function>::wrap(std::move(function));
}

}  // namespace paddlify::bridge
