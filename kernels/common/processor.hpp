// Threads, and the choice of instruction set.
#pragma once

#include <type_traits>

#include "common/call.hpp"

namespace paddlify::kernels {

// Each *_simd.cpp file is compiled once for each. The value is the width of a vector in bytes.
enum class Isa { kBaseline = 16, kAvx2 = 32, kAvx512 = 64 };

Isa chosen_isa(const Call& call);

// Calls `body` with the instruction set as a constant: `with_isa(call, [&](auto isa) { forward<isa()>(...); });`
template <class Body>
void with_isa([[maybe_unused]] const Call& call, const Body& body) {
#ifdef __x86_64__
  const Isa isa = chosen_isa(call);
  if (isa == Isa::kAvx512) return body(std::integral_constant<Isa, Isa::kAvx512>{});
  if (isa == Isa::kAvx2) return body(std::integral_constant<Isa, Isa::kAvx2>{});
#endif
  body(std::integral_constant<Isa, Isa::kBaseline>{});
}

void parallel_erased(const Call& call, int64_t count, int64_t grain, void (*body)(const void*, int64_t, int64_t),
                     const void* closure);

// Calls `body(begin, end)` on ranges that cover [0, count), each but the last at least `grain` long.
// The ranges depend on the number of threads, and results must not.
template <class Body>
void parallel_for(const Call& call, int64_t count, int64_t grain, const Body& body) {
  parallel_erased(
      call, count, grain,
      [](const void* closure, int64_t begin, int64_t end) { (*static_cast<const Body*>(closure))(begin, end); }, &body);
}

// The grain at which a range is worth a thread, for items of `cost` elementary steps each.
constexpr int64_t grain_for(int64_t cost) { return 1 + 32768 / (cost + 1); }

}  // namespace paddlify::kernels
