// Lets temporary files be removed before a signal ends the process.
#pragma once

#include <stdexcept>

namespace paddlify {

struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

// While one lives, SIGINT, SIGTERM and SIGHUP are only noted. When the last one goes, a noted signal ends the process.
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
  ~DeferredInterrupts();
};

bool is_interrupted();
// Throws Interrupted once a signal has been noted.
void stop_if_interrupted();

}  // namespace paddlify
