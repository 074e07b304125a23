#include "system/threads.h"

#include <sched.h>

#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

#include "system/interrupts.h"

namespace paddlify {

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<unsigned>(CPU_COUNT(&cores)) : 1;
}

void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto drain = [&] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        stop_if_interrupted();
        work(index);
      } catch (...) {
        failures[index] = std::current_exception();
        next = count;
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    try {
      for (size_t started = 1; started < jobs && started < count; ++started) threads.emplace_back(drain);
    } catch (const std::system_error&) {
      // Ignored: under a limit on memory or processes, those that did start do the work.
    }
    drain();
  }
  for (const auto& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace paddlify
