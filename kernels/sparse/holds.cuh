// Checks on the GPU whose answer the host waits for.
#pragma once

#include "common/launch.cuh"

namespace paddlify::kernels::sparse {

template <class Condition>
bool holds_for_all(const Call& call, int64_t count, Condition condition) {
  const device::Scratch<int> memory(call, 1);
  int* broken = memory.data();
  device::fill_with_zeros(call, broken, sizeof(int));
  device::for_each(call, count, [=] PADDLIFY_DEVICE(int64_t item) {
    if (!condition(item)) *broken = 1;
  });
  return device::read(call, broken) == 0;
}

}  // namespace paddlify::kernels::sparse
