// A tensor's address, sizes and strides, in a form that a kernel takes by value.
#pragma once

#include "paddlify/tensor/tensor_class.h"

namespace paddlify::cuda::detail {

inline constexpr int MAX_TENSORINFO_DIMS = 25;

template <typename T, typename Index>
struct TensorInfo {
  C10_HOST_DEVICE bool isContiguous() const { return dims == 1 && strides[0] == 1; }

  T* data = nullptr;
  Index sizes[MAX_TENSORINFO_DIMS];
  Index strides[MAX_TENSORINFO_DIMS];
  int dims = 0;
};

template <typename T, typename Index>
TensorInfo<T, Index> getTensorInfo(const Tensor& tensor) {
  TORCH_CHECK(tensor.dim() < MAX_TENSORINFO_DIMS, "the tensor has too many dimensions for a TensorInfo");
  TensorInfo<T, Index> info{tensor.data_ptr<T>(), {}, {}, static_cast<int>(tensor.dim())};
  std::copy(tensor.sizes().begin(), tensor.sizes().end(), info.sizes);
  std::copy(tensor.strides().begin(), tensor.strides().end(), info.strides);
  return info;
}

// Where the element with a given number lies. `Dims` is -1 if it is known only at run time.
template <typename T, typename Index, int Dims>
struct IndexToOffset {
  C10_HOST_DEVICE static Index get(Index number, const TensorInfo<T, Index>& info) {
    Index offset = 0;
    for (int axis = (Dims < 0 ? info.dims : Dims) - 1; axis > 0; --axis) {
      offset += number % info.sizes[axis] * info.strides[axis];
      number /= info.sizes[axis];
    }
    return offset + number * info.strides[0];
  }
};

inline bool canUse32BitIndexMath(const Tensor& tensor, int64_t limit = std::numeric_limits<int32_t>::max()) {
  int64_t last = 0;
  for (const int64_t axis : irange(tensor.dim())) last += (tensor.size(axis) - 1) * tensor.stride(axis);
  return tensor.numel() < limit && last < limit;
}

}  // namespace paddlify::cuda::detail
