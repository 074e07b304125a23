#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "cli/log.h"
#include "system/paths.h"
#include "text/strings.h"

namespace paddlify {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_capable_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0 && environment("TERM") != "dumb"; }

class StageLog : public Progress {
 public:
  ~StageLog() override { end_stage(); }

  void begin(std::string_view stage, size_t /*steps*/) override {
    end_stage();
    stage_ = stage;
  }

 private:
  void end_stage() const {
    if (!stage_.empty()) log_progress(stage_);
  }

  std::string stage_;
};

class ProgressBar : public Progress {
 public:
  ProgressBar() : painter_([this](const std::stop_token& stop) { paint_until(stop); }) {}

  void begin(std::string_view stage, size_t steps) override {
    const std::lock_guard lock(mutex_);
    stage_ = stage;
    steps_ = steps;
    done_ = 0;
  }

  void step() override { ++done_; }

 private:
  void paint_until(const std::stop_token& stop) {
    using namespace std::chrono_literals;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex_);
    bool has_painted = false;
    // A short run shows nothing.
    while (!stopped.wait_for(lock, stop, has_painted ? 100ms : 400ms, [&] { return stop.stop_requested(); })) {
      std::fputs(concat({"\r", line(), "\x1b[K"}).c_str(), stderr);
      has_painted = true;
    }
    if (has_painted) std::fputs("\r\x1b[K", stderr);
  }

  std::string line() const {
    constexpr size_t kCells = 30;
    std::string text = stage_ + "...";
    if (steps_ > 0) {
      const size_t done = std::min<size_t>(done_, steps_);
      const std::string cells(done * kCells / steps_, '=');
      text = concat({stage_, " [", cells, std::string(kCells - cells.size(), ' '), "] ", std::to_string(done), "/",
                     std::to_string(steps_)});
    }
    // A line that wraps could not be drawn over.
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? text.substr(0, size.ws_col - 1U) : text;
  }

  std::mutex mutex_;
  std::string stage_;
  size_t steps_ = 0;
  std::atomic<size_t> done_ = 0;
  std::jthread painter_;  // Last, so that it ends first.
};

}  // namespace

void print(std::FILE* stream, std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0) {
    throw_system_error("write", "the report");
  }
}

bool wants_colour(std::FILE* stream) {
  if (!environment("NO_COLOR").empty()) return false;
  return !environment("FORCE_COLOR").empty() || is_capable_terminal(stream);
}

std::unique_ptr<Progress> progress_for_terminal(bool is_verbose) {
  if (is_verbose) return std::make_unique<StageLog>();
  if (is_capable_terminal(stderr)) return std::make_unique<ProgressBar>();
  return std::make_unique<Progress>();
}

}  // namespace paddlify
