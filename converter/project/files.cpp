#include "project/files.h"

#include <fcntl.h>
// The EVP interface would link most of OpenSSL, and start it on every run.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <thread>
#include <vector>

#include "text/strings.h"

namespace paddlify {
namespace {

class File {
 public:
  File(const std::string& path, int flags) : path_(path), descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0600)) {
    if (descriptor_ < 0) throw_system_error(flags == O_RDONLY ? "read" : "write", path);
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
      const ssize_t count = read(descriptor_, buffer.data(), buffer.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw_system_error("read", path_);
      if (count == 0 || !consume({buffer.data(), static_cast<size_t>(count)})) return;
    }
  }

  void write_all(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) throw_system_error("write", path_);
      if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
    }
  }

  void finish(uint32_t mode) {
    // Some file systems have no modes, and refuse to set them.
    if (fchmod(descriptor_, mode) != 0 && errno != EPERM && errno != ENOTSUP) throw_system_error("write", path_);
    const int descriptor = descriptor_;
    descriptor_ = -1;
    if (close(descriptor) != 0) throw_system_error("write", path_);
  }

 private:
  std::string path_;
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

void create_entry(const std::string& path, const Entry& entry) {
  if (entry.type == Entry::Type::Link) {
    if (symlink(entry.origin.c_str(), path.c_str()) != 0) throw_system_error("write", path);
    return;
  }
  File file(path, O_WRONLY | O_CREAT | O_EXCL);
  if (entry.content) {
    file.write_all(*entry.content);
  } else {
    File(entry.origin, O_RDONLY).read_chunks([&](std::string_view chunk) {
      file.write_all(chunk);
      return true;
    });
  }
  file.finish(entry.mode);
}

}  // namespace

void throw_system_error(std::string_view action, std::string_view path) {
  const std::string cause = std::generic_category().message(errno);
  throw UserError(concat({"cannot ", action, " ", path, ": ", cause}));
}

std::string read_file(const std::string& path, size_t limit) {
  std::string content;
  File(path, O_RDONLY).read_chunks([&](std::string_view chunk) {
    content += chunk.substr(0, limit - content.size());
    return content.size() < limit;
  });
  return content;
}

void write_entry(const std::string& path, const Entry& entry) {
  static std::atomic<unsigned> serial;
  const std::string temporary =
      concat({parent_of(path, '/'), "/.paddlify-", std::to_string(getpid()), "-", std::to_string(serial++)});
  try {
    create_entry(temporary, entry);
    if (std::rename(temporary.c_str(), path.c_str()) != 0) throw_system_error("write", path);
  } catch (const UserError& error) {
    unlink(temporary.c_str());
    throw UserError(concat({path, " was not written: ", error.what()}));
  }
}

std::string digest_of(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.finish();
}

std::string digest_of_file(const std::string& path) {
  Sha256 hash;
  File(path, O_RDONLY).read_chunks([&](std::string_view chunk) {
    hash.add(chunk);
    return true;
  });
  return hash.finish();
}

void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto drain = [&] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        failures[index] = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    for (size_t started = 1; started < jobs && started < count; ++started) threads.emplace_back(drain);
    drain();
  }
  for (const auto& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace paddlify
