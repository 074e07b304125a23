// Attributes and helpers that extensions take from torch's macro headers.
#pragma once

#include <cassert>

#if defined(__CUDACC__)
#define C10_HOST __host__
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#else
#define C10_HOST
#define C10_DEVICE
#define C10_HOST_DEVICE
#endif

#define C10_EXPORT __attribute__((visibility("default")))
#define C10_IMPORT C10_EXPORT
#define C10_HIDDEN __attribute__((visibility("hidden")))
#define C10_API C10_EXPORT
#define TORCH_API C10_EXPORT
#define TORCH_CUDA_CPP_API C10_EXPORT
#define TORCH_CUDA_CU_API C10_EXPORT
#define TORCH_PYTHON_API C10_EXPORT

#define C10_LIKELY(condition) (__builtin_expect(static_cast<bool>(condition), 1))
#define C10_UNLIKELY(condition) (__builtin_expect(static_cast<bool>(condition), 0))
#define C10_ALWAYS_INLINE __attribute__((always_inline)) inline
#define C10_NOINLINE __attribute__((noinline))
#define C10_UNUSED __attribute__((unused))
#define C10_NODISCARD [[nodiscard]]
#define C10_RESTRICT __restrict
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)

#define C10_STRINGIZE_IMPL(text) #text
#define C10_STRINGIZE(text) C10_STRINGIZE_IMPL(text)
#define C10_CONCATENATE_IMPL(left, right) left##right
#define C10_CONCATENATE(left, right) C10_CONCATENATE_IMPL(left, right)
#define C10_ANONYMOUS_VARIABLE(stem) C10_CONCATENATE(stem, __COUNTER__)
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define C10_DISABLE_COPY_AND_ASSIGN(Class) \
  Class(const Class&) = delete;            \
  Class& operator=(const Class&) = delete
// NOLINTEND(bugprone-macro-parentheses)

// Telemetry and profiler labels, which change no result.
#define C10_LOG_API_USAGE_ONCE(...) static_cast<void>(0)
#define RECORD_FUNCTION(...) static_cast<void>(0)

// Unlike `assert`, it stays on under NDEBUG.
#define CUDA_KERNEL_ASSERT(condition)       \
  do {                                      \
    if (!(condition)) PADDLIFY_STOP_KERNEL; \
  } while (false)
#if defined(__CUDA_ARCH__)
#define PADDLIFY_STOP_KERNEL __trap()
#else
#define PADDLIFY_STOP_KERNEL __builtin_trap()
#endif

// The release of torch whose interface these headers follow, for code that asks.
#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 16
#define TORCH_VERSION_PATCH 0
#define TORCH_VERSION "2.16.0"
