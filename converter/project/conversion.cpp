#include "project/conversion.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <tuple>

#include "project/build_files.h"
#include "project/bundling.h"
#include "project/cpp_sources.h"
#include "project/dependencies.h"
#include "project/output_folder.h"
#include "project/package_parts.h"
#include "project/requirements.h"
#include "project/runtime_package.h"
#include "project/source_tree.h"
#include "python/translate.h"
#include "rules/rule_loader.h"
#include "text/unified_diff.h"

namespace paddlify {
namespace {

// Roots of the paths by which modules find each other.
constexpr std::string_view kProjectRoot = "project";
constexpr std::string_view kPackageRoot = "packages";

struct PythonFile : EditedFile {
  std::unique_ptr<Module> module;  // Null if it could not be read or parsed.
};

RuleSet load_all_rules(const std::vector<std::string>& user_files) {
  RuleSet rules;
  for (const RuleFile& file : builtin_rule_files()) load_rules(file, rules);
  for (const std::string& path : user_files) load_rules({path, read_file(path)}, rules);
  return rules;
}

bool is_python(const std::string& path, const Entry& entry) {
  if (path.ends_with(".py") || path.ends_with(".pyi") || path.ends_with(".pyw")) return true;
  if (contains(last_part(path, '/'), ".")) return false;
  const std::string head = read_file(entry.origin, 128);
  return head.starts_with("#!") && contains(first_part(head, '\n'), "python");
}

// Kinds of file that can depend on torch, and that are only copied.
bool may_name_torch(std::string_view path) {
  const auto name = last_part(path, '/');
  return is_one_of(last_part(name), {"ipynb", "pyx", "mm", "hip", "sycl"}) ||
         is_one_of(name, {"pyproject.toml", "setup.cfg", "environment.yml", "environment.yaml", "Pipfile"});
}

class Conversion {
 public:
  explicit Conversion(const Request& request)
      : request_(request),
        rules_(load_all_rules(request.rule_files)),
        output_(request.output.empty() ? "" : real_path(request.output)),
        // The input may itself be a package, which its modules import by name.
        project_location_(join_name(
            kProjectRoot, is_folder(request.source) ? last_part(real_path(request.source), '/') : "_", '/')) {}

  void read() {
    for (const std::string& name : request_.packages) {
      if (rules_.redirects.contains(name) || name == "paddle" || name == kRuntimeModule) {
        throw UserError(concat({"--with ", name, ": this package is provided, not converted"}));
      }
    }
    if (request_.goal == Request::Goal::Convert) check_output_folder(output_, request_.source);
    auto& diagnostics = result_.report.diagnostics;
    add_source_tree(request_.source, {.excludes = request_.excludes, .output = output_}, tree_, diagnostics);
    parse_new_files();
    if (!request_.packages.empty()) read_packages();
    for (const auto& [path, entry] : tree_) {
      if (entry.type != Entry::Type::Folder) ++tally_of(entry).other_files;
    }
    for (const PythonFile& file : files_) --tally_of(*file.entry).other_files;
  }

  void translate_cpp() {
    std::vector<EditedFile> candidates;
    for (auto& [path, entry] : tree_) {
      if (entry.type == Entry::Type::File && is_cpp_file(path)) candidates.push_back({&path, &entry});
    }
    other_files_ = convert_cpp_files(std::move(candidates), request_);
    for (const EditedFile& file : other_files_) {
      Tally& tally = tally_of(*file.entry);
      ++tally.cpp_files;
      --tally.other_files;
      builds_extension_ |= file.entry->package.empty();
    }
  }

  void translate() {
    const ProjectIndex index = index_of(modules());
    uses_torch_ = index.uses_torch() || builds_extension_;
    for_each_file(0, [&](PythonFile& file) { translate(file, index); });
    for (const PythonFile& file : files_) {
      Tally& tally = tally_of(*file.entry);
      ++tally.python_files;
      if (!file.edits.empty()) ++tally.changed_files;
      if (is_prepared(file)) setup_scripts_.insert(*file.path);
    }
    for (auto& [path, entry] : tree_) {
      if (entry.type == Entry::Type::File && entry.package.empty()) translate_other_file(path, entry);
    }
    for (const EditedFile* file : all_files()) add_to_report(*file);
  }

  void diff() {
    for (const EditedFile* file : all_files()) {
      if (file->edits.empty() || !file->entry->package.empty()) continue;
      result_.diff += unified_diff(*file->path, file->source, file->entry->content.value_or(""), file->edits);
    }
  }

  void write() {
    const auto support = tree_.try_emplace(std::string(kSupportFolder), Entry{Entry::Type::Folder, 0755}).first;
    if (support->second.type != Entry::Type::Folder) {
      throw UserError(
          concat({"the input holds ", kSupportFolder, ", a name that the output needs; leave it out with --exclude"}));
    }
    add_support_packages();
    std::vector<FileMap> maps;
    for (const EditedFile* file : all_files()) {
      if (!file->edits.empty()) maps.push_back({*file->path, &file->edits});
    }
    tree_[concat({kSupportFolder, "/source_map.json"})] = {.content = render_source_map(maps)};
    write_output_folder(output_, tree_, request_.jobs, result_.report.diagnostics);
  }

  Result finish() && {
    auto& diagnostics = result_.report.diagnostics;
    // The project's own come last, nearest to the summary.
    const auto position = [](const Diagnostic& d) {
      return std::make_tuple(d.package.empty(), std::string_view(d.path), d.line, d.column);
    };
    std::stable_sort(diagnostics.begin(), diagnostics.end(),
                     [&](const auto& a, const auto& b) { return position(a) < position(b); });
    return std::move(result_);
  }

 private:
  std::vector<const Module*> modules() const {
    std::vector<const Module*> parsed;
    for (const PythonFile& file : files_) {
      if (file.module) parsed.push_back(file.module.get());
    }
    return parsed;
  }

  ProjectIndex index_of(const std::vector<const Module*>& parsed) const {
    return {parsed, {project_location_, project_location_ + "/src", std::string(kPackageRoot)}, rules_};
  }

  // Largest first, so that no thread is left alone with a big file at the end.
  void for_each_file(size_t first, const std::function<void(PythonFile&)>& work) {
    std::vector<PythonFile*> order;
    for (size_t i = first; i < files_.size(); ++i) order.push_back(&files_[i]);
    std::sort(order.begin(), order.end(), [](auto* a, auto* b) { return a->source.size() > b->source.size(); });
    parallel_for(order.size(), request_.jobs, [&](size_t i) { work(*order[i]); });
  }

  void parse_new_files() {
    const size_t first = files_.size();
    for (auto& [path, entry] : tree_) {
      if (entry.type == Entry::Type::File && examined_.insert(&entry).second && is_python(path, entry)) {
        files_.push_back({{&path, &entry}});
      }
    }
    for_each_file(first, [](PythonFile& file) { file.source = read_file(file.entry->origin); });
    for_each_file(first, [&](PythonFile& file) { parse(file); });
  }

  void read_packages() {
    const std::vector<const Module*> own = modules();
    dependencies_ = add_dependencies(request_.packages, {own, index_of(own)}, rules_, request_.python, tree_,
                                     result_.report.diagnostics);
    HeldParts parts(request_.packages, rules_, tree_);
    size_t followed = 0;
    do {
      for (; followed < files_.size(); ++followed) {
        const PythonFile& file = files_[followed];
        if (file.module) parts.release_imported(*file.module, package_of(file));
      }
      parse_new_files();
    } while (followed < files_.size());
  }

  // The dotted name of the folder of a --with package's file.
  static std::string package_of(const PythonFile& file) {
    if (file.entry->package.empty()) return "";
    std::string name(parent_of(std::string_view(*file.path).substr(kSupportFolder.size() + 1), '/'));
    std::replace(name.begin(), name.end(), '/', '.');
    return name;
  }

  Tally& tally_of(const Entry& entry) {
    return entry.package.empty() ? result_.report.project : result_.report.packages[entry.package];
  }

  std::vector<const EditedFile*> all_files() const {
    std::vector<const EditedFile*> all;
    all.reserve(files_.size() + other_files_.size());
    for (const EditedFile& file : files_) all.push_back(&file);
    for (const EditedFile& file : other_files_) all.push_back(&file);
    return all;
  }

  static bool is_prepared(const PythonFile& file) {
    return std::any_of(file.edits.begin(), file.edits.end(),
                       [](const MappedEdit& edit) { return edit.rule == kSetupRule; });
  }

  void translate_other_file(const std::string& path, Entry& entry) {
    const bool is_packaging = is_one_of(last_part(path, '/'), {"pyproject.toml", "setup.cfg"}) &&
                              setup_scripts_.contains(join_name(parent_of(path, '/'), "setup.py", '/'));
    if (is_packaging || (builds_extension_ && is_cmake_file(path))) {
      EditedFile& file = other_files_.emplace_back(EditedFile{&path, &entry, read_file(entry.origin)});
      is_packaging ? convert_packaging_file(file) : convert_cmake_file(file);
    } else if (links_libtorch(path, entry)) {
      result_.report.diagnostics.push_back(
          {code::kCompiledExtension, path, "compiled against libtorch, so it will not load"});
    } else if (may_name_torch(path) && contains_word(read_file(entry.origin), kTorch)) {
      result_.report.diagnostics.push_back({code::kNotConverted, path, "names torch, and is copied unchanged"});
    }
  }

  void parse(PythonFile& file) const {
    const std::string location = file.entry->package.empty()
                                     ? join_name(project_location_, *file.path, '/')
                                     : concat({kPackageRoot, file.path->substr(kSupportFolder.size())});
    try {
      file.module = std::make_unique<Module>(location, file.source);
    } catch (const SyntaxError& error) {
      file.report(code::kSyntaxError, LineIndex(file.source), error.offset,
                  concat({error.what(), "; the file is copied unchanged"}));
    }
  }

  void translate(PythonFile& file, const ProjectIndex& index) const {
    if (!file.module) return;
    Translation translation = paddlify::translate(*file.module, index, rules_);
    file.uses = std::move(translation.uses);
    if (!translation.findings.empty()) {
      const LineIndex lines(file.source);
      for (Finding& finding : translation.findings)
        file.report(finding.code, lines, finding.offset, std::move(finding.message));
    }
    if (file.entry->package.empty() && (builds_extension_ || !translation.edits.empty())) {
      // First, since insertions at one place keep their order.
      if (auto edit = prepare_setup_script(*file.path, *file.module))
        translation.edits.insert(translation.edits.begin(), std::move(*edit));
    }
    file.apply(std::move(translation.edits));
  }

  void add_to_report(const EditedFile& file) {
    Report& report = result_.report;
    Tally& tally = tally_of(*file.entry);
    for (const auto& [name, counts] : file.uses) {
      tally.uses += counts;
      if (file.entry->package.empty()) report.uses[name] += counts;
    }
    report.diagnostics.insert(report.diagnostics.end(), file.diagnostics.begin(), file.diagnostics.end());
  }

  std::set<std::string> script_folders() const {
    std::set<std::string> folders{""};
    for (const PythonFile& file : files_) {
      const auto folder = parent_of(*file.path, '/');
      if (is_within(folder, kSupportFolder, '/')) continue;
      const bool in_package = tree_.contains(join_name(folder, "__init__.py", '/'));
      if (!in_package || (file.module && looks_like_script(*file.module))) folders.emplace(folder);
    }
    return folders;
  }

  void add_support_packages() {
    std::vector<std::string> packages;
    for (const Dependency& dependency : dependencies_) {
      packages.insert(packages.end(), dependency.modules.begin(), dependency.modules.end());
    }
    if (uses_torch_) {
      std::string wheel;
      if (request_.bundle) {
        add_unpacked_runtime(request_.runtime, tree_);
        packages.emplace_back(kRuntimeModule);
      } else {
        wheel = add_runtime_wheel(request_.runtime, request_.jobs, tree_);
      }
      for (const std::string& script : setup_scripts_) add_build_support(script, request_.runtime, tree_);
      rewrite_requirements(tree_, wheel, dependencies_, rules_, result_.report.diagnostics);
    }
    if (!packages.empty()) add_forwarding_modules(script_folders(), packages, tree_);
  }

  const Request& request_;
  RuleSet rules_;
  std::string output_;
  std::string project_location_;
  Tree tree_;
  std::vector<Dependency> dependencies_;
  std::deque<PythonFile> files_;  // Modules point into their sources, which therefore must not move.
  std::unordered_set<const Entry*> examined_;
  std::vector<EditedFile> other_files_;  // C++, and the files that build it.
  std::set<std::string> setup_scripts_;
  bool uses_torch_ = false;
  bool builds_extension_ = false;
  Result result_;
};

}  // namespace

Result run_conversion(const Request& request, const std::function<void(std::string_view)>& progress) {
  Conversion conversion(request);
  progress("loaded the rules");
  conversion.read();
  progress("parsed");
  conversion.translate_cpp();
  conversion.translate();
  progress("translated");
  if (request.goal == Request::Goal::Diff) conversion.diff();
  if (request.goal == Request::Goal::Convert) {
    conversion.write();
    progress("wrote the output");
  }
  return std::move(conversion).finish();
}

}  // namespace paddlify
