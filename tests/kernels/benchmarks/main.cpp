// Usage: paddlify_kernel_benchmarks [BACKEND]    Times each kernel on it, "cuda" by default, beside the CPU library.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <thread>

#include "benchmarks/benchmark.hpp"

namespace paddlify::testing {
namespace {

std::vector<std::pair<const char*, Preparation>>& registered() {
  static std::vector<std::pair<const char*, Preparation>> all;
  return all;
}

double median_milliseconds(const Preparation& prepare, const Backend& backend) {
  const auto call = prepare(backend);
  std::vector<double> times(7);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    if (const std::string error = call(); !error.empty()) throw std::runtime_error(error);
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

int compare_with_cpu(const char* name) {
  const Backend subject(name);
  if (!subject.obstacle().empty()) {
    std::printf("SKIPPED: %zu benchmarks, because %s\n", registered().size(), subject.obstacle().c_str());
    return 0;
  }
  Backend cpu("baseline");
  cpu.context.vector_bytes = 64;
  cpu.context.threads = std::thread::hardware_concurrency();
  std::printf("| Kernel | CPU, ms | %s, ms | Ratio |\n|---|---|---|---|\n", name);
  for (const auto& [kernel, prepare] : registered()) {
    const double peer = median_milliseconds(prepare, cpu), own = median_milliseconds(prepare, subject);
    std::printf("| %s | %.3f | %.3f | %.1f |\n", kernel, peer, own, peer / own);
  }
  return 0;
}

}  // namespace

Benchmark::Benchmark(const char* name, Preparation prepare) { registered().emplace_back(name, std::move(prepare)); }

}  // namespace paddlify::testing

int main(int count, char** arguments) {
  try {
    return paddlify::testing::compare_with_cpu(count > 1 ? arguments[1] : "cuda");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
