#include "project/python_files.h"

#include <algorithm>

#include "formats/converters.h"
#include "python/limits.h"
#include "python/translate.h"
#include "rules/directives.h"
#include "system/threads.h"

namespace paddlify {
namespace {

// Roots of the paths by which modules find each other.
constexpr std::string_view kProjectRoot = "project";
constexpr std::string_view kPackageRoot = "packages";

}  // namespace

std::vector<const Module*> PythonFile::modules() const {
  if (notebook) return notebook->modules();
  return module ? std::vector<const Module*>{module.get()} : std::vector<const Module*>{};
}

std::string PythonFile::package_name() const {
  return is_own() ? "" : replaced(parent_of(std::string_view(*path).substr(kSupportFolder.size() + 1), '/'), "/", ".");
}

PythonFiles::PythonFiles(const Request& request, const RuleSet& rules, Progress& progress)
    : request_(request),
      rules_(rules),
      progress_(progress),
      // The input may itself be a package, which its modules import by name.
      location_(
          join_name(kProjectRoot, is_folder(request.source) ? last_part(real_path(request.source), '/') : "_", '/')) {}

void PythonFiles::add(std::vector<EditedFile> files) {
  const size_t first = files_.size();
  for (EditedFile& file : files) files_.push_back({std::move(file)});
  for_each_file(first, "parsing", [&](PythonFile& file) { parse(file); });
}

// Largest first, so that no thread is left alone with a big file at the end.
void PythonFiles::for_each_file(size_t first, std::string_view stage, const std::function<void(PythonFile&)>& work) {
  std::vector<PythonFile*> order;
  for (size_t at = first; at < files_.size(); ++at) order.push_back(&files_[at]);
  if (order.empty()) return;
  std::sort(order.begin(), order.end(), [](auto* a, auto* b) { return a->entry->size > b->entry->size; });
  progress_.begin(stage, order.size());
  parallel_for(order.size(), request_.jobs, [&](size_t at) {
    try {
      work(*order[at]);
    } catch (const std::bad_alloc&) {
      order[at]->report(code::kOverLimit, "there is not enough memory for it; the file is copied unchanged");
    }
    progress_.step();
  });
}

void PythonFiles::parse(PythonFile& file) const {
  const bool is_notebook = file.kind == FileKind::Notebook;
  if (const size_t largest = is_notebook ? Notebook::kLargestFile : limit::kSourceBytes; file.entry->size > largest) {
    file.report(code::kOverLimit, concat({"larger than the limit of ", std::to_string(largest >> 20U),
                                          " MiB; the file is copied unchanged"}));
    return;
  }
  file.read();
  const std::string location = file.is_own() ? join_name(location_, *file.path, '/')
                                             : concat({kPackageRoot, file.path->substr(kSupportFolder.size())});
  try {
    if (is_notebook) {
      file.notebook = std::make_unique<Notebook>(location, file.source);
    } else {
      file.module = std::make_unique<Module>(location, file.source);
    }
  } catch (const SyntaxError& error) {
    if (file.kind == FileKind::LikePython) {
      file.kind = FileKind::Data;
    } else if (has_skip_file_comment(file.source)) {
      file.report(code::kSkipped, std::string(kSkippedFileMessage));
    } else {
      const std::string message = concat({error.what(), "; the file is copied unchanged"});
      file.take({.findings = {{error.code(), {error.offset, error.offset}, message}}});
    }
  }
}

std::vector<const Module*> PythonFiles::modules() const {
  std::vector<const Module*> parsed;
  for (const PythonFile& file : files_) {
    for (const Module* module : file.modules()) parsed.push_back(module);
  }
  return parsed;
}

ProjectIndex PythonFiles::index() const {
  return {modules(), {location_, location_ + "/src", std::string(kPackageRoot)}, rules_};
}

StringSet PythonFiles::imported_names() const {
  StringSet names;
  for (const Module* module : modules()) {
    for (const ImportItem& item : module->scopes.imports()) {
      const std::string path = item.path();
      if (item.level == 0 && rules_.support(path).level != Support::Level::Foreign) continue;
      for (const auto part : split(path, '.')) names.emplace(part);
    }
  }
  return names;
}

void PythonFiles::translate(const ProjectIndex& index, const FormatContext& context, bool builds_extension) {
  for_each_file(0, "translating", [&](PythonFile& file) {
    if (file.notebook) file.take(file.notebook->translate(index, context));
    if (!file.module) return;
    Translation translation = paddlify::translate(*file.module, index, rules_);
    if (file.is_own() && file.module->is_setup_script() && !file.module->tree.layout().skips_file &&
        (index.uses_torch() || builds_extension || contains(file.source, kTorch))) {
      convert_setup_script(file, context, builds_extension, translation);
    }
    file.take(std::move(translation));
  });
}

void PythonFiles::convert_setup_script(PythonFile& file, const FormatContext& context, bool builds_extension,
                                       Translation& out) const {
  const bool uses_runtime = builds_extension || !out.edits.empty();
  Translation requirements;
  const bool are_written_out = convert_setup_requirements(*file.module, context, requirements);
  if (request_.has_support_folder() && (uses_runtime || !are_written_out)) {
    file.preparation = uses_runtime ? Preparation::Runtime : Preparation::Requirements;
    const std::string script = concat({way_up(parent_of(*file.path, '/')), kSupportFolder, "/", kPrepareScript});
    add_preparation(*file.module, script, file.preparation, out);
  } else if (!requirements.edits.empty()) {
    note_unlisted_runtime(context, requirements);
  }
  out.add(std::move(requirements));
}

}  // namespace paddlify
