// Settings of the whole program, and the guards that change one for a while.
#pragma once

#include "paddlify/tensor/tensor_class.h"

namespace paddlify {

struct GradMode {
  static bool is_enabled() { return bridge::call<bool>("is_grad_enabled()", {}); }
  static void set_enabled(bool enabled) { bridge::call<void>("set_grad_enabled(mode)", {enabled}); }
};
struct AutoGradMode : bridge::Scope {
  explicit AutoGradMode(bool enabled) : Scope("set_grad_enabled", {enabled}) {}
};
struct NoGradGuard : AutoGradMode {
  NoGradGuard() : AutoGradMode(false) {}
};
struct InferenceMode : bridge::Scope {
  explicit InferenceMode(bool enabled = true) : Scope("inference_mode", {enabled}) {}
  static bool is_enabled() { return bridge::call<bool>("is_inference_mode_enabled()", {}); }
};

inline std::optional<Device> device_of(const Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor.device()) : std::nullopt;
}
inline std::optional<Device> device_of(const std::optional<Tensor>& tensor) {
  return tensor ? device_of(*tensor) : std::nullopt;
}
inline std::optional<Device> device_of(TensorList tensors) {
  return tensors.empty() ? std::nullopt : device_of(tensors[0]);
}

class OptionalDeviceGuard {
 public:
  OptionalDeviceGuard() = default;
  explicit OptionalDeviceGuard(std::optional<Device> device) {
    if (device) reset_device(*device);
  }
  void reset_device(Device device) {
    scope_.reset();
    if (device.is_cuda() && device.has_index()) scope_.emplace("on_gpu", bridge::Arguments{device.index()});
  }

 private:
  std::optional<bridge::Scope> scope_;
};
struct DeviceGuard : OptionalDeviceGuard {
  explicit DeviceGuard(Device device) : OptionalDeviceGuard(device) {}
};

namespace cuda {
inline DeviceIndex device_count() { return bridge::call<DeviceIndex>("cuda.device_count()", {}); }
inline bool is_available() { return device_count() > 0; }
inline void synchronize(int64_t index = -1) { bridge::call<void>("cuda.synchronize(device=-1)", {index}); }
}  // namespace cuda
inline bool hasCUDA() { return cuda::is_available(); }

struct Context {
  bool deterministicAlgorithms() const { return bridge::call<bool>("are_deterministic_algorithms_enabled()", {}); }
  void alertNotDeterministic(std::string_view caller) const { bridge::ask("alert_not_deterministic", {caller}); }
};
inline Context globalContext() { return {}; }

namespace autocast {

inline bool is_autocast_enabled(DeviceType type) {
  return bridge::call<bool>("is_autocast_enabled(device_type)", {str(type)});
}
inline ScalarType get_autocast_dtype(DeviceType type) {
  return bridge::call<ScalarType>("get_autocast_dtype(device_type)", {str(type)});
}

// Casts the tensors that autocast would, and passes anything else through.
template <typename T>
T cached_cast(ScalarType to, T value, DeviceType type = kCUDA) {
  if constexpr (std::is_same_v<T, Tensor>) {
    const bool eligible = value.is_floating_point() && value.scalar_type() != kDouble && value.device().type() == type;
    return eligible ? value.to(to) : value;
  } else if constexpr (std::is_same_v<T, std::optional<Tensor>>) {
    return value ? T(cached_cast(to, *value, type)) : value;
  } else {
    return value;
  }
}

}  // namespace autocast
}  // namespace paddlify
