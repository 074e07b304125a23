#include <sched.h>

#include <cstdio>

#include "cli/arguments.h"
#include "cli/installation.h"
#include "cli/log.h"
#include "project/source_tree.h"
#include "text/strings.h"

namespace paddlify {
namespace {

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<unsigned>(CPU_COUNT(&cores)) : 1;
}

void print(std::FILE* stream, std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0) {
    throw_system_error("write", "the report");
  }
}

ExitCode run(Arguments arguments) {
  Request& request = arguments.request;
  request.runtime = find_runtime();
  if (request.python.empty()) request.python = default_python();
  if (request.jobs == 0) request.jobs = usable_cores();
  const Result result = run_conversion(request, [&](std::string_view stage) {
    if (arguments.verbose) log_progress(stage);
  });
  print(stdout, result.diff);
  // A patch has standard output to itself.
  print(request.goal == Request::Goal::Diff ? stderr : stdout,
        arguments.json ? render_json(result.report) : render_text(result.report, arguments.verbose));
  if (result.report.has_internal_error()) return kFailure;
  return result.report.needs_manual_work() ? kManualWork : kClean;
}

}  // namespace
}  // namespace paddlify

int main(int argc, char** argv) {
  using namespace paddlify;
  try {
    if (argc > 1 && std::string_view(argv[1]) == "check") become_checker({argv + 2, argv + argc});
    auto parsed = parse_arguments(argc, argv);
    if (const auto* code = std::get_if<ExitCode>(&parsed)) return *code;
    return run(std::get<Arguments>(std::move(parsed)));
  } catch (const UserError& error) {
    log_error(error.what());
  } catch (const std::exception& error) {
    log_error(concat({"internal error: ", error.what()}));
  }
  return kFailure;
}
