// Stands in for kernels/linalg/solver_toolkit.cu. cuSOLVER's layouts and pivots are LAPACK's.
#include <vector>

#include "../lapack.hpp"
#include "linalg/solver.hpp"

namespace paddlify::kernels::linalg::solver {
namespace {

using testing::lapack;

std::vector<double> room_for(int elements) { return std::vector<double>(2 * static_cast<std::size_t>(elements)); }

}  // namespace

void sytrf(const Call&, paddlify_dtype dtype, int order, void* matrix, int32_t* pivots, int32_t* info) {
  lapack(dtype, "sytrf", "L", order, matrix, order, pivots, room_for(order).data(), order, info);
}

void sytrs(const Call&, paddlify_dtype dtype, int order, int columns, void* factors, int64_t* pivots, void* sides) {
  const std::vector<int32_t> narrow_pivots(pivots, pivots + order);
  lapack(dtype, "sytrs", "L", order, columns, factors, order, narrow_pivots.data(), sides, order, 0);
}

void ormqr(const Call&, paddlify_dtype dtype, int rows, int columns, int count, bool adjoint, void* reflectors,
           void* tau, void* x) {
  const bool complex = dtype == PADDLIFY_COMPLEX64 || dtype == PADDLIFY_COMPLEX128;
  const char* adjoint_letter = complex ? "C" : "T";
  lapack(dtype, complex ? "unmqr" : "ormqr", "L", adjoint ? adjoint_letter : "N", rows, columns, count, reflectors,
         rows, tau, x, rows, room_for(columns).data(), columns, 0);
}

}  // namespace paddlify::kernels::linalg::solver
