// Bounds on one Python source, far above real code. They keep the time and memory that a file can take finite.
#pragma once

#include <cstddef>

namespace paddlify::limit {

inline constexpr size_t kSourceBytes = size_t{32} << 20U;
// In the skeleton, where a name or a string counts for little.
inline constexpr size_t kCodeBytes = 2'000'000;
inline constexpr size_t kTreeDepth = 100'000;
// CPython's own, which also bound the recursion through nested f-strings.
inline constexpr size_t kBrackets = 200;
inline constexpr size_t kIndents = 100;

}  // namespace paddlify::limit
