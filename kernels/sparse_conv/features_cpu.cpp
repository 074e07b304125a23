// Lays out the work on features, and shares it among the threads.
#include <algorithm>
#include <utility>
#include <vector>

#include "sparse_conv/features.hpp"

namespace paddlify::kernels::sparse_conv {
namespace {

constexpr std::size_t kCacheLine = 64;

constexpr int64_t pieces(int64_t count, int64_t size) { return (count + size - 1) / size; }

template <class T>
int64_t whole_vectors(const Call& call, int64_t count) {
  const int64_t lanes = static_cast<int64_t>(chosen_isa(call)) / int64_t{sizeof(T)};
  return pieces(count, lanes) * lanes;
}

// Zeros that start on a cache line.
template <class T>
class Zeros {
 public:
  explicit Zeros(int64_t count) : memory_(static_cast<std::size_t>(count) + kCacheLine / sizeof(T)) {}
  T* data() { return memory_.data() + -reinterpret_cast<std::uintptr_t>(memory_.data()) % kCacheLine / sizeof(T); }

 private:
  std::vector<T> memory_;
};

// The links of some targets, sorted by offset so that each offset's weight is fetched once for all of them.
struct SortedLinks {
  std::vector<int64_t> ends;
  std::vector<int32_t> sources, targets;

  void assign(const Links& links, int64_t offsets, int64_t begin, int64_t end) {
    ends.assign(static_cast<std::size_t>(offsets), 0);
    sources.resize(static_cast<std::size_t>(links.starts[end] - links.starts[begin]));
    targets.resize(sources.size());
    int64_t* const cursors = ends.data();
    for (int64_t at = links.starts[begin], stop = links.starts[end]; at < stop; ++at) ++cursors[links.links[at].offset];
    for (int64_t offset = 0, start = 0; offset < offsets; ++offset) start += std::exchange(cursors[offset], start);
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t at = links.starts[row], stop = links.starts[row + 1]; at < stop; ++at) {
        const auto place = static_cast<std::size_t>(cursors[links.links[at].offset]++);
        sources[place] = links.links[at].source;
        targets[place] = static_cast<int32_t>(row);
      }
    }
  }
};

template <class T>
void pack_weight(const Call& call, const T* weight, const WeightLayout layout, int64_t padded, T* packed) {
  parallel_for(call, layout.offsets, grain_for(layout.read * padded), [=](int64_t begin, int64_t end) {
    // A few columns at a time, because the weight's rows are far apart.
    constexpr int64_t kColumns = 8;
    for (int64_t offset = begin; offset < end; ++offset) {
      for (int64_t first = 0; first < layout.written; first += kColumns) {
        for (int64_t from = 0; from < layout.read; ++from) {
          T* row = packed + (offset * layout.read + from) * padded;
          for (int64_t to = first; to < std::min(first + kColumns, layout.written); ++to) {
            row[to] = weight[layout.at(offset, from, to)];
          }
        }
      }
    }
  });
}

template <class T>
void convolve_as(const Call& call, const T* features, const T* weight, const WeightLayout& layout, const T* bias,
                 const Links& links, T* output) {
  constexpr int64_t kBlockRows = 512;
  const int64_t padded = whole_vectors<T>(call, layout.written), written = layout.written;
  Zeros<T> packed(checked_product(layout.offsets * layout.read, padded, "weight"));
  pack_weight(call, weight, layout, padded, packed.data());
  const int64_t grain = std::max<int64_t>(64, grain_for(layout.read * written / 4));
  parallel_for(call, links.rows, grain, [&](int64_t begin, int64_t end) {
    SortedLinks sorted;
    const int64_t step = pieces(end - begin, pieces(end - begin, kBlockRows));
    for (int64_t first = begin; first < end; first += step) {
      const int64_t stop = std::min(first + step, end);
      if (bias == nullptr) std::fill(output + first * written, output + stop * written, T{});
      for (int64_t row = first; bias != nullptr && row < stop; ++row)
        std::copy_n(bias, written, output + row * written);
      sorted.assign(links, layout.offsets, first, stop);
      const Block<T> block{features,
                           packed.data(),
                           output,
                           layout,
                           padded,
                           sorted.ends.data(),
                           sorted.sources.data(),
                           sorted.targets.data()};
      with_isa(call, [&](auto isa) { Arithmetic<isa(), T>::convolve(block); });
    }
  });
}

// Each run has a sum of its own. The runs do not depend on the threads, and so neither does the result.
template <class T>
void weight_gradient_as(const Call& call, const T* features, const T* gradient, const Pairs& pairs,
                        const WeightLayout& layout, T* result) {
  const int64_t read = layout.read, written = layout.written, padded = whole_vectors<T>(call, read);
  const int64_t length = std::max<int64_t>(2048, pieces(pairs.total, 48)), cells = written * padded;
  struct Extent {
    int64_t offset, first, count;
  };
  std::vector<Extent> runs;
  for (int64_t offset = 0; offset < pairs.offsets; ++offset) {
    for (int64_t at = 0; at < pairs.counts[offset]; at += length) {
      runs.push_back({offset, offset * pairs.width + at, std::min(length, pairs.counts[offset] - at)});
    }
  }
  const Extent* const extents = runs.data();
  const auto count = std::ssize(runs);
  Zeros<T> sums(checked_product(count, cells, "weight_gradient"));
  parallel_for(call, count, grain_for(pairs.total / (count + 1) * cells / 16), [&](int64_t begin, int64_t end) {
    Zeros<T> scratch(kPairsAtOnce * (padded + written));
    for (int64_t at = begin; at < end; ++at) {
      const Extent extent = extents[at];
      const Run<T> run{features,
                       gradient,
                       read,
                       written,
                       padded,
                       pairs.sources + extent.first,
                       pairs.targets + extent.first,
                       extent.count,
                       scratch.data(),
                       sums.data() + at * cells};
      with_isa(call, [&](auto isa) { Arithmetic<isa(), T>::sum_outer_products(run); });
    }
  });
  parallel_for(call, written, grain_for(count * read), [&](int64_t begin, int64_t end) {
    std::fill(result + layout.at(0, 0, begin), result + layout.at(0, 0, end), T{});
    for (int64_t at = 0; at < count; ++at) {
      for (int64_t to = begin; to < end; ++to) {
        T* total = result + layout.at(extents[at].offset, 0, to);
        const T* part = sums.data() + at * cells + to * padded;
        for (int64_t from = 0; from < read; ++from) total[from] += part[from];
      }
    }
  });
}

void pool(const Call& call, Pooling kind, double first, const Tensor& read, const Tensor& maxima,
          const Tensor& features, const Links& links, const Tensor& output) {
  with_real(read, [&]<class T>(T) {
    const Pool<T> work{kind,
                       links,
                       read.size(1),
                       static_cast<T>(first),
                       read.data<T>(),
                       maxima.data<T>(),
                       features.data<T>(),
                       output.data<T>()};
    parallel_for(call, links.rows, grain_for(work.channels), [&](int64_t begin, int64_t end) {
      with_isa(call, [&](auto isa) { Arithmetic<isa(), T>::pool(work, begin, end); });
    });
  });
}

}  // namespace

void convolve(const Call& call, const Tensor& features, const Tensor& weight, const WeightLayout& layout,
              const Tensor& bias, const Links& links, const Tensor& output) {
  with_real(features, [&]<class T>(T) {
    convolve_as(call, features.data<T>(), weight.data<T>(), layout, bias.data<T>(), links, output.data<T>());
  });
}

void weight_gradient(const Call& call, const Tensor& features, const Tensor& output_gradient, const Pairs& pairs,
                     const Tensor& result) {
  const WeightLayout layout{pairs.offsets, features.size(1), output_gradient.size(1), false};
  with_real(features, [&]<class T>(T) {
    weight_gradient_as(call, features.data<T>(), output_gradient.data<T>(), pairs, layout, result.data<T>());
  });
}

void sum_pool(const Call& call, const Tensor& features, const Links& links, const Tensor& output) {
  pool(call, Pooling::kSum, 0, features, {}, {}, links, output);
}

void max_pool(const Call& call, const Tensor& features, const Links& links, double lowest, const Tensor& output) {
  pool(call, Pooling::kMax, lowest, features, {}, {}, links, output);
}

void max_pool_backward(const Call& call, const Tensor& output_gradient, const Tensor& output, const Tensor& features,
                       const Links& links, const Tensor& result) {
  pool(call, Pooling::kMaxBackward, 0, output_gradient, output, features, links, result);
}

}  // namespace paddlify::kernels::sparse_conv
