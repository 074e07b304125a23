// cuSOLVER's routines, on the call's stream, for one column-major matrix without padding. They read lower triangles.
#pragma once

#include "common/call.hpp"

namespace paddlify::kernels::linalg::solver {

// cuSOLVER takes the matrices of a batch in turn, so it is for few and large ones. It counts in 32 bits.
inline bool suits(int64_t batch, int64_t rows, int64_t columns) {
  return rows / 32 >= batch && columns <= INT32_MAX / (rows + 1);
}

// These two take the matrix as symmetric, also if it is complex. Pivots are LAPACK's.
void sytrf(const Call& call, paddlify_dtype dtype, int order, void* matrix, int32_t* pivots, int32_t* info);
void sytrs(const Call& call, paddlify_dtype dtype, int order, int columns, void* factors, int64_t* pivots, void* sides);

// x becomes Q x or Q^H x.
void ormqr(const Call& call, paddlify_dtype dtype, int rows, int columns, int count, bool adjoint, void* reflectors,
           void* tau, void* x);

}  // namespace paddlify::kernels::linalg::solver
