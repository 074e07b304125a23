#pragma once

#include <cstddef>
#include <string_view>

namespace paddlify {

// Hears how a run is going. This one shows nothing.
class Progress {
 public:
  virtual ~Progress() = default;

  // Ends the stage before it.
  virtual void begin(std::string_view /*stage*/, size_t /*steps*/) {}
  // From any thread.
  virtual void step() {}
};

}  // namespace paddlify
