// The CPU's arithmetic on features, which features_simd.cpp defines for each instruction set.
#pragma once

#include "common/processor.hpp"
#include "sparse_conv/sparse_conv.hpp"

namespace paddlify::kernels::sparse_conv {

// The links of a range of targets, sorted by offset.
template <class T>
struct Block {
  const T* features;
  const T* packed_weight;  // [offset][channel read][channel written], the last padded to `padded`.
  T* output;
  WeightLayout layout;
  int64_t padded;
  const int64_t* ends;  // Of each offset's entries.
  const int32_t* sources;
  const int32_t* targets;
};

// A run of one offset's pairs. `padded` is `read` rounded up to whole vectors.
template <class T>
struct Run {
  const T* features;
  const T* gradient;
  int64_t read, written, padded;
  const int32_t* sources;
  const int32_t* targets;
  int64_t count;
  T* scratch;  // [kPairsAtOnce][padded + written]
  T* sums;     // [written][padded]
};

constexpr int64_t kPairsAtOnce = 64;

enum class Pooling { kSum, kMax, kMaxBackward };

template <class T>
struct Pool {
  Pooling kind;
  Links links;
  int64_t channels;
  T first;
  const T* read;
  const T* maxima;    // Backward only: beside `read`.
  const T* features;  // Backward only: beside `output`.
  T* output;
};

template <Isa, class T>
struct Arithmetic {
  // Both add to what is there.
  static void convolve(const Block<T>& block);
  static void sum_outer_products(const Run<T>& run);

  static void pool(const Pool<T>& pool, int64_t begin, int64_t end);
};

}  // namespace paddlify::kernels::sparse_conv
