// What a factory needs to know besides the sizes.
#pragma once

#include "paddlify/bridge/values.h"

namespace paddlify {

inline ScalarType get_default_dtype_as_scalartype() { return bridge::call<ScalarType>("get_default_dtype()", {}); }
inline TypeMeta get_default_dtype() { return scalarTypeToTypeMeta(get_default_dtype_as_scalartype()); }

class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(ScalarType dtype) : dtype_(dtype) {}
  TensorOptions(TypeMeta dtype) : dtype_(dtype.toScalarType()) {}
  TensorOptions(Layout layout) : layout_(layout) {}
  TensorOptions(MemoryFormat format) : memory_format_(format) {}
  TensorOptions(Device device) : device_(device) {}
  TensorOptions(DeviceType type) : device_(type) {}
  TensorOptions(DeviceType type, DeviceIndex index) : device_(Device(type, index)) {}
  template <typename Text, typename = std::enable_if_t<std::is_convertible_v<const Text&, std::string>>>
  TensorOptions(const Text& device) : device_(Device(device)) {}

  TensorOptions dtype(std::optional<ScalarType> value) const { return with(&TensorOptions::dtype_, value); }
  TensorOptions dtype(TypeMeta value) const { return dtype(value.toScalarType()); }
  template <typename T>
  TensorOptions dtype() const {
    return dtype(CppTypeToScalarType<T>::value);
  }
  TensorOptions device(std::optional<Device> value) const { return with(&TensorOptions::device_, value); }
  TensorOptions device(DeviceType type, DeviceIndex index) const { return device(Device(type, index)); }
  TensorOptions device_index(DeviceIndex index) const { return device(kCUDA, index); }
  TensorOptions layout(std::optional<Layout> value) const { return with(&TensorOptions::layout_, value); }
  TensorOptions requires_grad(std::optional<bool> value) const { return with(&TensorOptions::requires_grad_, value); }
  TensorOptions pinned_memory(std::optional<bool> value) const { return with(&TensorOptions::pinned_memory_, value); }
  TensorOptions memory_format(std::optional<MemoryFormat> value) const {
    return with(&TensorOptions::memory_format_, value);
  }

  TypeMeta dtype() const { return dtype_ ? scalarTypeToTypeMeta(*dtype_) : get_default_dtype(); }
  Device device() const { return device_.value_or(kCPU); }
  DeviceIndex device_index() const { return device().index(); }
  Layout layout() const { return layout_.value_or(kStrided); }
  bool requires_grad() const { return requires_grad_.value_or(false); }
  bool pinned_memory() const { return pinned_memory_.value_or(false); }
  bool is_sparse() const { return layout() == kSparse; }
  bool has_dtype() const { return dtype_.has_value(); }
  bool has_device() const { return device_.has_value(); }
  bool has_layout() const { return layout_.has_value(); }
  std::optional<Device> device_opt() const { return device_; }
  std::optional<Layout> layout_opt() const { return layout_; }
  std::optional<MemoryFormat> memory_format_opt() const { return memory_format_; }
  bool type_equal(const TensorOptions& other) const {
    return dtype() == other.dtype() && device().type() == other.device().type() && layout() == other.layout();
  }

  friend std::ostream& operator<<(std::ostream& stream, const TensorOptions& options) {
    return stream << "TensorOptions(dtype=" << options.dtype() << ", device=" << options.device()
                  << ", layout=" << options.layout() << ")";
  }

 private:
  friend struct bridge::Bridged<TensorOptions>;

  template <typename T>
  TensorOptions with(std::optional<T> TensorOptions::*field, std::optional<T> value) const {
    TensorOptions result = *this;
    result.*field = value;
    return result;
  }

  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  std::optional<Layout> layout_;
  std::optional<bool> requires_grad_, pinned_memory_;
  std::optional<MemoryFormat> memory_format_;
};

template <>
struct bridge::Bridged<TensorOptions> {
  static Object to(const TensorOptions& given) {
    return tuple_of(
        {given.dtype_, given.device_, given.layout_, given.requires_grad_, given.pinned_memory_, given.memory_format_});
  }
};

inline TensorOptions dtype(ScalarType value) { return value; }
inline TensorOptions dtype(TypeMeta value) { return value; }
template <typename T>
TensorOptions dtype() {
  return CppTypeToScalarType<T>::value;
}
inline TensorOptions device(Device value) { return value; }
inline TensorOptions device_index(DeviceIndex index) { return {kCUDA, index}; }
inline TensorOptions layout(Layout value) { return value; }
inline TensorOptions memory_format(MemoryFormat value) { return value; }
inline TensorOptions requires_grad(bool value = true) { return TensorOptions().requires_grad(value); }

// What the dated `Tensor::type` gives.
class DeprecatedTypeProperties {
 public:
  explicit DeprecatedTypeProperties(const TensorOptions& options) : options_(options.device(options.device().type())) {}
  ScalarType scalarType() const { return options_.dtype().toScalarType(); }
  TypeMeta typeMeta() const { return options_.dtype(); }
  DeviceType device_type() const { return options_.device().type(); }
  bool is_cuda() const { return device_type() == kCUDA; }
  bool is_sparse() const { return options_.is_sparse(); }
  std::string toString() const {
    return str(is_sparse() ? "Sparse" : "", is_cuda() ? "CUDA" : "CPU", scalarType(), "Type");
  }
  DeprecatedTypeProperties toScalarType(ScalarType type) const {
    return DeprecatedTypeProperties(options_.dtype(type));
  }
  TensorOptions options() const { return options_; }
  operator TensorOptions() const { return options_; }
  bool operator==(const DeprecatedTypeProperties& other) const { return options_.type_equal(other.options_); }
  bool operator!=(const DeprecatedTypeProperties& other) const { return !(*this == other); }
  friend std::ostream& operator<<(std::ostream& stream, const DeprecatedTypeProperties& type) {
    return stream << type.toString();
  }

 private:
  TensorOptions options_;
};

inline DeprecatedTypeProperties CPU(ScalarType type) { return DeprecatedTypeProperties(dtype(type).device(kCPU)); }
inline DeprecatedTypeProperties CUDA(ScalarType type) { return DeprecatedTypeProperties(dtype(type).device(kCUDA)); }

namespace Reduction {
enum Reduction { None, Mean, Sum };
}

// A torch.Generator from Python.
class Generator {
 public:
  Generator() = default;
  explicit Generator(bridge::SharedObject object) : object_(std::move(object)) {}
  bool defined() const { return object_ != nullptr; }
  void set_current_seed(uint64_t seed) { bridge::ask("call_method", {object_, "manual_seed", seed}); }

 private:
  friend struct bridge::Bridged<Generator>;
  bridge::SharedObject object_;
};

template <>
struct bridge::Bridged<Generator> {
  static Object to(const Generator& generator) { return to_python(generator.object_); }
  static Generator from(PyObject* object) { return Generator(share(invoke("generator", {object}))); }
};

}  // namespace paddlify
