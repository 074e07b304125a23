#pragma once

#include <functional>

namespace paddlify {

unsigned usable_cores();

// Calls `work` for 0 to count - 1 on up to `jobs` threads. A failure stops it, and that of the lowest index is
// rethrown.
void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work);

}  // namespace paddlify
