// Where a tensor lives, and how its elements are arranged. The numbers are torch's.
#pragma once

#include "paddlify/core/errors.h"

namespace paddlify {

enum class DeviceType : int8_t { CPU = 0, CUDA = 1, HIP = 6, Meta = 14, XPU = 12, MPS = 13, PrivateUse1 = 20 };
inline constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA, kHIP = DeviceType::HIP;
inline constexpr DeviceType kMeta = DeviceType::Meta, kXPU = DeviceType::XPU, kMPS = DeviceType::MPS;
inline constexpr DeviceType kPrivateUse1 = DeviceType::PrivateUse1;
using DeviceIndex = int8_t;

namespace detail {
inline constexpr std::array<std::pair<DeviceType, std::string_view>, 7> kDeviceNames{{{kCPU, "cpu"},
                                                                                      {kCUDA, "cuda"},
                                                                                      {kHIP, "hip"},
                                                                                      {kMeta, "meta"},
                                                                                      {kXPU, "xpu"},
                                                                                      {kMPS, "mps"},
                                                                                      {kPrivateUse1, "privateuseone"}}};
}

inline std::ostream& operator<<(std::ostream& stream, DeviceType type) {
  for (const auto& [known, name] : detail::kDeviceNames) {
    if (known == type) stream << name;
  }
  return stream;
}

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
