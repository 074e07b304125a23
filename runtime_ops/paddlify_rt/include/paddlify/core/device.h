// Where a tensor lives, and how its elements are arranged. The numbers are torch's.
#pragma once

#include "paddlify/core/errors.h"

namespace paddlify {

// Tensors are only ever on the first two. Code that serves other devices too names them.
#define PADDLIFY_FOR_EACH_DEVICE_TYPE(each)                                                              \
  each(CPU, "cpu", 0) each(CUDA, "cuda", 1) each(HIP, "hip", 6) each(XLA, "xla", 9) each(XPU, "xpu", 12) \
      each(MPS, "mps", 13) each(Meta, "meta", 14) each(HPU, "hpu", 15) each(PrivateUse1, "privateuseone", 20)

#define PADDLIFY_EACH(Name, text, number) Name = (number),
enum class DeviceType : int8_t { PADDLIFY_FOR_EACH_DEVICE_TYPE(PADDLIFY_EACH) COMPILE_TIME_MAX_DEVICE_TYPES };
#undef PADDLIFY_EACH
#define PADDLIFY_EACH(Name, text, number) inline constexpr DeviceType k##Name = DeviceType::Name;
PADDLIFY_FOR_EACH_DEVICE_TYPE(PADDLIFY_EACH)
#undef PADDLIFY_EACH
inline constexpr int COMPILE_TIME_MAX_DEVICE_TYPES = static_cast<int>(DeviceType::COMPILE_TIME_MAX_DEVICE_TYPES);
using DeviceIndex = int8_t;

namespace detail {
#define PADDLIFY_EACH(Name, text, number) std::pair(k##Name, std::string_view(text)),
inline constexpr std::array kDeviceNames{PADDLIFY_FOR_EACH_DEVICE_TYPE(PADDLIFY_EACH)};
#undef PADDLIFY_EACH
}  // namespace detail

inline std::string DeviceTypeName(DeviceType type, bool lower_case = false) {
  std::string text;
  for (const auto& [known, name] : detail::kDeviceNames) {
    if (known == type) text = name;
  }
  for (char& letter : text) letter = lower_case ? letter : static_cast<char>(std::toupper(letter));
  return text;
}
inline std::ostream& operator<<(std::ostream& stream, DeviceType type) { return stream << DeviceTypeName(type, true); }

class Device {
 public:
  using Type = DeviceType;

  Device(DeviceType type, DeviceIndex index = -1) : type_(type), index_(index) {}
  Device(const std::string& text) {
    const std::string name = text.substr(0, text.find(':'));
    const std::string digits = text.substr(std::min(text.size(), name.size() + 1));
    const auto found = std::find_if(detail::kDeviceNames.begin(), detail::kDeviceNames.end(),
                                    [&](const auto& known) { return known.second == name; });
    const bool is_index =
        !digits.empty() && digits.size() < 3 && digits.find_first_not_of("0123456789") == std::string::npos;
    TORCH_CHECK(found != detail::kDeviceNames.end() && (name == text || is_index), "Invalid device string: '", text,
                "'");
    type_ = found->first;
    if (is_index) index_ = static_cast<DeviceIndex>(std::stoi(digits));
  }

  DeviceType type() const { return type_; }
  DeviceIndex index() const { return index_; }
  void set_index(DeviceIndex index) { index_ = index; }
  bool has_index() const { return index_ >= 0; }
  bool is_cpu() const { return type_ == kCPU; }
  bool is_cuda() const { return type_ == kCUDA; }
  bool is_hip() const { return type_ == kHIP; }
  bool is_meta() const { return type_ == kMeta; }
  bool is_mps() const { return type_ == kMPS; }
  bool is_xpu() const { return type_ == kXPU; }
  std::string str() const { return has_index() ? paddlify::str(type_, ":", +index_) : paddlify::str(type_); }

  bool operator==(const Device& other) const { return type_ == other.type_ && index_ == other.index_; }
  bool operator!=(const Device& other) const { return !(*this == other); }
  friend std::ostream& operator<<(std::ostream& stream, const Device& device) { return stream << device.str(); }

 private:
  DeviceType type_ = kCPU;
  DeviceIndex index_ = -1;
};

enum class Layout : int8_t { Strided, Sparse, SparseCsr, Mkldnn, SparseCsc, SparseBsr, SparseBsc };
inline constexpr Layout kStrided = Layout::Strided, kSparse = Layout::Sparse, kSparseCsr = Layout::SparseCsr;
inline constexpr Layout kSparseCsc = Layout::SparseCsc, kSparseBsr = Layout::SparseBsr, kSparseBsc = Layout::SparseBsc;

inline std::ostream& operator<<(std::ostream& stream, Layout layout) {
  constexpr std::array names{"Strided", "Sparse", "SparseCsr", "Mkldnn", "SparseCsc", "SparseBsr", "SparseBsc"};
  return stream << names.at(static_cast<size_t>(layout));
}

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };
#define LEGACY_CONTIGUOUS_MEMORY_FORMAT ::paddlify::MemoryFormat::Contiguous

inline std::ostream& operator<<(std::ostream& stream, MemoryFormat format) {
  constexpr std::array names{"Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d"};
  return stream << names.at(static_cast<size_t>(format));
}

}  // namespace paddlify
