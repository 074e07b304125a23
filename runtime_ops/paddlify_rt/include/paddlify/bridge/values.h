// How numbers, text and containers become Python's, and come back. All of it runs under the interpreter's lock.
#pragma once

#include "paddlify/bridge/calls.h"
#include "paddlify/core.h"

namespace paddlify::bridge {

template <typename Number>
Number checked(Number number) {
  if (number == -1 && PyErr_Occurred() != nullptr) throw_python_error();
  return number;
}

template <>
struct Bridged<bool> {
  static Object to(bool value) { return borrow(value ? Py_True : Py_False); }
  static bool from(PyObject* object) { return checked(PyObject_IsTrue(object)) != 0; }
};

template <typename T>
struct Bridged<T, std::enable_if_t<std::is_integral_v<T> || std::is_same_v<T, SymInt>>> {
  static Object to(T value) { return own(PyLong_FromLongLong(static_cast<int64_t>(value))); }
  static T from(PyObject* object) {
    return static_cast<T>(checked(PyLong_AsLongLong(own(PyNumber_Index(object)).get())));
  }
};

template <typename T>
struct Bridged<T, std::enable_if_t<std::is_floating_point_v<T>>> {
  static Object to(T value) { return own(PyFloat_FromDouble(value)); }
  static T from(PyObject* object) { return static_cast<T>(checked(PyFloat_AsDouble(object))); }
};

template <>
struct Bridged<complex<double>> {
  static Object to(complex<double> value) { return own(PyComplex_FromDoubles(value.real(), value.imag())); }
  static complex<double> from(PyObject* object) {
    return {checked(PyComplex_RealAsDouble(object)), checked(PyComplex_ImagAsDouble(object))};
  }
};

template <>
struct Bridged<Scalar> {
  static Object to(const Scalar& value) {
    if (value.isBoolean()) return to_python(value.toBool());
    if (value.isIntegral()) return to_python(value.toLong());
    return value.isComplex() ? to_python(value.toComplexDouble()) : to_python(value.toDouble());
  }
  static Scalar from(PyObject* object) {
    if (PyBool_Check(object)) return object == Py_True;
    if (PyLong_Check(object)) return from_python<int64_t>(object);
    if (PyFloat_Check(object)) return from_python<double>(object);
    if (PyComplex_Check(object)) return from_python<complex<double>>(object);
    return from(invoke("plain_number", {object}).get());
  }
};

template <typename T>
struct Bridged<T, std::enable_if_t<std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>>> {
  static Object to(std::string_view text) {
    return own(PyUnicode_FromStringAndSize(text.data(), static_cast<Py_ssize_t>(text.size())));
  }
  static std::string from(PyObject* object) {
    const Object bytes = PyBytes_Check(object) ? borrow(object) : own(PyUnicode_AsUTF8String(object));
    return {PyBytes_AsString(bytes.get()), static_cast<size_t>(PyBytes_Size(bytes.get()))};
  }
};

// The bridge module maps torch's numbers to its own constants.
template <typename T>
struct Bridged<T, std::enable_if_t<std::is_same_v<T, ScalarType> || std::is_same_v<T, Layout> ||
                                   std::is_same_v<T, MemoryFormat>>> {
  static constexpr const char* kKind = std::is_same_v<T, ScalarType> ? "dtype"
                                       : std::is_same_v<T, Layout>   ? "layout"
                                                                     : "memory_format";
  static Object to(T value) { return invoke("constant", {kKind, static_cast<int>(value)}); }
  static T from(PyObject* object) { return static_cast<T>(ask<int>("number_of", {kKind, object})); }
};

template <>
struct Bridged<Device> {
  static Object to(Device device) { return invoke("device", {device.str()}); }
  static Device from(PyObject* object) { return ask<std::string>("device", {object}); }
};

template <>
struct Bridged<std::nullopt_t> {
  static Object to(std::nullopt_t /*none*/) { return borrow(Py_None); }
};

template <typename T>
struct Bridged<std::optional<T>> {
  static Object to(const std::optional<T>& value) { return value ? to_python(*value) : borrow(Py_None); }
  static auto from(PyObject* object) {
    return object == Py_None ? std::nullopt : std::make_optional(from_python<T>(object));
  }
};
template <typename T>
struct Bridged<OptionalArrayRef<T>> : Bridged<std::optional<ArrayRef<T>>> {};

template <typename Item>
struct BridgedList {
  template <typename Items>
  static Object to(const Items& items) {
    Object list = own(PyList_New(static_cast<Py_ssize_t>(items.size())));
    Py_ssize_t at = 0;
    for (const Item& item : items) PyList_SetItem(list.get(), at++, to_python(item).release());
    return list;
  }
  static std::vector<Item> from(PyObject* object) {
    // A tensor can be iterated too, and would pass for a list of its rows.
    const Object tuple =
        PyTuple_Check(object) || PyList_Check(object) ? own(PySequence_Tuple(object)) : invoke("as_tuple", {object});
    const Py_ssize_t count = PyTuple_Size(tuple.get());
    std::vector<Item> items;
    items.reserve(static_cast<size_t>(count));
    for (Py_ssize_t at = 0; at < count; ++at) items.push_back(from_python<Item>(PyTuple_GetItem(tuple.get(), at)));
    return items;
  }
};
template <typename Item>
struct Bridged<std::vector<Item>> : BridgedList<Item> {};
template <typename Item>
struct Bridged<ArrayRef<Item>> : BridgedList<Item> {};
template <typename Item>
struct Bridged<List<Item>> : BridgedList<Item> {
  static List<Item> from(PyObject* object) {
    List<Item> items;
    for (auto&& item : BridgedList<Item>::from(object)) items.push_back(std::move(item));
    return items;
  }
};
template <typename Item, size_t Count>
struct Bridged<std::array<Item, Count>> : BridgedList<Item> {
  static std::array<Item, Count> from(PyObject* object) {
    const std::vector<Item> given = BridgedList<Item>::from(object);
    TORCH_CHECK(given.size() == Count, "expected ", Count, " items, but got ", given.size());
    std::array<Item, Count> items;
    std::copy(given.begin(), given.end(), items.begin());
    return items;
  }
};

template <typename... Items>
struct Bridged<std::tuple<Items...>> {
  static Object to(const std::tuple<Items...>& items) {
    return std::apply([](const auto&... each) { return tuple_of({each...}); }, items);
  }
  static auto from(PyObject* object) {
    const Object tuple = PyTuple_Check(object) ? borrow(object) : invoke("as_tuple", {object});
    TORCH_CHECK(PyTuple_Size(tuple.get()) == sizeof...(Items), "expected ", sizeof...(Items), " values, but got ",
                PyTuple_Size(tuple.get()));
    return unpack(tuple.get(), std::index_sequence_for<Items...>());
  }

 private:
  template <size_t... Places>
  static auto unpack([[maybe_unused]] PyObject* tuple, std::index_sequence<Places...> /*places*/) {
    return std::tuple<Owning<Items>...>{from_python<Items>(PyTuple_GetItem(tuple, Places))...};
  }
};

template <typename Key, typename Value>
struct Bridged<Dict<Key, Value>> {
  static Object to(const Dict<Key, Value>& entries) {
    Object result = own(PyDict_New());
    for (const auto& entry : entries)
      checked(PyDict_SetItem(result.get(), to_python(entry.key()).get(), to_python(entry.value()).get()));
    return result;
  }
  static Dict<Key, Value> from(PyObject* object) {
    Dict<Key, Value> entries;
    for (const auto& [key, value] :
         from_python<std::vector<std::tuple<Key, Value>>>(own(PyMapping_Items(object)).get()))
      entries.insert(key, value);
    return entries;
  }
};

}  // namespace paddlify::bridge
