#include "random/engine.hpp"

#include <cmath>
#include <cstring>
#include <numbers>

namespace paddlify::random {
namespace {

// The layout of torch's state tensor. Padding is spelled out so that saved bytes are all defined.
struct SavedState {
  std::uint64_t seed;
  std::int32_t draws_until_twist;  // 1 means that the next draw twists first
  std::int32_t is_seeded;
  std::uint64_t position;
  std::array<std::uint64_t, Engine::kWords> words;
  double unused_before;
  double spare_normal;
  double unused_after;
  std::int32_t has_spare_normal;
  std::array<std::int32_t, 3> unused_tail;
};
static_assert(sizeof(SavedState) == kSavedStateBytes);

std::uint32_t mix(std::uint32_t current, std::uint32_t following, std::uint32_t distant) {
  const std::uint32_t joined = (current & 0x80000000U) | (following & 0x7FFFFFFFU);
  return distant ^ (joined >> 1U) ^ ((0U - (following & 1U)) & 0x9908B0DFU);
}

}  // namespace

Engine::Engine(std::uint64_t seed) : seed_(seed) {
  words_[0] = static_cast<std::uint32_t>(seed);
  for (std::uint32_t i = 1; i < kWords; ++i) {
    words_[i] = (1812433253U * (words_[i - 1] ^ (words_[i - 1] >> 30U))) + i;
  }
}

void Engine::twist() {
  // Split where the indices wrap, so that both loops vectorise.
  constexpr std::size_t kShift = 397;
  for (std::size_t i = 0; i < kWords - kShift; ++i) {
    words_[i] = mix(words_[i], words_[i + 1], words_[i + kShift]);
  }
  for (std::size_t i = kWords - kShift; i < kWords - 1; ++i) {
    words_[i] = mix(words_[i], words_[i + 1], words_[i + kShift - kWords]);
  }
  words_[kWords - 1] = mix(words_[kWords - 1], words_[0], words_[kShift - 1]);
  position_ = 0;
  has_twisted_ = true;
}

double Engine::normal() {
  if (has_spare_normal_) {
    has_spare_normal_ = false;
    return spare_normal_;
  }
  const double angle = 2 * std::numbers::pi * unit<double>();
  const double radius = std::sqrt(-2 * std::log1p(-unit<double>()));
  spare_normal_ = radius * std::sin(angle);
  has_spare_normal_ = true;
  return radius * std::cos(angle);
}

void Engine::save(std::span<std::byte, kSavedStateBytes> bytes) const {
  SavedState saved{};
  saved.seed = seed_;
  saved.draws_until_twist = static_cast<std::int32_t>(kWords + 1 - position_);
  saved.is_seeded = 1;
  saved.position = has_twisted_ ? position_ : 0;
  for (std::size_t i = 0; i < kWords; ++i) {
    saved.words[i] = words_[i];
  }
  saved.spare_normal = has_spare_normal_ ? spare_normal_ : 0;
  saved.has_spare_normal = has_spare_normal_ ? 1 : 0;
  std::memcpy(bytes.data(), &saved, sizeof saved);
}

bool Engine::load(std::span<const std::byte, kSavedStateBytes> bytes) {
  SavedState saved{};
  std::memcpy(&saved, bytes.data(), sizeof saved);
  const auto remaining = static_cast<std::size_t>(saved.draws_until_twist);
  if (saved.is_seeded == 0 || remaining < 1 || remaining > kWords || saved.position > kWords) {
    return false;
  }
  seed_ = saved.seed;
  position_ = kWords + 1 - remaining;
  has_twisted_ = saved.position != 0;
  for (std::size_t i = 0; i < kWords; ++i) {
    words_[i] = static_cast<std::uint32_t>(saved.words[i]);
  }
  spare_normal_ = saved.spare_normal;
  has_spare_normal_ = saved.has_spare_normal != 0;
  return true;
}

}  // namespace paddlify::random
