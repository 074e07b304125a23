#include <algorithm>
#include <vector>

#include "normalization/groups.hpp"

namespace paddlify::kernels::normalization {
namespace {

template <class T>
void forward_as(const Call& call, const Groups<T>& problem, const T* bias, double eps, T* output) {
  parallel_for(call, problem.rows, grain_for(problem.length), [&](int64_t begin, int64_t end) {
    with_isa(call, [&](auto isa) {
      for (int64_t row = begin; row < end; ++row) normalize_row<isa()>(problem, row, bias, eps, output);
    });
  });
}

template <class T>
void add_up_blocks(const std::vector<T>& sums, int64_t channels, T* result) {
  if (result == nullptr) return;
  std::vector<double> totals(static_cast<std::size_t>(channels));
  for (int64_t start = 0; start < std::ssize(sums); start += channels) {
    for (int64_t channel = 0; channel < channels; ++channel) totals.data()[channel] += sums.data()[start + channel];
  }
  std::transform(totals.begin(), totals.end(), result, [](double total) { return static_cast<T>(total); });
}

template <class T>
void backward_as(const Call& call, const Grouping& given, const Gradients& gradients) {
  const Groups<T> problem(given);
  // Each block of samples has its own sums for the parameters, so that the threads do not decide their order.
  const int64_t block = std::max({int64_t{1}, std::min(given.samples / 8, 128 / given.cells), given.samples / 256});
  const int64_t blocks = (given.samples + block - 1) / block;
  std::vector<T> weight_sums(static_cast<std::size_t>(blocks * given.channels)), bias_sums(weight_sums.size());
  parallel_for(call, blocks * given.groups, grain_for(block * problem.length), [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task / given.groups * block, sums = task / given.groups * given.channels;
      const int64_t group = task % given.groups, last = std::min(first + block, given.samples);
      with_isa(call, [&](auto isa) {
        for (int64_t sample = first; sample < last; ++sample) {
          pull_row<isa()>(problem, sample * given.groups + group, gradients.output.data<T>(), gradients.input.data<T>(),
                          weight_sums.data() + sums, bias_sums.data() + sums);
        }
      });
    }
  });
  add_up_blocks(weight_sums, given.channels, gradients.weight.data<T>());
  add_up_blocks(bias_sums, given.channels, gradients.bias.data<T>());
}

}  // namespace

void forward(const Call& call, const Grouping& given, const Tensor& bias, double eps, const Tensor& output) {
  with_real(given.input,
            [&]<class T>(T) { forward_as<T>(call, Groups<T>(given), bias.data<T>(), eps, output.data<T>()); });
}

void backward(const Call& call, const Grouping& given, const Gradients& gradients) {
  with_real(given.input, [&]<class T>(T) { backward_as<T>(call, given, gradients); });
}

}  // namespace paddlify::kernels::normalization
