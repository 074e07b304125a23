#include "python/parser_memory.h"

#include <tree_sitter/api.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <mutex>
#include <vector>

namespace paddlify {
namespace {

// Sits in front of each allocation, because C's free and realloc are not told the size.
struct alignas(std::max_align_t) Header {
  size_t units;  // Of sizeof(Header), this one included.
  Header* next_free;
};

class Pool {
 public:
  void* allocate(size_t bytes) {
    const size_t units = (bytes + sizeof(Header) - 1) / sizeof(Header) + 1;
    Header* header = units < free_.size() ? free_[units] : nullptr;
    if (header != nullptr) {
      free_[units] = header->next_free;
    } else {
      header = carve(units);
      header->units = units;
    }
    return header + 1;
  }

  // Large blocks are few, and wait for reset().
  void release(void* memory) {
    if (memory == nullptr) return;
    Header* header = static_cast<Header*>(memory) - 1;
    if (header->units >= free_.size()) return;
    header->next_free = free_[header->units];
    free_[header->units] = header;
  }

  void* resize(void* memory, size_t bytes) {
    if (memory == nullptr) return allocate(bytes);
    const size_t capacity = ((static_cast<Header*>(memory) - 1)->units - 1) * sizeof(Header);
    if (bytes <= capacity) return memory;
    void* grown = std::memcpy(allocate(bytes), memory, capacity);
    release(memory);
    return grown;
  }

  // Keeps the chunks, so the next file touches no new pages.
  void reset() {
    free_.fill(nullptr);
    current_ = 0;
    used_ = 0;
  }

 private:
  struct Chunk {
    std::unique_ptr<Header[]> headers;
    size_t units;
  };
  static constexpr size_t kChunkUnits = size_t{1} << 16U;

  Header* carve(size_t units) {
    for (; current_ < chunks_.size() && used_ + units > chunks_[current_].units; ++current_) used_ = 0;
    if (current_ == chunks_.size()) {
      const size_t size = std::max(units, kChunkUnits);
      chunks_.push_back({std::make_unique_for_overwrite<Header[]>(size), size});
    }
    used_ += units;
    return &chunks_[current_].headers[used_ - units];
  }

  std::array<Header*, 64> free_{};
  std::vector<Chunk> chunks_;
  size_t current_ = 0;
  size_t used_ = 0;
};

thread_local Pool pool;

}  // namespace

ParserMemory::ParserMemory() {
  static std::once_flag installed;
  std::call_once(installed, [] {
    ts_set_allocator(
        [](size_t bytes) { return pool.allocate(bytes); },
        [](size_t count, size_t bytes) { return std::memset(pool.allocate(count * bytes), 0, count * bytes); },
        [](void* memory, size_t bytes) { return pool.resize(memory, bytes); },
        [](void* memory) { pool.release(memory); });
  });
}

ParserMemory::~ParserMemory() { pool.reset(); }

}  // namespace paddlify
