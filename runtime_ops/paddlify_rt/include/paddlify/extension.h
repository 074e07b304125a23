// Tensors, and pybind11 taught to pass them.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "paddlify/tensor.h"

namespace py = pybind11;

namespace paddlify::bridge {

// What signatures in docstrings and error messages call each type.
template <typename T>
constexpr auto python_name() {
  using py::detail::const_name;
  if constexpr (std::is_same_v<T, Tensor>) {
    return const_name("paddle.Tensor");
  } else if constexpr (std::is_same_v<T, ScalarType>) {
    return const_name("paddle.dtype");
  } else if constexpr (std::is_same_v<T, Device>) {
    return const_name("device");
  } else {
    return const_name("object");
  }
}

template <typename T>
struct Caster {
  static constexpr auto name = python_name<T>();
  template <typename Wanted>
  using cast_op_type = py::detail::movable_cast_op_type<Wanted>;

  bool load(py::handle given, bool /*convert*/) {
    if (given.is_none()) return false;
    // An answer of no lets pybind11 try another overload. What a tensor itself refuses is the user's to see.
    if constexpr (std::is_same_v<T, Tensor>) {
      if (!ask<bool>("is_tensor", {given.ptr()})) return false;
      owned = from_python<T>(given.ptr());
    } else {
      try {
        owned = from_python<T>(given.ptr());
      } catch (const Error&) {
        return false;
      }
    }
    value.emplace(*owned);
    return true;
  }
  static py::handle cast(const T& result, py::return_value_policy /*policy*/, py::handle /*parent*/) {
    return to_python(result).release();
  }
  static py::handle cast(const T* result, py::return_value_policy policy, py::handle parent) {
    return result == nullptr ? py::none().release() : cast(*result, policy, parent);
  }
  operator T*() { return &*value; }
  operator T&() { return *value; }
  operator T&&() && { return std::move(value.value()); }

  std::optional<Owning<T>> owned;
  std::optional<T> value;
};

inline void translate_error(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(std::move(thrown));
  } catch (const Error& error) {
    set_python_error(error);
  }
}

}  // namespace paddlify::bridge

namespace pybind11::detail {

#define PADDLIFY_CASTER(Type) \
  template <>                 \
  struct type_caster<paddlify::Type> : paddlify::bridge::Caster<paddlify::Type> {};
PADDLIFY_CASTER(Tensor)
PADDLIFY_CASTER(Scalar)
PADDLIFY_CASTER(ScalarType)
PADDLIFY_CASTER(Device)
PADDLIFY_CASTER(Layout)
PADDLIFY_CASTER(MemoryFormat)
PADDLIFY_CASTER(Generator)
PADDLIFY_CASTER(SymInt)
PADDLIFY_CASTER(complex<double>)
#undef PADDLIFY_CASTER
template <typename Item>
struct type_caster<paddlify::ArrayRef<Item>> : paddlify::bridge::Caster<paddlify::ArrayRef<Item>> {};

// In pybind11's hidden namespace, so that each module has its own.
inline const bool paddlify_errors_translate = [] {
  const paddlify::bridge::Gil gil;
  register_local_exception_translator(paddlify::bridge::translate_error);
  return true;
}();

}  // namespace pybind11::detail

namespace paddlify {

// torch needs this for its exceptions and warnings to reach Python; ours do anyway.
template <typename Function>
Function wrap_pybind_function(Function function) {
  return function;
}

namespace python::detail {
inline ScalarType py_object_to_dtype(const py::object& object) { return object.cast<ScalarType>(); }
inline Device py_object_to_device(const py::object& object) { return object.cast<Device>(); }
}  // namespace python::detail
}  // namespace paddlify

inline bool THPVariable_Check(PyObject* object) { return paddlify::bridge::ask<bool>("is_tensor", {object}); }
inline paddlify::Tensor THPVariable_Unpack(PyObject* object) {
  return paddlify::bridge::from_python<paddlify::Tensor>(object);
}
inline PyObject* THPVariable_Wrap(const paddlify::Tensor& tensor) {
  return paddlify::bridge::to_python(tensor).release();
}
