#include "project/output_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "project/manifest.h"
#include "project/source_tree.h"
#include "text/strings.h"

namespace paddlify {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view kFolder = "folder";

std::string fingerprint_of(const Entry& entry) {
  if (entry.type == Entry::Type::Folder) return std::string(kFolder);
  if (entry.type == Entry::Type::Link) return "link:" + digest_of(entry.origin);
  return "file:" + (entry.content ? digest_of(*entry.content) : digest_of_file(entry.origin));
}

// Empty if nothing is there.
std::string fingerprint_on_disk(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return "";
    throw_system_error("read", path);
  }
  if (S_ISDIR(status.st_mode)) return std::string(kFolder);
  if (S_ISLNK(status.st_mode)) return "link:" + digest_of(fs::read_symlink(path).string());
  return S_ISREG(status.st_mode) ? "file:" + digest_of_file(path) : "special";
}

// Keeps a second conversion out until this one is done.
class FolderLock {
 public:
  explicit FolderLock(const std::string& path) : descriptor_(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    if (descriptor_ < 0) throw_system_error("open", path);
    flock(descriptor_, LOCK_EX);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { close(descriptor_); }

 private:
  int descriptor_;
};

// One path, with three fingerprints; an empty one means absent.
struct Slot {
  const Entry* entry = nullptr;
  std::string wanted, recorded, found;
  bool is_kept = false;  // Someone else's change stays.

  bool is_ours() const { return found.empty() || found == recorded; }
};

class Writer {
 public:
  Writer(std::string output, const Tree& tree, unsigned jobs) : output_(std::move(output)), jobs_(jobs) {
    if (is_file(on_disk(kManifestPath))) {
      const std::string name = on_disk(kManifestPath);
      for (auto& [path, fingerprint] : parse_manifest(name, read_file(name))) slots_[path].recorded = fingerprint;
    }
    for (const auto& [path, entry] : tree) {
      if (path != kManifestPath) slots_[path].entry = &entry;
    }
    for (auto& slot : slots_) ordered_.push_back(&slot);
  }

  void inspect() {
    parallel_for(ordered_.size(), jobs_, [&](size_t index) {
      auto& [path, slot] = *ordered_[index];
      if (slot.entry != nullptr) slot.wanted = fingerprint_of(*slot.entry);
      slot.found = fingerprint_on_disk(on_disk(path));
    });
    // What is reached through a link lies outside the output, and is never ours.
    for (auto& [path, slot] : slots_) {
      const auto parent = slots_.find(std::string(parent_of(path, '/')));
      if (contains(path, "/") && (parent == slots_.end() || parent->second.found != kFolder)) slot.found.clear();
    }
  }

  void settle_conflicts(std::vector<Diagnostic>& diagnostics) {
    std::string conflicts;
    for (auto& [path, slot] : slots_) {
      if (slot.found == slot.wanted || (slot.is_ours() && !blocks_a_file(path, slot))) continue;
      const bool has_news = !slot.wanted.empty() && (slot.wanted != slot.recorded || slot.wanted == kFolder);
      if (has_news) {
        conflicts += concat({conflicts.empty() ? "" : ", ", path});
        continue;
      }
      slot.is_kept = true;
      diagnostics.push_back({code::kKeptChanges, path, "changed in the output since the last conversion, and kept"});
    }
    if (!conflicts.empty()) {
      throw UserError(concat({"nothing was written, because files in ", output_,
                              " that were added or edited since the last conversion would be lost: ", conflicts,
                              ". Move them away, or choose another output folder"}));
    }
  }

  void write() {
    // An interrupted first run must leave a folder that the next one recognises.
    if (!is_file(on_disk(kManifestPath))) {
      make_folder(on_disk(kSupportFolder), 0755);
      write_manifest({});
    }
    remove_stale();
    Manifest manifest;
    for (const auto& [path, slot] : slots_) {
      if (slot.wanted == kFolder) make_folder(on_disk(path), slot.entry->mode);
      if (!slot.wanted.empty()) manifest[path] = slot.wanted;
    }
    parallel_for(ordered_.size(), jobs_, [&](size_t index) {
      const auto& [path, slot] = *ordered_[index];
      if (slot.entry == nullptr || slot.wanted == kFolder || slot.is_kept) return;
      if (slot.found != slot.wanted || !has_mode(on_disk(path), *slot.entry)) write_entry(on_disk(path), *slot.entry);
    });
    write_manifest(manifest);
  }

 private:
  std::string on_disk(std::string_view path) const { return concat({output_, "/", path}); }

  static bool has_mode(const std::string& path, const Entry& entry) {
    struct stat status {};
    return entry.type == Entry::Type::Link ||
           (lstat(path.c_str(), &status) == 0 && (status.st_mode & 0777U) == entry.mode);
  }

  static void make_folder(const std::string& path, uint32_t mode) {
    if (mkdir(path.c_str(), mode | 0700U) != 0 && errno != EEXIST) throw_system_error("create", path);
  }

  // True if a file must go where our folder now holds something of someone else's.
  bool blocks_a_file(const std::string& path, const Slot& slot) const {
    if (slot.found != kFolder || slot.wanted.empty()) return false;
    for (const auto& item : fs::recursive_directory_iterator(on_disk(path))) {
      const auto inner = slots_.find(item.path().string().substr(output_.size() + 1));
      if (inner == slots_.end() || !inner->second.is_ours()) return true;
    }
    return false;
  }

  // Deepest first. A folder that still holds something stays.
  void remove_stale() {
    for (size_t remaining = ordered_.size(); remaining > 0; --remaining) {
      const auto& [path, slot] = *ordered_[remaining - 1];
      const bool changes_type = (slot.found == kFolder) != (slot.wanted == kFolder);
      if (slot.found.empty() || slot.is_kept || (!slot.wanted.empty() && !changes_type)) continue;
      if (slot.found == kFolder) {
        rmdir(on_disk(path).c_str());
      } else if (unlink(on_disk(path).c_str()) != 0) {
        throw_system_error("remove", on_disk(path));
      }
    }
  }

  void write_manifest(const Manifest& manifest) const {
    write_entry(on_disk(kManifestPath), {.content = render_manifest(manifest)});
  }

  std::string output_;
  unsigned jobs_;
  std::map<std::string, Slot> slots_;
  std::vector<std::pair<const std::string, Slot>*> ordered_;
};

}  // namespace

void check_output_folder(const std::string& output, const std::string& source) {
  if (is_within(real_path(source), output, '/')) {
    throw UserError(concat({"the output folder ", output, " holds the input; choose another"}));
  }
  if (fingerprint_on_disk(output).empty()) return;
  if (!is_folder(output)) throw UserError(concat({"the output ", output, " exists and is not a folder"}));
  const bool is_earlier_output = fingerprint_on_disk(concat({output, "/", kSupportFolder})) == kFolder &&
                                 is_file(concat({output, "/", kManifestPath}));
  if (!is_earlier_output && !list_folder(output).empty()) {
    throw UserError(
        concat({"the output folder ", output, " holds files that paddlify did not write; choose a new or empty one"}));
  }
}

void write_output_folder(const std::string& output, const Tree& tree, unsigned jobs,
                         std::vector<Diagnostic>& diagnostics) {
  std::error_code error;
  fs::create_directories(output, error);
  if (error) throw UserError(concat({"cannot create ", output, ": ", error.message()}));
  const FolderLock lock(output);
  Writer writer(output, tree, jobs);
  writer.inspect();
  writer.settle_conflicts(diagnostics);
  writer.write();
}

}  // namespace paddlify
