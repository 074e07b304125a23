#include <algorithm>

#include "pooling/pooling.hpp"

namespace paddlify::kernels::pooling {

void compute(const Call& call, const MaxPool& task) {
  with_isa(call, [&](auto isa) { compute_on<isa()>(call, task); });
}

void compute(const Call& call, const LpPool& task) {
  with_isa(call, [&](auto isa) { compute_on<isa()>(call, task); });
}

void compute(const Call& call, const LpPoolBackward& task) {
  with_isa(call, [&](auto isa) { compute_on<isa()>(call, task); });
}

// Each plane is cleared just before it is added to, while it is in the cache.
void compute(const Call& call, const MaxPoolBackward& task) {
  const int64_t cells = task.windows.plane_cells(), count = task.windows.plane_windows();
  with_real(task.input_gradient, [&]<class T>(T) {
    parallel_for(call, task.windows.planes, grain_for(count + cells / 8), [&](int64_t begin, int64_t end) {
      for (int64_t plane = begin; plane < end; ++plane) {
        const T* gradients = task.output_gradient.data<T>() + plane * count;
        const int64_t* indices = task.indices.data<int64_t>() + plane * count;
        T* sums = task.input_gradient.data<T>() + plane * cells;
        std::fill_n(sums, cells, T{});
        for (int64_t window = 0; window < count; ++window) {
          const int64_t cell = indices[window];
          require(cell >= 0 && cell < cells, "indices", "point outside the plane");
          sums[cell] += gradients[window];
        }
      }
    });
  });
}

}  // namespace paddlify::kernels::pooling
