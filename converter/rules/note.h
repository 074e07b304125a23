#pragma once

#include <string>

namespace paddlify {

// One sentence for people. The Chinese may be empty.
struct Note {
  std::string english, chinese;
};

}  // namespace paddlify
