// tree-sitter makes millions of small allocations, and taking its tree apart again costs a fifth of a parse.
// While a ParserMemory lives, tree-sitter allocates on that thread from a pool that is dropped as a whole.
#pragma once

namespace paddlify {

// No tree-sitter object may outlive it, or be used without one.
class ParserMemory {
 public:
  ParserMemory();
  ParserMemory(const ParserMemory&) = delete;
  ParserMemory& operator=(const ParserMemory&) = delete;
  ~ParserMemory();
};

}  // namespace paddlify
