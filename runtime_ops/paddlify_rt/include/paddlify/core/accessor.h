// Typed indexing of a tensor's memory. A packed accessor holds its own sizes, so a kernel can take it by value.
#pragma once

#include "paddlify/core/array_ref.h"

namespace paddlify {

template <typename T>
struct DefaultPtrTraits {
  using PtrType = T*;
};
template <typename T>
struct RestrictPtrTraits {
  using PtrType = T* __restrict__;
};

template <typename T, size_t Rank, template <typename> class PtrTraits = DefaultPtrTraits, typename Index = int64_t>
class TensorAccessor {
 public:
  using PtrType = typename PtrTraits<T>::PtrType;

  C10_HOST_DEVICE TensorAccessor(PtrType data, const Index* sizes, const Index* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  ArrayRef<Index> sizes() const { return ArrayRef<Index>(sizes_, Rank); }
  ArrayRef<Index> strides() const { return ArrayRef<Index>(strides_, Rank); }
  C10_HOST_DEVICE Index size(Index axis) const { return sizes_[axis]; }
  C10_HOST_DEVICE Index stride(Index axis) const { return strides_[axis]; }
  C10_HOST_DEVICE T* data() const { return data_; }

  C10_HOST_DEVICE std::conditional_t<Rank == 1, T&, TensorAccessor<T, Rank - 1, PtrTraits, Index>> operator[](
      Index at) const {
    if constexpr (Rank == 1) {
      return data_[strides_[0] * at];
    } else {
      return {data_ + strides_[0] * at, sizes_ + 1, strides_ + 1};
    }
  }

 private:
  PtrType data_;
  const Index* sizes_;
  const Index* strides_;
};

template <typename T, size_t Rank, template <typename> class PtrTraits = DefaultPtrTraits, typename Index = int64_t>
class GenericPackedTensorAccessor {
 public:
  using PtrType = typename PtrTraits<T>::PtrType;

  template <typename Given>
  GenericPackedTensorAccessor(PtrType data, const Given* sizes, const Given* strides) : data_(data) {
    for (size_t axis = 0; axis < Rank; ++axis) {
      sizes_[axis] = static_cast<Index>(sizes[axis]);
      strides_[axis] = static_cast<Index>(strides[axis]);
    }
  }

  C10_HOST_DEVICE Index size(Index axis) const { return sizes_[axis]; }
  C10_HOST_DEVICE Index stride(Index axis) const { return strides_[axis]; }
  C10_HOST_DEVICE T* data() const { return data_; }
  C10_HOST_DEVICE decltype(auto) operator[](Index at) const {
    return TensorAccessor<T, Rank, PtrTraits, Index>(data_, sizes_, strides_)[at];
  }

  GenericPackedTensorAccessor transpose(Index first, Index second) const {
    TORCH_CHECK_INDEX(std::min(first, second) >= 0 && static_cast<size_t>(std::max(first, second)) < Rank);
    GenericPackedTensorAccessor result = *this;
    std::swap(result.sizes_[first], result.sizes_[second]);
    std::swap(result.strides_[first], result.strides_[second]);
    return result;
  }

 private:
  PtrType data_;
  Index sizes_[Rank];
  Index strides_[Rank];
};

template <typename T, size_t Rank, template <typename> class PtrTraits = DefaultPtrTraits, typename Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, Rank, PtrTraits, Index>;
template <typename T, size_t Rank, template <typename> class PtrTraits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, Rank, PtrTraits, int32_t>;
template <typename T, size_t Rank, template <typename> class PtrTraits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, Rank, PtrTraits, int64_t>;

}  // namespace paddlify
