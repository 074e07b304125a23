#include "project/source_tree.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "text/strings.h"

namespace paddlify {
namespace {

namespace fs = std::filesystem;

Entry entry_for(Entry::Type type, const struct stat& status, std::string origin, const WalkOptions& options) {
  return {type,         status.st_mode & 0777U, std::move(origin),
          std::nullopt, options.package,        static_cast<uint64_t>(status.st_size)};
}

class Walker {
 public:
  Walker(std::string root, const WalkOptions& options, Tree& tree, std::vector<Diagnostic>& diagnostics)
      : root_(std::move(root)), options_(options), tree_(tree), diagnostics_(diagnostics) {}

  void walk(std::vector<std::string> pending) {
    while (!pending.empty()) {
      const std::string path = std::move(pending.back());
      pending.pop_back();
      try {
        if (!visit(path)) continue;
        for (const std::string& name : list_folder(on_disk(path))) pending.push_back(join_name(path, name, '/'));
      } catch (const UserError& error) {
        report(code::kUnreadable, path, error.what());
      }
    }
  }

 private:
  std::string on_disk(std::string_view path) const { return concat({root_, "/", path}); }
  std::string in_tree(std::string_view path) const { return join_name(options_.prefix, path, '/'); }

  void report(Code code, std::string_view path, std::string message) {
    diagnostics_.push_back({code, in_tree(path), std::move(message), options_.package});
  }

  void add(std::string_view path, Entry::Type type, const struct stat& status, std::string origin) {
    tree_[in_tree(path)] = entry_for(type, status, std::move(origin), options_);
  }

  // Returns true for a folder whose contents belong in the tree.
  bool visit(const std::string& path) {
    const std::string origin = on_disk(path);
    struct stat status {};
    if (lstat(origin.c_str(), &status) != 0) throw_system_error("read", origin);
    if (last_part(path, '/') == "__pycache__" || origin == options_.output) return false;
    // The input may itself be an output, whose records are about that folder alone.
    if (is_one_of(path, {kManifestPath, kBaseFolder, kStagingFolder})) return false;
    if (options_.leaves_out && options_.leaves_out(path, S_ISDIR(status.st_mode))) return false;
    if (const char* reason = reason_to_skip(origin, status)) {
      report(code::kSkipped, path, concat({"left out: ", reason}));
      return false;
    }
    if (S_ISLNK(status.st_mode) && !is_followed(origin)) {
      add(path, Entry::Type::Link, status, link_target(path));
      return false;
    }
    if ((S_ISLNK(status.st_mode) && stat(origin.c_str(), &status) != 0) || access(origin.c_str(), R_OK) != 0)
      throw_system_error("read", origin);
    add(path, S_ISDIR(status.st_mode) ? Entry::Type::Folder : Entry::Type::File, status, origin);
    return S_ISDIR(status.st_mode);
  }

  const char* reason_to_skip(const std::string& origin, const struct stat& status) const {
    if (is_one_of(last_part(origin, '/'), {".git", ".hg", ".svn"})) return "version control data";
    if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) return nullptr;
    if (!S_ISDIR(status.st_mode)) return "not a regular file";
    if (!options_.package.empty()) return nullptr;
    if (is_file(origin + "/pyvenv.cfg") || is_folder(origin + "/conda-meta")) return "a Python environment";
    return is_file(concat({origin, "/", kManifestPath})) ? "the output of an earlier conversion" : nullptr;
  }

  // A link to Python code outside the tree would leave that code unconverted.
  bool is_followed(const std::string& origin) const {
    if (!is_file(origin)) return false;
    const std::string target = real_path(origin);
    return !is_within(target, root_, '/') && (!options_.package.empty() || origin.ends_with(".py"));
  }

  // The copy must reach the converted file if the target is inside the tree, and the same file otherwise.
  std::string link_target(const std::string& path) {
    const fs::path origin = on_disk(path);
    const fs::path written = fs::read_symlink(origin);
    const fs::path inner = (fs::path(path).parent_path() / written).lexically_normal();
    if (written.is_relative() && !is_within(inner.string(), "..", '/')) return written;
    std::string target = real_path(origin.parent_path() / written);
    if (is_within(target, root_, '/')) return fs::path(target).lexically_relative(origin.parent_path());
    const auto names =
        is_folder(target) && access(target.c_str(), R_OK) == 0 ? list_folder(target) : std::vector<std::string>{};
    if (std::any_of(names.begin(), names.end(), [](const std::string& name) { return name.ends_with(".py"); })) {
      report(code::kNotConverted, path, "links to Python code outside the input, which is not converted");
    }
    return written.is_absolute() ? written.string() : target;
  }

  std::string root_;
  const WalkOptions& options_;
  Tree& tree_;
  std::vector<Diagnostic>& diagnostics_;
};

}  // namespace

void add_source_tree(const std::string& root, const WalkOptions& options, Tree& tree,
                     std::vector<Diagnostic>& diagnostics) {
  if (is_folder(root)) {
    Walker(real_path(root), options, tree, diagnostics).walk(list_folder(root));
    return;
  }
  struct stat status {};
  if (stat(root.c_str(), &status) != 0 || access(root.c_str(), R_OK) != 0) throw_system_error("read", root);
  if (!S_ISREG(status.st_mode)) throw UserError(root + " is neither a folder nor a regular file");
  tree[join_name(options.prefix, last_part(root, '/'), '/')] = entry_for(Entry::Type::File, status, root, options);
}

}  // namespace paddlify
