#include "cli/settings.h"

#include <algorithm>

#include "system/files.h"
#include "text/encodings.h"
#include "text/toml.h"

namespace paddlify {
namespace {

constexpr int64_t kSettingsVersion = 1;
constexpr size_t kLargestSettingsFile = 4U << 20U;

class SettingsFile {
 public:
  explicit SettingsFile(std::string path)
      : path_(std::move(path)),
        folder_(folder_of(path_)),
        text_(decode_document(path_, read_file(path_, kLargestSettingsFile))) {
    try {
      root_ = parse_toml(text_);
    } catch (const TomlError& error) {
      fail(error.offset, error.what());
    }
  }

  const TomlValue& root() const { return root_; }
  const TomlValue* own_table() const {
    return root_.find("tool") == nullptr ? nullptr : root_.find("tool")->find("paddlify");
  }

  void apply(const TomlValue& table, const std::string& input_folder, bool is_whole_folder,
             Arguments& arguments) const {
    if (table.type != TomlValue::Type::Table) fail(table, "must be a table");
    if (const TomlValue* version = table.find("version"); version != nullptr && number(*version) != kSettingsVersion) {
      fail(*version, "must be 1; a later paddlify may read this file");
    }
    Arguments unused;
    Request& request = arguments.request;
    // What concerns the output is about the whole project, so it does not apply to a part.
    Arguments& for_project = is_whole_folder && real_path(input_folder) == folder_ ? arguments : unused;
    Arguments& for_folder = is_whole_folder ? arguments : unused;
    for (const TomlValue& value : table.children) {
      if (value.key == "output") {
        const std::string output = resolved(text(value));
        const bool takes_output = request.goal != Request::Goal::InPlace && request.output.empty();
        if (takes_output) for_project.request.output = output;
      } else if (value.key == "with") {
        for (const std::string& name : texts(value)) for_folder.request.packages.push_back(name);
      } else if (value.key == "bundle") {
        for_folder.bundle = arguments.bundle.value_or(flag(value));
      } else if (value.key == "respect-gitignore") {
        arguments.respects_gitignore = arguments.respects_gitignore.value_or(flag(value));
      } else if (value.key == "exclude") {
        for (const std::string& glob : texts(value)) add_exclusion(glob, real_path(input_folder), request.excludes);
      } else if (value.key == "rules") {
        prepend(paths(value), request.rule_files);
      } else if (value.key == "include-dirs") {
        for (const std::string& folder : paths(value)) request.include_folders.push_back(folder);
      } else if (value.key == "defines") {
        prepend(texts(value), request.definitions);
      } else if (value.key == "output-format") {
        if (std::count(kOutputFormats.begin(), kOutputFormats.end(), text(value)) == 0)
          fail(value, "must be one of " + joined(kOutputFormats));
        if (arguments.format.empty()) arguments.format = value.text;
      } else if (value.key == "jobs") {
        if (number(value) < 1 || number(value) > 1024) fail(value, "must be from 1 to 1024");
        if (request.jobs == 0) request.jobs = static_cast<unsigned>(value.number);
      } else if (value.key == "python") {
        fail(value, "would let a project choose a program to run; pass --python, or set PADDLIFY_PYTHON");
      } else if (value.key != "version") {
        fail(value,
             "is no setting; there are bundle, defines, exclude, include-dirs, jobs, output, output-format, "
             "respect-gitignore, rules, version and with");
      }
    }
  }

 private:
  [[noreturn]] void fail(Offset offset, std::string_view cause) const {
    throw UserError(concat({path_, ":", std::to_string(LineIndex(text_).line_of(offset)), ": ", cause}));
  }
  [[noreturn]] void fail(const TomlValue& value, std::string_view cause) const {
    fail(value.key_range.begin, concat({"'", value.key, "' ", cause}));
  }

  const std::string& text(const TomlValue& value) const {
    if (value.type != TomlValue::Type::String || value.text.empty()) fail(value, "must be a string that is not empty");
    return value.text;
  }

  bool flag(const TomlValue& value) const {
    if (value.type != TomlValue::Type::Boolean) fail(value, "must be true or false");
    return value.number != 0;
  }

  int64_t number(const TomlValue& value) const {
    if (value.type != TomlValue::Type::Integer) fail(value, "must be a whole number");
    return value.number;
  }

  std::vector<std::string> texts(const TomlValue& value) const {
    std::vector<std::string> found;
    for (const TomlValue& item : value.children) {
      if (item.type == TomlValue::Type::String) found.push_back(item.text);
    }
    if (value.type != TomlValue::Type::Array || found.size() < value.children.size())
      fail(value, "must be a list of strings");
    return found;
  }

  std::string resolved(const std::string& path) const {
    return path.starts_with('/') ? path : concat({folder_, "/", path});
  }

  std::vector<std::string> paths(const TomlValue& value) const {
    std::vector<std::string> found = texts(value);
    for (std::string& path : found) path = resolved(path);
    return found;
  }

  // Of two, the later wins.
  static void prepend(const std::vector<std::string>& values, std::vector<std::string>& list) {
    list.insert(list.begin(), values.begin(), values.end());
  }

  // A pattern with a slash starts from this file's folder, and the walk from the input's.
  void add_exclusion(std::string_view glob, const std::string& input_folder, std::vector<std::string>& globs) const {
    const bool is_below = is_within(input_folder, folder_, '/') && input_folder != folder_;
    if (!is_below || !contains(glob.substr(0, glob.size() - 1), "/") || glob.starts_with('*')) {
      globs.emplace_back(glob);
      return;
    }
    if (glob.starts_with("./")) glob.remove_prefix(2);
    const std::string way = input_folder.substr(folder_.size() + 1) + "/";
    if (glob.starts_with(way)) globs.push_back(concat({"./", glob.substr(way.size())}));
  }

  std::string path_, folder_, text_;
  TomlValue root_;
};

// A file that is about other tools alone is not parsed, so its faults stop nothing.
bool may_hold_settings(const std::string& path) {
  if (!is_file(path)) return false;
  const std::string bytes = read_file(path, kLargestSettingsFile);
  return contains(utf16_encoding(bytes).empty() ? bytes : shown_as_utf8(bytes, utf16_encoding(bytes)), "paddlify");
}

}  // namespace

void apply_settings(const std::string& folder, bool is_whole_folder, Arguments& arguments) {
  if (!arguments.settings_file.empty()) {
    const SettingsFile file(arguments.settings_file);
    const bool is_shared =
        file.root().find("tool") != nullptr || last_part(arguments.settings_file, '/') == "pyproject.toml";
    if (is_shared && file.own_table() == nullptr) throw UserError(arguments.settings_file + " has no [tool.paddlify]");
    return file.apply(is_shared ? *file.own_table() : file.root(), folder, is_whole_folder, arguments);
  }
  for (std::string at = real_path(folder); !arguments.is_isolated && !at.empty();
       at.resize(parent_of(at, '/').size())) {
    if (may_hold_settings(at + "/pyproject.toml")) {
      const SettingsFile file(at + "/pyproject.toml");
      if (file.own_table() != nullptr) return file.apply(*file.own_table(), folder, is_whole_folder, arguments);
    }
    // Settings above a repository belong to another project.
    if (exists(at + "/.git")) return;
  }
}

}  // namespace paddlify
