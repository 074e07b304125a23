// Stands in for kernels/common/launch.cuh, so that the logic of the .cu files is tested without a GPU.
#pragma once

#include "common/device.hpp"

#define PADDLIFY_DEVICE

namespace paddlify::kernels::device {

// Odd items backwards, then even ones forwards, so that code that relies on an order fails.
template <class Body>
void for_each(const Call&, int64_t count, Body body) {
  for (int64_t item = count / 2 * 2 - 1; item > 0; item -= 2) body(item);
  for (int64_t item = 0; item < count; item += 2) body(item);
}

template <class T>
void atomic_add(T* total, T value) {
  *total += value;
}

}  // namespace paddlify::kernels::device
