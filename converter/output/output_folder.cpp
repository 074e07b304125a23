#include "output/output_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "output/hand_edits.h"
#include "output/manifest.h"
#include "system/threads.h"
#include "text/strings.h"

namespace paddlify {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view kFolder = "folder";
constexpr std::string_view kFilePrefix = "file:";

std::string fingerprint_of(const Entry& entry) {
  if (entry.type == Entry::Type::Folder) return std::string(kFolder);
  if (entry.type == Entry::Type::Link) return "link:" + digest_of(entry.origin);
  if (!entry.digest.empty()) return "file:" + entry.digest;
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
  std::string wanted, found;
  Recorded recorded;
  bool is_kept = false;  // Someone else's change stays, perhaps merged with ours.
  std::optional<Diagnostic> diagnostic;

  bool is_ours() const { return found.empty() || found == recorded.fingerprint; }
  bool has_news() const { return !wanted.empty() && (wanted != recorded.fingerprint || wanted == kFolder); }
};

class Writer {
 public:
  Writer(std::string output, const Tree& tree, unsigned jobs) : output_(std::move(output)), tree_(tree), jobs_(jobs) {
    if (is_file(on_disk(kManifestPath))) {
      const std::string name = on_disk(kManifestPath);
      for (auto& [path, recorded] : parse_manifest(name, read_file(name))) slots_[path].recorded = recorded;
    }
    for (const auto& [path, entry] : tree) slots_[path].entry = &entry;
    for (auto& slot : slots_) ordered_.push_back(&slot);
  }

  void inspect(Progress& progress) {
    for_each_slot("comparing", progress, [&](const std::string& path, Slot& slot) {
      if (slot.entry != nullptr) slot.wanted = fingerprint_of(*slot.entry);
      slot.found = fingerprint_on_disk(on_disk(path));
    });
    // What is reached through a link lies outside the output, and is never ours.
    for (auto& [path, slot] : slots_) {
      const auto parent = slots_.find(std::string(parent_of(path, '/')));
      if (contains(path, "/") && (parent == slots_.end() || parent->second.found != kFolder)) slot.found.clear();
    }
  }

  void find_hand_edits() {
    std::vector<std::string> blocked;
    for (auto& [path, slot] : slots_) {
      slot.is_kept = slot.found != slot.wanted && (!slot.is_ours() || blocks_a_file(path, slot));
      if (slot.is_kept && slot.has_news() && (slot.found == kFolder || slot.wanted == kFolder)) blocked.push_back(path);
    }
    if (blocked.empty()) return;
    throw UserError(concat({"nothing was written, because files in ", output_,
                            " that were added or edited since the last conversion would be lost: ", joined(blocked),
                            ". Move them away, or choose another output folder"}));
  }

  void write(Progress& progress, std::vector<Diagnostic>& diagnostics) {
    const DeferredInterrupts interrupts;
    if (!is_file(on_disk(kManifestPath))) claim_folder();
    Staging staging(on_disk(kStagingFolder));
    Bases bases(output_, tree_);
    for_each_slot("writing", progress, [&](const std::string& path, Slot& slot) { stage(path, slot, bases, staging); });
    Manifest manifest;
    for (auto& [path, slot] : slots_) {
      if (!slot.wanted.empty()) manifest[path] = {slot.wanted};
      if (slot.wanted.starts_with(kFilePrefix)) manifest[path].mode = slot.entry->mode;
      if (slot.diagnostic) diagnostics.push_back(std::move(*slot.diagnostic));
    }
    staging.add(on_disk(kManifestPath), {.content = render_manifest(manifest)});
    stop_if_interrupted();

    remove_stale();
    for (const auto& [path, slot] : slots_) {
      if (slot.wanted == kFolder) make_folder(on_disk(path), slot.entry->mode);
    }
    staging.commit();
    bases.remove_others();
  }

 private:
  std::string on_disk(std::string_view path) const { return concat({output_, "/", path}); }

  void for_each_slot(std::string_view stage, Progress& progress,
                     const std::function<void(const std::string&, Slot&)>& work) {
    progress.begin(stage, ordered_.size());
    parallel_for(ordered_.size(), jobs_, [&](size_t index) {
      work(ordered_[index]->first, ordered_[index]->second);
      progress.step();
    });
  }

  // A first run that fails must leave a folder that the next one accepts.
  void claim_folder() const {
    make_folder(on_disk(kSupportFolder));
    try {
      write_entry(on_disk(kManifestPath), {.content = render_manifest({})});
    } catch (...) {
      rmdir(on_disk(kSupportFolder).c_str());
      throw;
    }
  }

  void stage(const std::string& path, Slot& slot, Bases& bases, Staging& staging) const {
    const HandEdit file{path, on_disk(path)};
    if (slot.wanted.empty() && slot.is_kept) {
      slot.diagnostic = {code::kPresenceDiffers, path, "gone from the input, and kept because it was edited here"};
    }
    if (slot.wanted.empty() || slot.wanted == kFolder) return;
    const bool is_a_file = slot.wanted.starts_with(kFilePrefix);
    if (is_a_file) bases.keep(*slot.entry, std::string_view(slot.wanted).substr(kFilePrefix.size()), staging);

    struct stat status {};
    const bool has_file = slot.found.starts_with(kFilePrefix) && lstat(file.on_disk.c_str(), &status) == 0;
    const uint32_t found_mode = status.st_mode & 0777U;
    // A change of mode is a hand edit too.
    const uint32_t mode = has_file && slot.recorded.mode == slot.entry->mode ? found_mode : slot.entry->mode;
    const auto with_mode = [&] {
      Entry entry = *slot.entry;
      entry.mode = mode;
      return entry;
    };
    if (slot.is_kept && slot.has_news()) {
      const auto last = std::string_view(slot.recorded.fingerprint);
      const bool can_merge = is_a_file && has_file && last.starts_with(kFilePrefix);
      slot.diagnostic =
          merge_hand_edit(file, can_merge ? bases.path_of(last.substr(kFilePrefix.size())) : "", with_mode(), staging);
    } else if (slot.is_kept) {
      slot.diagnostic = describe_hand_edit(file);
    } else if (slot.found != slot.wanted || (has_file && mode != found_mode)) {
      staging.add(file.on_disk, with_mode());
      if (slot.found.empty() && !slot.recorded.fingerprint.empty()) {
        slot.diagnostic = {code::kPresenceDiffers, path,
                           "deleted from the output, and written again; --exclude leaves it out"};
      }
    }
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

  std::string output_;
  const Tree& tree_;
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

void write_output_folder(const std::string& output, const Tree& tree, unsigned jobs, Progress& progress,
                         std::vector<Diagnostic>& diagnostics) {
  make_folders(output);
  const FolderLock lock(output);
  Writer writer(output, tree, jobs);
  writer.inspect(progress);
  writer.find_hand_edits();
  writer.write(progress, diagnostics);
}

}  // namespace paddlify
