#include "project/ignore_rules.h"

#include <fnmatch.h>

#include <algorithm>

#include "system/files.h"
#include "system/git.h"
#include "text/encodings.h"

namespace paddlify {
namespace {

constexpr std::string_view kAnyFolders = "**";
constexpr size_t kLargestIgnoreFile = 1U << 20U;

bool parts_match(const std::vector<std::string>& pattern, const std::vector<std::string>& names) {
  size_t part = 0;
  std::optional<std::pair<size_t, size_t>> retry;  // After the last "**", and the next name that it could take.
  for (size_t name = 0; name < names.size();) {
    if (part < pattern.size() && pattern[part] == kAnyFolders) {
      retry = {++part, name};
    } else if (part < pattern.size() && fnmatch(pattern[part].c_str(), names[name].c_str(), 0) == 0) {
      ++part;
      ++name;
    } else if (retry) {
      part = retry->first;
      name = ++retry->second;
    } else {
      return false;
    }
  }
  return part == pattern.size();
}

std::string text_if_present(const std::string& path) {
  return is_file(path) ? read_file(path, kLargestIgnoreFile) : "";
}

}  // namespace

IgnoreFile::IgnoreFile(std::string_view text) {
  for (auto line : lines_of(text.substr(mark_size(text)))) {
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
    Pattern pattern{std::string(line), {}, line.starts_with('!'), line.ends_with('/')};
    if (line.starts_with('#')) continue;
    if (pattern.is_negated) line.remove_prefix(1);
    if (pattern.needs_folder && !line.empty()) line.remove_suffix(1);
    if (!contains(line, "/")) pattern.parts.emplace_back(kAnyFolders);
    if (line.starts_with('/')) line.remove_prefix(1);
    if (line.empty()) continue;
    for (const auto part : split(line, '/')) pattern.parts.emplace_back(part);
    // At the end, it stands for at least one name.
    if (pattern.parts.back() == kAnyFolders) pattern.parts.emplace_back("*");
    patterns_.push_back(std::move(pattern));
  }
}

const IgnoreFile::Pattern* IgnoreFile::match(std::string_view path, bool is_folder) const {
  if (patterns_.empty()) return nullptr;
  const auto parts = split(path, '/');
  const std::vector<std::string> names(parts.begin(), parts.end());
  const auto last = std::find_if(patterns_.rbegin(), patterns_.rend(), [&](const Pattern& pattern) {
    return (is_folder || !pattern.needs_folder) && parts_match(pattern.parts, names);
  });
  return last == patterns_.rend() ? nullptr : &*last;
}

IgnoreRules::IgnoreRules(const std::string& root) : root_(root), top_(git::work_tree_of(root)) {
  bool is_own_top = top_.empty();
  if (!is_own_top && top_ != root) inside_ = root.substr(top_.size() + 1);
  // Whoever names an ignored folder wants it, and the rules around it were not written for it.
  for (std::string_view folder = inside_; !folder.empty(); folder = parent_of(folder, '/')) {
    is_own_top = is_own_top || !matching_pattern(folder, true).empty();
  }
  if (!is_own_top) return;
  top_ = root;
  inside_.clear();
  files_.clear();
}

// `path` is relative to the top. The nearest file decides.
std::string IgnoreRules::matching_pattern(std::string_view path, bool is_folder) {
  for (auto folder = parent_of(path, '/');; folder = parent_of(folder, '/')) {
    auto file = files_.find(folder);
    if (file == files_.end()) {
      const std::string own = folder.empty() ? text_if_present(top_ + "/.git/info/exclude") + "\n" : "";
      const std::string text = text_if_present(concat({top_, "/", folder, "/.gitignore"}));
      file = files_.emplace(folder, IgnoreFile(own + text.substr(mark_size(text)))).first;
    }
    if (const auto* pattern = file->second.match(path.substr(folder.empty() ? 0 : folder.size() + 1), is_folder)) {
      return pattern->is_negated ? "" : pattern->text;
    }
    if (folder.empty()) return "";
  }
}

bool IgnoreRules::is_tracked(const std::string& path) {
  if (!tracked_) {
    tracked_.emplace();
    const auto files = exists(top_ + "/.git") ? git::tracked_files(root_) : std::nullopt;
    for (const std::string& file : files.value_or(std::vector<std::string>{})) {
      for (std::string_view name = file; !name.empty() && tracked_->emplace(name).second;) name = parent_of(name, '/');
    }
  }
  return tracked_->contains(path);
}

std::string IgnoreRules::reason_to_ignore(const std::string& path, bool is_folder) {
  const std::string* inherited = find_in(entered_, parent_of(path, '/'));
  std::string pattern = inherited != nullptr ? *inherited : matching_pattern(join_name(inside_, path, '/'), is_folder);
  if (pattern.empty() || !is_tracked(path)) return pattern;
  if (is_folder) entered_[path] = pattern;
  return "";
}

}  // namespace paddlify
