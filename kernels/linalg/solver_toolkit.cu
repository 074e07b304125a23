#include <cusolverDn.h>

#include <cstdio>
#include <map>
#include <memory>
#include <vector>

#include "common/launch.cuh"
#include "linalg/solver.hpp"

namespace paddlify::kernels::linalg::solver {
namespace {

constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

void check(cusolverStatus_t status) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  char problem[40];
  std::snprintf(problem, sizeof problem, "failed with status %d", static_cast<int>(status));
  fail("cuSOLVER", problem);
}

struct Destroy {
  void operator()(cusolverDnHandle_t handle) const { cusolverDnDestroy(handle); }
};

// A handle is slow to make, belongs to one device, and holds a stream, so each thread keeps its own.
cusolverDnHandle_t handle_for(const Call& call) {
  thread_local std::map<int64_t, std::unique_ptr<cusolverDnContext, Destroy>> handles;
  auto& handle = handles[call.context().device];
  if (!handle) {
    cusolverDnHandle_t made = nullptr;
    check(cusolverDnCreate(&made));
    handle.reset(made);
  }
  check(cusolverDnSetStream(handle.get(), device::stream_of(call)));
  return handle.get();
}

template <class T, class Size, class Routine>
void run_sytrf(const Call& call, Size size, Routine routine, int order, void* matrix, int32_t* pivots, int32_t* info) {
  const cusolverDnHandle_t handle = handle_for(call);
  int length = 0;
  check(size(handle, order, static_cast<T*>(matrix), order, &length));
  const device::Scratch<T> work(call, length);
  check(routine(handle, kLower, order, static_cast<T*>(matrix), order, pivots, work.data(), length, info));
}

template <class T, class Size, class Routine>
void run_ormqr(const Call& call, Size size, Routine routine, int rows, int columns, int count, bool adjoint,
               void* reflectors, void* tau, void* x) {
  const cusolverDnHandle_t handle = handle_for(call);
  const cublasOperation_t operation = !adjoint ? CUBLAS_OP_N : std::is_floating_point_v<T> ? CUBLAS_OP_T : CUBLAS_OP_C;
  T *a = static_cast<T*>(reflectors), *weights = static_cast<T*>(tau), *c = static_cast<T*>(x);
  int length = 0;
  check(size(handle, CUBLAS_SIDE_LEFT, operation, rows, columns, count, a, rows, weights, c, rows, &length));
  const device::Scratch<T> work(call, length);
  // It could only report a wrong argument, as the status does.
  const device::Scratch<int> info(call, 1);
  check(routine(handle, CUBLAS_SIDE_LEFT, operation, rows, columns, count, a, rows, weights, c, rows, work.data(),
                length, info.data()));
}

}  // namespace

void sytrf(const Call& call, paddlify_dtype dtype, int order, void* matrix, int32_t* pivots, int32_t* info) {
  const auto use = [&]<class T>(T, auto size, auto routine) {
    run_sytrf<T>(call, size, routine, order, matrix, pivots, info);
  };
  if (dtype == PADDLIFY_FLOAT32) return use(float{}, cusolverDnSsytrf_bufferSize, cusolverDnSsytrf);
  if (dtype == PADDLIFY_FLOAT64) return use(double{}, cusolverDnDsytrf_bufferSize, cusolverDnDsytrf);
  if (dtype == PADDLIFY_COMPLEX64) return use(cuComplex{}, cusolverDnCsytrf_bufferSize, cusolverDnCsytrf);
  use(cuDoubleComplex{}, cusolverDnZsytrf_bufferSize, cusolverDnZsytrf);
}

void sytrs(const Call& call, paddlify_dtype dtype, int order, int columns, void* factors, int64_t* pivots,
           void* sides) {
  const cudaDataType type = dtype == PADDLIFY_FLOAT32     ? CUDA_R_32F
                            : dtype == PADDLIFY_FLOAT64   ? CUDA_R_64F
                            : dtype == PADDLIFY_COMPLEX64 ? CUDA_C_32F
                                                          : CUDA_C_64F;
  const cusolverDnHandle_t handle = handle_for(call);
  std::size_t device_bytes = 0, host_bytes = 0;
  check(cusolverDnXsytrs_bufferSize(handle, kLower, order, columns, type, factors, order, pivots, type, sides, order,
                                    &device_bytes, &host_bytes));
  const device::Scratch<char> device_work(call, static_cast<int64_t>(device_bytes));
  std::vector<char> host_work(host_bytes);
  const device::Scratch<int> info(call, 1);
  check(cusolverDnXsytrs(handle, kLower, order, columns, type, factors, order, pivots, type, sides, order,
                         device_work.data(), device_bytes, host_work.data(), host_bytes, info.data()));
  // The stream may still be using the host's memory.
  if (host_bytes > 0) device::check(cudaStreamSynchronize(device::stream_of(call)));
}

void ormqr(const Call& call, paddlify_dtype dtype, int rows, int columns, int count, bool adjoint, void* reflectors,
           void* tau, void* x) {
  const auto use = [&]<class T>(T, auto size, auto routine) {
    run_ormqr<T>(call, size, routine, rows, columns, count, adjoint, reflectors, tau, x);
  };
  if (dtype == PADDLIFY_FLOAT32) return use(float{}, cusolverDnSormqr_bufferSize, cusolverDnSormqr);
  if (dtype == PADDLIFY_FLOAT64) return use(double{}, cusolverDnDormqr_bufferSize, cusolverDnDormqr);
  if (dtype == PADDLIFY_COMPLEX64) return use(cuComplex{}, cusolverDnCunmqr_bufferSize, cusolverDnCunmqr);
  use(cuDoubleComplex{}, cusolverDnZunmqr_bufferSize, cusolverDnZunmqr);
}

}  // namespace paddlify::kernels::linalg::solver
