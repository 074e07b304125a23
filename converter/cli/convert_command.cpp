#include <sys/stat.h>

#include <memory>
#include <utility>

#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/settings.h"
#include "cli/terminal.h"
#include "formats/notebook.h"
#include "system/files.h"
#include "system/threads.h"

namespace paddlify {
namespace {

using Goal = Request::Goal;

// The way from the working folder to `folder`; empty if that lies elsewhere.
std::string from_working_folder(const std::string& folder) {
  const std::string here = real_path(".");
  const std::string there = real_path(folder);
  return is_within(there, here, '/') ? there.substr(std::min(there.size(), here.size() + 1)) : "";
}

// `model.py -o model_paddle.py` names a file, where `model.py -o out` names a folder.
bool names_one_file(const Request& request) {
  if (request.output == kStandardStream) return true;
  const auto name = last_part(request.source, '/');
  return !is_folder(request.source) && !is_folder(request.output) && contains(name, ".") &&
         request.output.ends_with(name.substr(name.rfind('.')));
}

// Returns where the text of the goals Text and Diff goes.
std::string settle_goal(Request& request, bool reads_input) {
  if (reads_input && request.goal == Goal::InPlace) throw UserError("--in-place cannot change standard input");
  if (request.goal != Goal::Folder) return std::string(kStandardStream);
  if (reads_input && request.output.empty()) request.output = kStandardStream;
  if (request.output.empty()) throw UserError("say where the result goes: --output OUT, --in-place or --diff");
  if (!names_one_file(request)) return "";
  if (is_folder(request.source))
    throw UserError(concat({request.source, " is a folder, and only one file can be printed"}));
  request.goal = Goal::Text;
  return std::exchange(request.output, "");
}

void write_converted_file(const std::string& path, const std::string& source, const std::string& text) {
  if (exists(path) && (!is_file(path) || read_file(path) != text)) {
    throw UserError(concat(
        {path,
         " exists and differs, and may hold your edits. Remove it, or convert into a folder, where edits are merged"}));
  }
  struct stat status {};
  if (stat(source.c_str(), &status) != 0) throw_system_error("read", source);
  make_folders(folder_of(path));
  if (!exists(path)) write_entry(path, {.mode = status.st_mode & 0777U, .content = text});
}

void write_report_file(const std::string& path, const std::string& text) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) {
    make_folders(folder_of(path));
    return write_entry(path, {.content = text});
  }
  // A device, a pipe or a link is written through, not replaced.
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> stream(std::fopen(path.c_str(), "w"));
  if (!stream) throw_system_error("write", path);
  print(stream.get(), text);
}

void show_report(const Report& report, const Arguments& arguments, RenderOptions options, std::FILE* stream) {
  static const StringMap<std::string (*)(const Report&, const RenderOptions&)> renderers{
      {"", render_text},       {"text", render_text},     {"concise", render_concise}, {"json", render_json},
      {"sarif", render_sarif}, {"github", render_github}, {"junit", render_junit}};
  options.is_verbose = arguments.is_verbose;
  options.statistics = arguments.statistics;
  options.has_colour = arguments.colour == "always" ||
                       (arguments.colour == "auto" && arguments.report_file.empty() && wants_colour(stream));
  const std::string text = renderers.at(arguments.format)(report, options);
  arguments.report_file.empty() ? print(stream, text) : write_report_file(arguments.report_file, text);
  if (!arguments.html_file.empty()) write_report_file(arguments.html_file, render_html(report, options));
}

}  // namespace

ExitCode run_command(Arguments arguments) {
  Request& request = arguments.request;
  const bool reads_input = request.source == kStandardStream;
  if (reads_input) request.source = arguments.input_name;
  const std::string folder = !reads_input && is_folder(request.source) ? request.source : folder_of(request.source);
  apply_settings(folder, !reads_input && is_folder(request.source), arguments);
  const std::string destination = settle_goal(request, reads_input);
  if (!request.has_support_folder() && (arguments.bundle == true || !request.packages.empty())) {
    throw UserError("--with and --bundle add files, so they need a folder as the output");
  }
  request.bundle = arguments.bundle.value_or(false);
  request.respects_gitignore = arguments.respects_gitignore.value_or(true);
  request.runtime = find_runtime();
  request.cpp_front_end = find_cpp_front_end();
  if (request.python.empty()) request.python = default_python();
  if (request.jobs == 0) request.jobs = usable_cores();
  const std::string output = request.goal == Goal::InPlace ? folder : request.output;
  const RenderOptions options{request.source, from_working_folder(folder),
                              output.empty() ? "" : from_working_folder(output)};

  // As a file, since Clang reads its input from disk.
  std::optional<ScratchFolder> scratch;
  if (reads_input) {
    const Entry input{.content = read_standard_input(Notebook::kLargestFile)};
    if (input.content->size() == Notebook::kLargestFile)
      throw UserError("standard input is larger than the limit of 512 MiB");
    request.source = concat({scratch.emplace().path(), "/", last_part(request.source, '/')});
    create_entry(request.source, input, "standard input's copy");
  }
  const Result result = run_conversion(request, *progress_for_terminal(arguments.is_verbose));
  const bool prints_text = (request.goal == Goal::Text || request.goal == Goal::Diff) && destination == kStandardStream;
  if (request.goal == Goal::Text && !prints_text) write_converted_file(destination, request.source, result.text);
  scratch.reset();

  if (prints_text) print(stdout, result.text);
  // Converted text has standard output to itself.
  show_report(result.report, arguments, options, prints_text ? stderr : stdout);
  if (result.report.has_internal_error()) return kFailure;
  return result.report.manual_work() > 0 && !arguments.exits_zero ? kManualWork : kClean;
}

}  // namespace paddlify
