#include "project/conversion.h"

#include <algorithm>
#include <future>
#include <tuple>

#include "formats/requirements.h"
#include "output/in_place.h"
#include "output/output_folder.h"
#include "project/cpp_sources.h"
#include "project/dependencies.h"
#include "project/other_files.h"
#include "project/package_parts.h"
#include "project/runtime_package.h"
#include "project/selection.h"
#include "project/support_files.h"
#include "rules/rule_loader.h"
#include "text/unified_diff.h"

namespace paddlify {
namespace {

using Goal = Request::Goal;

RuleSet load_all_rules(const std::vector<std::string>& user_files) {
  RuleSet rules;
  for (const RuleFile& file : builtin_rule_files()) load_rules(file, rules);
  for (const std::string& path : user_files) load_rules({path, read_file(path, kLargestRuleFile + 1)}, rules);
  return rules;
}

// Beside the loading of the rules: these two are most of a small run.
std::future<Entry> start_packing(const Request& request) {
  const bool writes = request.goal == Goal::Folder || request.goal == Goal::InPlace;
  if (!writes || request.bundle || !request.has_support_folder()) return {};
  return std::async([&request] { return runtime_wheel(request.runtime, request.jobs); });
}

class Conversion {
 public:
  Conversion(const Request& request, Progress& progress)
      : request_(request),
        progress_(progress),
        wheel_(start_packing(request)),
        rules_(load_all_rules(request.rule_files)),
        output_(request.output.empty() ? "" : real_path(request.output)),
        python_(request, rules_, progress) {}

  Result run() && {
    check_request();
    read_project();
    if (!request_.packages.empty()) read_packages();
    const ProjectIndex index = python_.index();
    const FormatContext context = format_context(index);
    translate(index, context);
    gather_report();
    if (request_.goal == Goal::Diff) diff();
    if (request_.goal == Goal::Text) result_.text = content_of(tree_.begin()->second);
    if (request_.goal == Goal::Folder || request_.goal == Goal::InPlace) write(context);
    // The project's own come last, nearest to the summary.
    const auto position = [](const Diagnostic& d) {
      return std::make_tuple(d.package.empty(), std::string_view(d.path), d.place.line, d.place.column);
    };
    std::stable_sort(diagnostics().begin(), diagnostics().end(),
                     [&](const auto& a, const auto& b) { return position(a) < position(b); });
    return std::move(result_);
  }

 private:
  std::vector<Diagnostic>& diagnostics() { return result_.report.diagnostics; }

  void check_request() const {
    for (const std::string& name : request_.packages) {
      if (rules_.redirects.contains(name) || name == "paddle" || name == kRuntimeModule) {
        throw UserError(concat({"--with ", name, ": this package is provided, not converted"}));
      }
    }
    if (!exists(request_.source)) throw_system_error("read", request_.source);
    if (request_.goal == Goal::Folder) check_output_folder(output_, request_.source);
    if (request_.goal == Goal::InPlace) check_clean_work_tree(request_.source);
  }

  // What an earlier conversion added, and rule files, name torch on purpose.
  bool is_ours(const std::string& path, const Entry& entry) const {
    if (!entry.package.empty()) return false;
    const auto is_same = [&](const std::string& file) { return real_path(file) == entry.origin; };
    return is_within(path, kSupportFolder, '/') ||
           (path.ends_with(".json") && std::any_of(request_.rule_files.begin(), request_.rule_files.end(), is_same));
  }

  // Sorts the files that are new in the tree by their kinds, and parses the Python among them.
  void read_new_files() {
    std::vector<EditedFile> python;
    for (auto& [path, entry] : tree_) {
      if (is_ours(path, entry) || !examined_.insert(&entry).second) continue;
      const FileKind kind = kind_of(path, entry);
      if (kind != FileKind::Data)
        (holds_python(kind) ? python : kind == FileKind::Cpp ? cpp_ : others_).push_back({&path, &entry, kind});
    }
    python_.add(std::move(python));
  }

  void read_project() {
    progress_.begin("finding files", 0);
    Selection selection(request_, output_, tree_, diagnostics());
    do {
      read_new_files();
    } while (selection.has_ignored() && selection.add_ignored_modules(python_.imported_names()));
    selection.report_ignored();
  }

  void read_packages() {
    progress_.begin("finding packages", 0);
    dependencies_ = add_dependencies(request_.packages, {python_.modules(), python_.index()}, rules_, request_.python,
                                     tree_, diagnostics());
    HeldParts parts(request_.packages, rules_, tree_);
    size_t followed = 0;
    do {
      for (; followed < python_.all().size(); ++followed) {
        const PythonFile& file = python_.all()[followed];
        for (const Module* module : file.modules()) parts.release_imported(*module, file.package_name());
      }
      read_new_files();
    } while (followed < python_.all().size());
  }

  FormatContext format_context(const ProjectIndex& index) const {
    FormatContext context{rules_, [&index](std::string_view package) {
                            return index.module_at(index.find_in_roots(package).value_or("")) != nullptr;
                          }};
    if (!request_.bundle && request_.has_support_folder()) context.wheel = runtime_wheel_path();
    for (const Dependency& dependency : dependencies_) {
      if (!dependency.distribution.empty()) context.converted.insert(normalised_name(dependency.distribution));
      context.inherited.insert(context.inherited.end(), dependency.requirements.begin(), dependency.requirements.end());
    }
    return context;
  }

  void translate(const ProjectIndex& index, const FormatContext& context) {
    if (!cpp_.empty()) progress_.begin("converting C++", 0);
    cpp_ = convert_cpp_files(std::move(cpp_), request_);
    OtherFileFacts facts;
    facts.builds_extension =
        std::any_of(cpp_.begin(), cpp_.end(), [](const EditedFile& file) { return file.is_own(); });
    python_.translate(index, context, facts.builds_extension);
    facts.needs_runtime = index.uses_torch() || facts.builds_extension;
    for (const PythonFile& file : python_.all()) {
      facts.needs_runtime |= !file.edits.empty();
      if (file.preparation != Preparation::None) facts.prepared_folders.emplace(parent_of(*file.path, '/'));
    }
    others_ = convert_other_files(std::move(others_), context, facts, request_.jobs);
    needs_runtime_ = facts.needs_runtime || std::any_of(others_.begin(), others_.end(),
                                                        [](const EditedFile& file) { return !file.edits.empty(); });
  }

  std::vector<const EditedFile*> all_files() const {
    std::vector<const EditedFile*> all;
    all.reserve(python_.all().size() + cpp_.size() + others_.size());
    for (const EditedFile& file : python_.all()) all.push_back(&file);
    for (const EditedFile& file : cpp_) all.push_back(&file);
    for (const EditedFile& file : others_) all.push_back(&file);
    return all;
  }

  void gather_report() {
    Report& report = result_.report;
    const auto tally_of = [&](const Entry& entry) -> Tally& {
      return entry.package.empty() ? report.project : report.packages[entry.package];
    };
    for (const auto& [path, entry] : tree_) {
      if (entry.type != Entry::Type::Folder) ++tally_of(entry).other_files;
    }
    for (const EditedFile* file : all_files()) {
      Tally& tally = tally_of(*file->entry);
      count_file(*file, tally);
      OutcomeCounts uses;
      for (const auto& [name, counts] : file->uses) {
        uses += counts;
        if (file->is_own()) report.uses[name] += counts;
      }
      tally.uses += uses;
      if (file->is_own() && !(file->edits.empty() && file->uses.empty())) report.files[*file->path] = uses;
      diagnostics().insert(diagnostics().end(), file->diagnostics.begin(), file->diagnostics.end());
    }
  }

  static void count_file(const EditedFile& file, Tally& tally) {
    const bool is_python = holds_python(file.kind);
    const uint32_t changed = file.edits.empty() ? 0 : 1;
    if (is_python || file.kind == FileKind::Cpp) {
      --tally.other_files;
      ++(is_python ? tally.python_files : tally.cpp_files);
    }
    if (file.kind != FileKind::Cpp) (is_python ? tally.changed_files : tally.changed_other_files) += changed;
  }

  void diff() {
    for (const EditedFile* file : all_files()) {
      if (file->edits.empty() || !file->is_own()) continue;
      result_.text += unified_diff(*file->path, file->source, file->entry->content.value_or(""), file->edits);
    }
  }

  void write(const FormatContext& context) {
    if (request_.has_support_folder()) add_support(context);
    if (request_.goal == Goal::InPlace) {
      progress_.begin("writing", 0);
      write_in_place(request_.source, tree_, request_.jobs);
    } else {
      write_output_folder(output_, tree_, request_.jobs, progress_, diagnostics());
    }
  }

  void add_support(const FormatContext& context) {
    progress_.begin("adding the runtime", 0);
    const auto support = tree_.try_emplace(std::string(kSupportFolder), Entry{Entry::Type::Folder, 0755}).first;
    if (support->second.type != Entry::Type::Folder) {
      throw UserError(
          concat({"the input holds ", kSupportFolder, ", a name that the output needs; leave it out with --exclude"}));
    }
    std::vector<std::string> packages;
    for (const Dependency& dependency : dependencies_) {
      packages.insert(packages.end(), dependency.modules.begin(), dependency.modules.end());
    }
    if (needs_runtime_ && request_.bundle) {
      add_unpacked_runtime(request_.runtime, tree_);
      packages.emplace_back(kRuntimeModule);
    } else if (needs_runtime_) {
      tree_[context.wheel] = wheel_.get();
    }
    if (needs_runtime_) add_install_support(request_.runtime, context, python_, tree_, diagnostics());
    if (!packages.empty()) add_forwarding_modules(packages, python_, tree_);

    std::vector<FileMap> maps;
    for (const EditedFile* file : all_files()) {
      if (!file->edits.empty()) maps.push_back({*file->path, &file->edits});
    }
    // Code that was converted before keeps the map of that conversion.
    const bool is_settled =
        maps.empty() && (request_.goal == Goal::InPlace || tree_.contains(std::string(kSourceMapPath)));
    if (!is_settled) tree_[std::string(kSourceMapPath)] = {.content = render_source_map(maps)};
  }

  const Request& request_;
  Progress& progress_;
  std::future<Entry> wheel_;
  RuleSet rules_;
  std::string output_;
  Tree tree_;
  std::unordered_set<const Entry*> examined_;
  PythonFiles python_;
  std::vector<EditedFile> cpp_, others_;
  std::vector<Dependency> dependencies_;
  bool needs_runtime_ = false;
  Result result_;
};

}  // namespace

bool Request::has_support_folder() const { return goal != Goal::Text && (goal != Goal::InPlace || is_folder(source)); }

Result run_conversion(const Request& request, Progress& progress) {
  progress.begin("loading the rules", 0);
  return Conversion(request, progress).run();
}

}  // namespace paddlify
