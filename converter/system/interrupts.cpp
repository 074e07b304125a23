#include "system/interrupts.h"

#include <atomic>
#include <csignal>
#include <mutex>

namespace paddlify {
namespace {

std::atomic<int> noted_signal = 0;
std::mutex deferrals_mutex;
int deferrals = 0;

void note_signal(int number) { noted_signal = number; }

void handle_signals(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    // As under nohup.
    if (action.sa_handler == SIG_IGN) continue;
    action = {};
    action.sa_handler = handler;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

DeferredInterrupts::DeferredInterrupts() {
  const std::lock_guard lock(deferrals_mutex);
  if (deferrals++ == 0) handle_signals(note_signal);
}

DeferredInterrupts::~DeferredInterrupts() {
  const std::lock_guard lock(deferrals_mutex);
  if (--deferrals > 0) return;
  handle_signals(SIG_DFL);
  if (is_interrupted()) std::raise(noted_signal);
}

bool is_interrupted() { return noted_signal != 0; }

void stop_if_interrupted() {
  if (is_interrupted()) throw Interrupted();
}

}  // namespace paddlify
