#include "output/hand_edits.h"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "system/git.h"

namespace paddlify {
namespace {

// Files that the converter does not read get a base within these bounds, so that a data set is not doubled.
constexpr uint64_t kLargestSmallFile = 256U << 10U;
constexpr size_t kMostSmallFiles = 2000;

constexpr std::string_view kOurLabel = "your edits";
constexpr std::string_view kConflictMark = "<<<<<<< your edits";
constexpr std::string_view kNewSuffix = ".paddlify-new";

Diagnostic conflict_in(const std::string& path, std::string_view text) {
  const auto at = static_cast<Offset>(text.find(kConflictMark));
  return {.code = code::kConflict,
          .path = path,
          .message = "your edits and the input's changes conflict; both are kept, between marks",
          .place = Locator(text).place_of({at, at + static_cast<Offset>(kConflictMark.size())})};
}

Diagnostic conflict_beside(const std::string& path, std::string_view other, std::string_view cause) {
  return {code::kConflict, path,
          concat({cause, "; yours is kept, and the new conversion is ", last_part(other, '/'),
                  ". Take what you need from that, then delete it"})};
}

Diagnostic put_beside(const HandEdit& file, const Entry& entry, std::string_view cause, Staging& staging) {
  const std::string first = concat({file.on_disk, kNewSuffix});
  std::string target = first;
  for (int number = 2; exists(target); ++number) target = concat({first, ".", std::to_string(number)});
  staging.add(target, entry);
  return conflict_beside(file.path, target, cause);
}

}  // namespace

Bases::Bases(const std::string& output, const Tree& tree) : folder_(concat({output, "/", kBaseFolder})) {
  if (real_path(folder_) != folder_) throw UserError(folder_ + " is a link; remove it");
  make_folder(folder_);
  for (std::string& name : list_folder(folder_)) present_.insert(std::move(name));
  std::vector<std::pair<ptrdiff_t, const Entry*>> by_depth;
  for (const auto& [path, entry] : tree) {
    const bool is_small = (entry.content ? entry.content->size() : entry.size) <= kLargestSmallFile;
    if (entry.type == Entry::Type::File && !entry.is_source && is_small && !is_within(path, kSupportFolder, '/')) {
      by_depth.emplace_back(std::count(path.begin(), path.end(), '/'), &entry);
    }
  }
  std::stable_sort(by_depth.begin(), by_depth.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (size_t at = 0; at < by_depth.size() && at < kMostSmallFiles; ++at) small_files_.insert(by_depth[at].second);
}

void Bases::keep(const Entry& entry, std::string_view digest, Staging& staging) {
  if (!entry.is_source && !small_files_.contains(&entry)) return;
  {
    const std::lock_guard lock(mutex_);
    if (!kept_.emplace(digest).second || present_.contains(digest)) return;
  }
  Entry base{.content = content_of(entry)};
  // A private file's copy is private too.
  base.mode = entry.mode & 0666U;
  if (base.content->find('\0') == std::string::npos) staging.add(concat({folder_, "/", digest}), base);
}

std::string Bases::path_of(std::string_view digest) const {
  const std::string path = concat({folder_, "/", digest});
  return present_.contains(digest) && is_file(path) && digest_of_file(path) == digest ? path : "";
}

void Bases::remove_others() const {
  for (const std::string& digest : present_) {
    if (!kept_.contains(digest)) unlink(concat({folder_, "/", digest}).c_str());
  }
}

Diagnostic merge_hand_edit(const HandEdit& file, const std::string& base, const Entry& entry, Staging& staging) {
  if (base.empty())
    return put_beside(file, entry, "both sides changed, and there is no text in common to merge", staging);
  const auto merge = git::merge_files({std::string(kOurLabel), file.on_disk}, {"last conversion", base},
                                      {"new conversion", staging.hold(file.on_disk, entry)});
  if (!merge) return put_beside(file, entry, "both sides changed, and merging needs git and a text file", staging);
  const std::string& text = *merge;
  // Jupyter cannot open a notebook with marks in it.
  if (file.path.ends_with(".ipynb") && !nlohmann::json::accept(replaced(text, "NaN", "0"))) {
    return put_beside(file, entry, "your edits and the input's changes conflict", staging);
  }
  staging.add(file.on_disk, {.mode = entry.mode, .content = text});
  if (contains(text, kConflictMark)) return conflict_in(file.path, text);
  return {code::kKeptChanges, file.path, "your edits are merged with the input's changes"};
}

Diagnostic describe_hand_edit(const HandEdit& file) {
  if (const std::string other = concat({file.on_disk, kNewSuffix}); exists(other)) {
    return conflict_beside(file.path, other, "an earlier conflict is still open");
  }
  if (is_file(file.on_disk) && file_contains(file.on_disk, {kConflictMark})) {
    return conflict_in(file.path, read_file(file.on_disk));
  }
  return {code::kKeptChanges, file.path, "changed in the output since the last conversion, and kept"};
}

}  // namespace paddlify
