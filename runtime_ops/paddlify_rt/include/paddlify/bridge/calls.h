// Calls into paddlify_rt, with C++ values for arguments and results.
#pragma once

#include "paddlify/bridge/python.h"

namespace paddlify::bridge {

// `to` and `from`. For a type that only views its contents, `from` gives one that owns them.
template <typename T, typename = void>
struct Bridged;

template <typename T>
Object to_python(const T& value) {
  return Bridged<std::decay_t<const T>>::to(value);
}
template <typename T>
using Owning = decltype(Bridged<std::decay_t<T>>::from(nullptr));
template <typename T>
Owning<T> from_python(PyObject* object) {
  return Bridged<std::decay_t<T>>::from(object);
}

// Any value, behind one type, so that the thousands of operations share one call.
class Argument {
 public:
  template <typename T>
  Argument(const T& value)
      : value_(&value), convert_([](const void* erased) { return to_python(*static_cast<const T*>(erased)); }) {}
  Object object() const { return convert_(value_); }

 private:
  const void* value_;
  Object (*convert_)(const void*);
};
using Arguments = std::initializer_list<Argument>;

inline Object tuple_of(Arguments arguments) {
  Object tuple = own(PyTuple_New(static_cast<Py_ssize_t>(arguments.size())));
  Py_ssize_t at = 0;
  for (const Argument& argument : arguments) PyTuple_SetItem(tuple.get(), at++, argument.object().release());
  return tuple;
}

inline Object invoke(const char* name, Arguments arguments) {
  return own(PyObject_CallObject(entry_point(name).get(), tuple_of(arguments).get()));
}

// Calls a function of the bridge module, from any thread.
template <typename Result = void>
Result ask(const char* name, Arguments arguments = {}) {
  const Gil gil;
  const Object result = invoke(name, arguments);
  if constexpr (!std::is_void_v<Result>) return from_python<Result>(result.get());
}

// Runs a tensor operation. `signature` names it and its parameters.
template <typename Result>
Result call(const char* signature, Arguments arguments) {
  return ask<Result>("call", {signature, arguments});
}

template <>
struct Bridged<Arguments> {
  static Object to(Arguments arguments) { return tuple_of(arguments); }
};

template <>
struct Bridged<const char*> {
  static Object to(const char* text) { return own(PyUnicode_FromString(text)); }
};

template <>
struct Bridged<PyObject*> {
  static Object to(PyObject* object) { return borrow(object); }
  static PyObject* from(PyObject* object) { return object; }
};

template <>
struct Bridged<SharedObject> {
  static Object to(const SharedObject& object) { return borrow(object ? object.get() : Py_None); }
  static SharedObject from(PyObject* object) { return share(borrow(object)); }
};

// A Python context manager, entered for as long as this lives.
class Scope {
 public:
  Scope(const char* name, Arguments arguments) : leave_(ask<SharedObject>("enter", {name, arguments})) {}
  ~Scope() {
    const Gil gil;
    if (!Object(PyObject_CallObject(leave_.get(), nullptr))) PyErr_WriteUnraisable(leave_.get());
  }
  C10_DISABLE_COPY_AND_ASSIGN(Scope);

 private:
  SharedObject leave_;
};

}  // namespace paddlify::bridge
