#include "project/other_files.h"

#include <algorithm>

#include "formats/converters.h"
#include "formats/requirements.h"
#include "project/dependencies.h"
#include "system/threads.h"
#include "text/encodings.h"

namespace paddlify {
namespace {

// Anything larger is data, and is not read.
constexpr uint64_t kLargestTextFile = 4U << 20U;

// Windows' shells save redirected output, such as that of `pip freeze`, as UTF-16.
void convert_text(EditedFile& file, const std::function<Translation(std::string_view)>& convert) {
  file.read();
  const auto encoding = utf16_encoding(file.source);
  auto recoded = encoding.empty() ? std::nullopt : recode(file.source, encoding, "UTF-8");
  if (recoded) std::swap(file.source, *recoded);
  if (file.source.find('\0') == std::string::npos) file.take(obeying_comments(file.source, convert(file.source)));
  if (file.edits.empty()) {
    file.source = {};
    file.entry->is_source = false;
  } else if (recoded) {
    file.source = std::move(*recoded);
    auto converted = recode(content_of(*file.entry), "UTF-8", encoding);
    if (!converted) throw std::logic_error(*file.path + " was edited inside a character");
    const std::string& result = file.entry->content.emplace(std::move(*converted));
    file.edits = {{range_in(file.source, file.source), range_in(result, result), 1, 1, 0, file.edits.front().rule}};
  }
}

class OtherFiles {
 public:
  OtherFiles(const FormatContext& context, const OtherFileFacts& facts) : context_(context), facts_(facts) {}

  void convert(EditedFile& file) const {
    using enum FileKind;
    const std::string& origin = file.entry->origin;
    if (file.kind == Library) {
      if (file.is_own() && links_libtorch(*file.path, *file.entry)) {
        file.report(code::kCompiledExtension, "compiled against libtorch, so it will not load");
      }
    } else if (file.kind == Lock || file.kind == OtherCode) {
      if (!file.is_own() || !file_contains(origin, {"torch", "ATen"})) return;
      file.kind == Lock ? file.report(code::kRequirement, "this still locks torch; lock the converted project again")
                        : file.report(code::kNotConverted, "names torch, and is copied unchanged");
    } else if (file.entry->size > kLargestTextFile) {
      if (file.kind != Configuration && file.kind != Yaml && file_contains(origin, {"torch"})) {
        file.report(code::kOverLimit, "larger than the limit of 4 MiB; the file is copied unchanged");
      }
    } else if (file.is_own() || file.kind == Configuration || file.kind == Yaml) {
      convert_text(file, [&](std::string_view text) { return translation_of(file, text); });
    }
  }

  // setuptools refuses a path in a list that it reads as the package's own requirements.
  void convert_requirements(EditedFile& file, bool needs_runtime, const std::vector<std::string>& packaging) const {
    const bool is_metadata = std::any_of(packaging.begin(), packaging.end(), [&](const std::string& text) {
      const auto lines = lines_of(text);
      return (contains(text, "dynamic") || contains(text, "file:")) &&
             std::any_of(lines.begin(), lines.end(),
                         [&](auto line) { return contains(first_part(line, '#'), last_part(*file.path, '/')); });
    });
    FormatContext context = context_;
    if (is_metadata) context.wheel.clear();
    const bool is_main = needs_runtime && *file.path == kMainRequirements;
    convert_text(file, [&](std::string_view text) {
      Translation out = convert_requirements_file(text, is_main, context);
      if (is_metadata && !out.edits.empty()) note_unlisted_runtime(context_, out);
      return out;
    });
  }

 private:
  Translation translation_of(const EditedFile& file, std::string_view text) const {
    const auto folder = parent_of(*file.path, '/');
    if (file.kind == FileKind::CMake) return facts_.builds_extension ? convert_cmake(text) : Translation{};
    if (file.kind == FileKind::Yaml && is_conda_environment(text))
      return convert_conda_environment(text, folder, context_);
    if (file.kind == FileKind::Yaml || file.kind == FileKind::Commands) return convert_commands(text, context_);
    Translation out;
    if (file.kind == FileKind::TomlPackaging) out = convert_toml_packaging(text, context_);
    if (file.kind == FileKind::IniPackaging) out = convert_ini_packaging(text, context_);
    if (!out.edits.empty() && !facts_.prepared_folders.contains(std::string(folder)))
      note_unlisted_runtime(context_, out);
    add_configuration(text, context_, out);
    return out;
  }

  const FormatContext& context_;
  const OtherFileFacts& facts_;
};

}  // namespace

std::vector<EditedFile> convert_other_files(std::vector<EditedFile> files, const FormatContext& context,
                                            const OtherFileFacts& facts, unsigned jobs) {
  const OtherFiles converter(context, facts);
  const auto is_requirements = [](const EditedFile& file) {
    return file.kind == FileKind::Requirements && file.is_own() && file.entry->size <= kLargestTextFile;
  };
  parallel_for(files.size(), jobs, [&](size_t at) {
    if (!is_requirements(files[at])) converter.convert(files[at]);
  });
  // Requirements come last, since they depend on whether anything else needs the runtime.
  bool needs_runtime = facts.needs_runtime;
  std::vector<std::string> packaging;
  for (const EditedFile& file : files) {
    needs_runtime |= !file.edits.empty();
    if (file.is_own() && is_one_of(last_part(*file.path, '/'), {"pyproject.toml", "setup.cfg"})) {
      packaging.push_back(read_file(file.entry->origin, kLargestTextFile));
    }
  }
  for (EditedFile& file : files) {
    if (is_requirements(file)) converter.convert_requirements(file, needs_runtime, packaging);
  }
  std::erase_if(files, [](const EditedFile& file) { return file.edits.empty() && file.diagnostics.empty(); });
  return files;
}

}  // namespace paddlify
