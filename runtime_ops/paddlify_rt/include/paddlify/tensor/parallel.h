// Loops on several threads. As in torch, they use one unless the extension is built with OpenMP.
#pragma once

#include "paddlify/bridge/values.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace paddlify {
namespace internal {
inline constexpr int64_t GRAIN_SIZE = 32768;
}
namespace detail {

struct Worker {
  int number = 0;
  bool is_in_loop = false;
};
inline thread_local Worker this_worker;

template <typename Body>
void run_as_worker(int number, const Body& body) {
  struct Restore {
    Worker before;
    ~Restore() { this_worker = before; }
  } restore{std::exchange(this_worker, {number, true})};
  body();
}

}  // namespace detail

inline int get_num_threads() { return bridge::call<int>("get_num_threads()", {}); }
inline void set_num_threads(int count) { bridge::call<void>("set_num_threads(count)", {count}); }
inline int get_thread_num() { return detail::this_worker.number; }
inline bool in_parallel_region() { return detail::this_worker.is_in_loop; }

template <typename Body>
void parallel_for(int64_t begin, int64_t end, [[maybe_unused]] int64_t grain_size, const Body& body) {
  if (begin >= end) return;
#ifdef _OPENMP
  const int64_t pieces = divup(end - begin, std::max<int64_t>(grain_size, 1));
  const bool may_split = pieces > 1 && !in_parallel_region() && omp_in_parallel() == 0;
  const int threads = may_split ? static_cast<int>(std::min<int64_t>(pieces, get_num_threads())) : 1;
  if (threads > 1) {
    const int64_t share = divup(end - begin, threads);
    std::vector<std::exception_ptr> failures(static_cast<size_t>(threads));
    {
      const bridge::WithoutGil unlocked;
#pragma omp parallel for num_threads(threads) schedule(static, 1)
      for (int number = 0; number < threads; ++number) {
        const int64_t first = begin + number * share;
        try {
          if (first < end) detail::run_as_worker(number, [&] { body(first, std::min(end, first + share)); });
        } catch (...) {
          failures[static_cast<size_t>(number)] = std::current_exception();
        }
      }
    }
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
    return;
  }
#endif
  detail::run_as_worker(0, [&] { body(begin, end); });
}

template <typename T, typename Body, typename Combine>
T parallel_reduce(int64_t begin, int64_t end, int64_t grain_size, T identity, const Body& body,
                  const Combine& combine) {
  std::map<int64_t, T> parts;
  std::mutex lock;
  parallel_for(begin, end, grain_size, [&](int64_t first, int64_t last) {
    T part = body(first, last, identity);
    const std::lock_guard<std::mutex> held(lock);
    parts.emplace(first, std::move(part));
  });
  if (parts.size() == 1) return parts.begin()->second;
  for (const auto& part : parts) identity = combine(identity, part.second);
  return identity;
}

}  // namespace paddlify

// The converter puts this before `#pragma omp parallel`, so that the region's threads can use tensors.
#define PADDLIFY_WITHOUT_GIL                                                            \
  if ([[maybe_unused]] const ::paddlify::bridge::WithoutGil paddlify_unlocked; false) { \
  } else
