#include "system/files.h"

#include <fcntl.h>
// The EVP interface would link most of OpenSSL, and start it on every run.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <functional>

#include "text/strings.h"

namespace paddlify {
namespace {

class File {
 public:
  explicit File(const std::string& path) : File(open(path.c_str(), O_RDONLY | O_CLOEXEC), "read", path) {}
  File(int descriptor, std::string_view action, const std::string& name) : name_(name), descriptor_(descriptor) {
    if (descriptor_ < 0) throw_system_error(action, name);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  // Stops early when `consume` returns false.
  void read_chunks(const std::function<bool(std::string_view)>& consume) const {
    std::array<char, 1U << 16U> buffer;
    while (true) {
      stop_if_interrupted();
      const ssize_t count = read(descriptor_, buffer.data(), buffer.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw_system_error("read", name_);
      if (count == 0 || !consume({buffer.data(), static_cast<size_t>(count)})) return;
    }
  }

  std::string read_all(size_t limit) const {
    std::string content;
    struct stat status {};
    if (fstat(descriptor_, &status) == 0) content.reserve(std::min(limit, static_cast<size_t>(status.st_size)));
    read_chunks([&](std::string_view chunk) {
      content += chunk.substr(0, limit - content.size());
      return content.size() < limit;
    });
    return content;
  }

  // Runs of zeros become holes, so a sparse file stays small.
  void copy_from(const File& source) const {
    bool ends_in_hole = false;
    source.read_chunks([&](std::string_view chunk) {
      ends_in_hole = chunk.front() == '\0' && chunk.substr(1) == chunk.substr(0, chunk.size() - 1) &&
                     lseek(descriptor_, static_cast<off_t>(chunk.size()), SEEK_CUR) >= 0;
      if (!ends_in_hole) write_all(chunk);
      return true;
    });
    if (ends_in_hole && ftruncate(descriptor_, lseek(descriptor_, 0, SEEK_CUR)) != 0)
      throw_system_error("write", name_);
  }

  void write_all(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) throw_system_error("write", name_);
      if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
    }
  }

  void finish(uint32_t mode) {
    // Some file systems have no modes, and refuse to set them.
    if (fchmod(descriptor_, mode) != 0 && errno != EPERM && errno != ENOTSUP) throw_system_error("write", name_);
    const int descriptor = descriptor_;
    descriptor_ = -1;
    if (close(descriptor) != 0) throw_system_error("write", name_);
  }

 private:
  std::string name_;
  int descriptor_;
};

class Sha256 {
 public:
  Sha256() { SHA256_Init(&context_); }
  void add(std::string_view bytes) { SHA256_Update(&context_, bytes.data(), bytes.size()); }

  std::string finish() {
    std::array<unsigned char, SHA256_DIGEST_LENGTH + 1> bytes{};
    SHA256_Final(bytes.data(), &context_);
    constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    std::string text;
    for (size_t bit = 0; bit < 256; bit += 6) {
      const unsigned window = bytes[bit / 8] * 256U + bytes[bit / 8 + 1];
      text += kAlphabet[(window >> (10 - bit % 8)) % 64];
    }
    return text;
  }

 private:
  SHA256_CTX context_{};
};

}  // namespace

std::string read_file(const std::string& path, size_t limit) { return File(path).read_all(limit); }

std::string read_standard_input(size_t limit) {
  return File(dup(STDIN_FILENO), "read", "standard input").read_all(limit);
}

bool file_contains(const std::string& path, std::initializer_list<std::string_view> any_of) {
  constexpr size_t kOverlap = 64;
  std::string window;
  bool is_found = false;
  File(path).read_chunks([&](std::string_view chunk) {
    window.erase(0, window.size() - std::min(window.size(), kOverlap)).append(chunk);
    is_found = std::any_of(any_of.begin(), any_of.end(), [&](auto part) { return contains(window, part); });
    return !is_found;
  });
  return is_found;
}

void create_entry(const std::string& path, const Entry& entry, const std::string& name) {
  if (entry.type == Entry::Type::Link) {
    if (symlink(entry.origin.c_str(), path.c_str()) != 0) throw_system_error("write", name);
    return;
  }
  File file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "write", name);
  if (entry.content) {
    file.write_all(*entry.content);
  } else {
    file.copy_from(File(entry.origin));
  }
  file.finish(entry.mode);
}

void write_entry(const std::string& path, const Entry& entry) {
  const DeferredInterrupts interrupts;
  const std::string temporary = concat({path.substr(0, path.rfind('/') + 1), ".paddlify-", std::to_string(getpid())});
  try {
    unlink(temporary.c_str());
    create_entry(temporary, entry, path);
    if (std::rename(temporary.c_str(), path.c_str()) != 0) throw_system_error("write", path);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

std::string digest_of(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.finish();
}

std::string digest_of_file(const std::string& path) {
  Sha256 hash;
  File(path).read_chunks([&](std::string_view chunk) {
    hash.add(chunk);
    return true;
  });
  return hash.finish();
}

}  // namespace paddlify
