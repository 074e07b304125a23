// The Mersenne Twister (MT19937) and the elementary draws that torch's CPU generator derives from it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace paddlify::random {

inline constexpr std::size_t kSavedStateBytes = 5056;

// Trivially copyable and free of pointers: callers own the memory, and a forked process keeps a valid copy.
class Engine {
 public:
  explicit Engine(std::uint64_t seed);

  [[nodiscard]] std::uint64_t seed() const { return seed_; }

  std::uint32_t next32() {
    if (position_ == kWords) {
      twist();
    }
    std::uint32_t bits = words_[position_++];
    bits ^= bits >> 11U;
    bits ^= (bits << 7U) & 0x9D2C5680U;
    bits ^= (bits << 15U) & 0xEFC60000U;
    return bits ^ (bits >> 18U);
  }

  std::uint64_t next64() {
    const std::uint64_t high = next32();
    return (high << 32U) | next32();
  }

  // Uniform on [0, 1), from as many low bits as the type's significand holds.
  template <typename Real>
  Real unit() {
    if constexpr (sizeof(Real) == sizeof(float)) {
      return static_cast<float>(next32() & 0xFFFFFFU) * 0x1p-24F;
    } else {
      return static_cast<double>(next64() & 0x1FFFFFFFFFFFFFULL) * 0x1p-53;
    }
  }

  // One standard normal. Box-Muller gives two, so every other call draws nothing.
  double normal();

  // The bytes of torch.get_rng_state(). A failed load leaves the engine as it was.
  void save(std::span<std::byte, kSavedStateBytes> bytes) const;
  [[nodiscard]] bool load(std::span<const std::byte, kSavedStateBytes> bytes);

  static constexpr std::size_t kWords = 624;

 private:
  void twist();

  std::array<std::uint32_t, kWords> words_{};
  std::size_t position_ = kWords;
  std::uint64_t seed_;
  double spare_normal_ = 0;
  bool has_spare_normal_ = false;
  bool has_twisted_ = false;
};

}  // namespace paddlify::random
