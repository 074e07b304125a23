#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

#include "common/processor.hpp"

namespace paddlify::kernels {
namespace {

// More ranges than threads, so that a thread that starts late does not hold up the rest.
constexpr int64_t kRangesPerThread = 4;

// One thread's ranges, on a cache line of its own.
struct alignas(64) Share {
  std::atomic<int64_t> taken{0};
};

struct Job {
  void (*body)(const void*, int64_t, int64_t);
  const void* closure;
  int64_t count, step, ranges_per_share;
  std::vector<Share> shares;
  std::atomic_flag failed{};
  std::exception_ptr error{};
};

// A thread starts at the same share in every call, where its cache may still hold the data, and then helps the others.
void take_ranges(void* argument) {
  static std::atomic<std::size_t> threads_seen{0};
  thread_local const std::size_t home = threads_seen++;
  Job& job = *static_cast<Job*>(argument);
  try {
    for (std::size_t visited = 0; visited < job.shares.size(); ++visited) {
      const std::size_t share = (home + visited) % job.shares.size();
      std::atomic<int64_t>& taken = job.shares[share].taken;
      for (int64_t range = taken++; range < job.ranges_per_share; range = taken++) {
        const int64_t begin = (static_cast<int64_t>(share) * job.ranges_per_share + range) * job.step;
        if (begin < job.count) job.body(job.closure, begin, std::min(begin + job.step, job.count));
      }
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
  const int64_t each = std::min(kRangesPerThread, most_ranges / threads), ranges = threads * each;
  Job job{
      body, closure, count, (count + ranges - 1) / ranges, each, std::vector<Share>(static_cast<std::size_t>(threads))};
  context.parallel(take_ranges, &job, static_cast<unsigned>(threads), 0);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace paddlify::kernels
