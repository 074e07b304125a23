// Each result is summed by one thread, so there are no atomics and every run gives the same numbers.
#include "common/launch.cuh"
#include "sparse_conv/sparse_conv.hpp"

namespace paddlify::kernels::sparse_conv {
namespace {

// The results of one thread, which share each value that it reads.
constexpr int64_t kTile = 4;

constexpr int64_t pieces(int64_t count, int64_t size) { return (count + size - 1) / size; }

// Aligned for the widest load, which is 16 bytes.
template <class T>
struct alignas(sizeof(T) == 2 ? 8 : 16) Tile {
  T cells[kTile];
};

template <class T>
void convolve_as(const Call& call, const T* features, const T* weight, const WeightLayout layout, const T* bias,
                 const Links links, T* output) {
  // Packed so that neighbouring threads read neighbouring memory.
  const int64_t tiles = pieces(layout.written, kTile), packed_tiles = layout.offsets * layout.read * tiles;
  const device::Scratch<Tile<T>> memory(call, packed_tiles);
  Tile<T>* const packed = memory.data();
  device::for_each(call, packed_tiles, [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t row = item / tiles, first = item % tiles * kTile;
    for (int64_t at = 0; at < kTile; ++at) {
      packed[item].cells[at] =
          first + at < layout.written ? weight[layout.at(row / layout.read, row % layout.read, first + at)] : T{};
    }
  });
  device::for_each(call, links.rows * tiles, [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t row = item / tiles, tile = item % tiles;
    Wide<T> sums[kTile] = {};
    for (int64_t link = links.starts[row]; link < links.starts[row + 1]; ++link) {
      const T* source = features + links.links[link].source * layout.read;
      const Tile<T>* column = packed + links.links[link].offset * layout.read * tiles + tile;
      for (int64_t from = 0; from < layout.read; ++from) {
        const Tile<T> factors = column[from * tiles];
        const Wide<T> value = widen(source[from]);
        for (int64_t at = 0; at < kTile; ++at) sums[at] += value * widen(factors.cells[at]);
      }
    }
    for (int64_t at = 0; at < kTile; ++at) {
      const int64_t to = tile * kTile + at;
      if (to >= layout.written) break;
      output[row * layout.written + to] = narrow<T>(bias == nullptr ? sums[at] : sums[at] + widen(bias[to]));
    }
  });
}

// An offset's pairs are cut into runs, enough to fill the device, and then the runs' sums are added.
template <class T>
void weight_gradient_as(const Call& call, const T* features, const T* gradient, const Pairs pairs,
                        const WeightLayout layout, T* result) {
  constexpr int64_t kThreadsWanted = 1 << 17, kShortestRun = 32, kMostRuns = 1024;
  const int64_t read = layout.read, written = layout.written, tiles = pieces(written, kTile), threads = tiles * read;
  if (threads == 0) return;
  const int64_t for_device = pieces(kThreadsWanted, threads),
                most_runs = for_device < kMostRuns ? for_device : kMostRuns;
  const device::Scratch<Tile<Wide<T>>> memory(call, most_runs * threads);
  Tile<Wide<T>>* const parts = memory.data();
  for (int64_t offset = 0; offset < pairs.offsets; ++offset) {
    const int64_t count = pairs.counts[offset], shared_out = pieces(count, most_runs);
    const int64_t length = shared_out > kShortestRun ? shared_out : kShortestRun, runs = pieces(count, length);
    const int32_t *sources = pairs.sources + offset * pairs.width, *targets = pairs.targets + offset * pairs.width;
    device::for_each(call, runs * threads, [=] PADDLIFY_DEVICE(int64_t item) {
      const int64_t begin = item / threads * length, first = item % threads / read * kTile, from = item % read;
      Tile<Wide<T>> sums{};
      for (int64_t pair = begin; pair < begin + length && pair < count; ++pair) {
        const Wide<T> value = widen(features[sources[pair] * read + from]);
        const T* arrived = gradient + targets[pair] * written + first;
        for (int64_t at = 0; at < kTile; ++at) {
          if (first + at < written) sums.cells[at] += value * widen(arrived[at]);
        }
      }
      parts[item] = sums;
    });
    device::for_each(call, written * read, [=] PADDLIFY_DEVICE(int64_t item) {
      const int64_t to = item / read, from = item % read;
      Wide<T> sum = 0;
      for (int64_t run = 0; run < runs; ++run) sum += parts[run * threads + to / kTile * read + from].cells[to % kTile];
      result[layout.at(offset, from, to)] = narrow<T>(sum);
    });
  }
}

// Sums the linked rows of `read`. With `maxima`, only those cells where it equals `features`.
template <class T>
void sum_linked(const Call& call, const T* read, const T* maxima, const T* features, const Links links,
                int64_t channels, T* output) {
  device::for_each(call, links.rows * channels, [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t row = item / channels, channel = item % channels;
    Wide<T> sum = 0;
    for (int64_t at = links.starts[row]; at < links.starts[row + 1]; ++at) {
      const int64_t other = links.links[at].source * channels + channel;
      if (maxima == nullptr || widen(maxima[other]) == widen(features[item])) sum += widen(read[other]);
    }
    output[item] = narrow<T>(sum);
  });
}

template <class T>
void largest_linked(const Call& call, const T* features, const Links links, int64_t channels, Wide<T> lowest,
                    T* output) {
  device::for_each(call, links.rows * channels, [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t row = item / channels, channel = item % channels;
    Wide<T> largest = lowest;
    for (int64_t at = links.starts[row]; at < links.starts[row + 1]; ++at) {
      const Wide<T> value = widen(features[links.links[at].source * channels + channel]);
      if (value > largest) largest = value;
    }
    output[item] = narrow<T>(largest);
  });
}

}  // namespace

void convolve(const Call& call, const Tensor& features, const Tensor& weight, const WeightLayout& layout,
              const Tensor& bias, const Links& links, const Tensor& output) {
  with_real_or_half(features, [&]<class T>(T) {
    convolve_as(call, features.data<T>(), weight.data<T>(), layout, bias.data<T>(), links, output.data<T>());
  });
}

void weight_gradient(const Call& call, const Tensor& features, const Tensor& output_gradient, const Pairs& pairs,
                     const Tensor& result) {
  const WeightLayout layout{pairs.offsets, features.size(1), output_gradient.size(1), false};
  with_real_or_half(features, [&]<class T>(T) {
    weight_gradient_as(call, features.data<T>(), output_gradient.data<T>(), pairs, layout, result.data<T>());
  });
}

void sum_pool(const Call& call, const Tensor& features, const Links& links, const Tensor& output) {
  with_real_or_half(features, [&]<class T>(T) {
    sum_linked<T>(call, features.data<T>(), nullptr, nullptr, links, features.size(1), output.data<T>());
  });
}

void max_pool(const Call& call, const Tensor& features, const Links& links, double lowest, const Tensor& output) {
  with_real_or_half(features, [&]<class T>(T) {
    largest_linked(call, features.data<T>(), links, features.size(1), static_cast<Wide<T>>(lowest), output.data<T>());
  });
}

void max_pool_backward(const Call& call, const Tensor& output_gradient, const Tensor& output, const Tensor& features,
                       const Links& links, const Tensor& result) {
  with_real_or_half(features, [&]<class T>(T) {
    sum_linked<T>(call, output_gradient.data<T>(), output.data<T>(), features.data<T>(), links, features.size(1),
                  result.data<T>());
  });
}

}  // namespace paddlify::kernels::sparse_conv
