// A value of any type that an operator takes.
#pragma once

#include "paddlify/tensor/tensor_class.h"

namespace paddlify {

class IValue {
 public:
  IValue() = default;
  IValue(std::nullopt_t /*none*/) {}
  IValue(Tensor tensor) : value_(std::move(tensor)) {}
  IValue(const Scalar& number) : value_(number) {}
  template <typename T, std::enable_if_t<std::is_convertible_v<T, Scalar>, int> = 0>
  IValue(T number) : value_(Scalar(number)) {}
  IValue(std::string text) : value_(std::move(text)) {}
  IValue(std::string_view text) : value_(std::string(text)) {}
  IValue(const char* text) : value_(std::string(text)) {}
  IValue(Device device) : value_(device) {}
  IValue(ScalarType type) : IValue(static_cast<int64_t>(type)) {}
  IValue(Layout layout) : IValue(static_cast<int64_t>(layout)) {}
  IValue(MemoryFormat format) : IValue(static_cast<int64_t>(format)) {}
  template <typename T>
  IValue(const std::optional<T>& value) : IValue(value ? IValue(*value) : IValue()) {}
  template <typename T>
  IValue(ArrayRef<T> items) : value_(Items(items.begin(), items.end())) {}
  template <typename T>
  IValue(const std::vector<T>& items) : value_(Items(items.begin(), items.end())) {}
  template <typename T>
  IValue(const List<T>& items) : value_(Items(items.begin(), items.end())) {}
  template <typename T, size_t Count>
  IValue(const std::array<T, Count>& items) : value_(Items(items.begin(), items.end())) {}

  bool isNone() const { return std::holds_alternative<std::monostate>(value_); }
  bool isTensor() const { return std::holds_alternative<Tensor>(value_); }
  bool isScalar() const { return std::holds_alternative<Scalar>(value_); }
  bool isString() const { return std::holds_alternative<std::string>(value_); }
  bool isDevice() const { return std::holds_alternative<Device>(value_); }
  bool isList() const { return std::holds_alternative<Items>(value_); }
  bool isInt() const { return isScalar() && toScalar().isIntegral(); }
  bool isDouble() const { return isScalar() && toScalar().isFloatingPoint(); }
  bool isBool() const { return isScalar() && toScalar().isBoolean(); }

  const Tensor& toTensor() const { return held<Tensor>("a tensor"); }
  Scalar toScalar() const { return held<Scalar>("a number"); }
  const std::string& toStringRef() const { return held<std::string>("a string"); }
  std::string_view toStringView() const { return toStringRef(); }
  Device toDevice() const { return held<Device>("a device"); }
  int64_t toInt() const { return number(isInt(), "an integer").toLong(); }
  double toDouble() const { return number(isDouble(), "a float").toDouble(); }
  bool toBool() const { return number(isBool(), "a boolean").toBool(); }
  SymInt toSymInt() const { return toInt(); }
  ScalarType toScalarType() const { return to<ScalarType>(); }
  Layout toLayout() const { return to<Layout>(); }
  MemoryFormat toMemoryFormat() const { return to<MemoryFormat>(); }
  std::vector<int64_t> toIntVector() const { return to<std::vector<int64_t>>(); }
  std::vector<double> toDoubleVector() const { return to<std::vector<double>>(); }
  std::vector<Tensor> toTensorVector() const { return to<std::vector<Tensor>>(); }
  std::vector<SymInt> toSymIntVector() const { return to<std::vector<SymInt>>(); }
  List<int64_t> toIntList() const { return to<List<int64_t>>(); }
  List<double> toDoubleList() const { return to<List<double>>(); }
  List<bool> toBoolList() const { return to<List<bool>>(); }
  List<Tensor> toTensorList() const { return to<List<Tensor>>(); }
  List<SymInt> toSymIntList() const { return to<List<SymInt>>(); }
  List<IValue> toList() const { return to<List<IValue>>(); }

  template <typename T>
  std::optional<T> toOptional() const {
    return isNone() ? std::nullopt : std::optional<T>(to<T>());
  }

  template <typename T>
  T to() const {
    if constexpr (std::is_same_v<T, IValue>) {
      return *this;
    } else if constexpr (std::is_same_v<T, bool>) {
      return toBool();
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(toDouble());
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, SymInt>) {
      return static_cast<T>(toInt());
    } else {
      return unpack(static_cast<T*>(nullptr));
    }
  }

 private:
  using Items = std::vector<IValue>;

  template <typename T>
  const T& held(const char* kind) const {
    TORCH_CHECK(std::holds_alternative<T>(value_), "this IValue does not hold ", kind);
    return std::get<T>(value_);
  }
  Scalar number(bool is_of_kind, const char* kind) const {
    TORCH_CHECK(is_of_kind, "this IValue does not hold ", kind);
    return toScalar();
  }

  template <typename T>
  T unpack(T* /*tag*/) const {
    return held<T>("the type that was asked for");
  }
  template <typename T>
  std::optional<T> unpack(std::optional<T>* /*tag*/) const {
    return toOptional<T>();
  }
  template <typename T>
  std::vector<T> unpack(std::vector<T>* /*tag*/) const {
    return to<List<T>>().vec();
  }
  template <typename T>
  List<T> unpack(List<T>* /*tag*/) const {
    List<T> items;
    for (const IValue& item : held<Items>("a list")) items.push_back(item.to<T>());
    return items;
  }

  std::variant<std::monostate, Tensor, Scalar, std::string, Device, Items> value_;
};

}  // namespace paddlify
