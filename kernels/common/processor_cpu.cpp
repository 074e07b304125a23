#include <algorithm>
#include <atomic>
#include <exception>

#include "common/processor.hpp"

namespace paddlify::kernels {
namespace {

// More ranges than threads, so that a thread that starts late does not hold up the rest.
constexpr int64_t kRangesPerThread = 4;

struct Job {
  void (*body)(const void*, int64_t, int64_t);
  const void* closure;
  int64_t count;
  int64_t step;
  std::atomic<int64_t> next{0};
  std::atomic_flag failed{};
  std::exception_ptr error{};
};

void take_ranges(void* argument) {
  Job& job = *static_cast<Job*>(argument);
  try {
    for (int64_t begin = job.next.fetch_add(job.step); begin < job.count; begin = job.next.fetch_add(job.step)) {
      job.body(job.closure, begin, std::min(begin + job.step, job.count));
    }
  } catch (...) {
    if (!job.failed.test_and_set()) job.error = std::current_exception();
  }
}

Isa best_isa() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2")) {
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return wide ? Isa::kAvx512 : Isa::kAvx2;
  }
#endif
  return Isa::kBaseline;
}

}  // namespace

void run_on_device(const Call& call, void (*body)(const Call&, const void*), const void* closure) {
  require(call.context().device == PADDLIFY_HOST, "the CPU library", "cannot read GPU memory");
  body(call, closure);
}

Isa chosen_isa(const Call& call) {
  const int64_t bytes = std::min(call.context().vector_bytes, static_cast<int64_t>(best_isa()));
  return bytes >= 64 ? Isa::kAvx512 : bytes >= 32 ? Isa::kAvx2 : Isa::kBaseline;
}

void parallel_erased(const Call& call, int64_t count, int64_t grain, void (*body)(const void*, int64_t, int64_t),
                     const void* closure) {
  if (count <= 0) return;
  const paddlify_context& context = call.context();
  const int64_t most_ranges = count / std::max<int64_t>(grain, 1);
  const int64_t threads = context.parallel == nullptr ? 1 : std::min(context.threads, most_ranges);
  if (threads <= 1) return body(closure, 0, count);
  const int64_t ranges = threads * std::min(kRangesPerThread, most_ranges / threads);
  Job job{body, closure, count, (count + ranges - 1) / ranges};
  context.parallel(take_ranges, &job, static_cast<unsigned>(threads), 0);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace paddlify::kernels
