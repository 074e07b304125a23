#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "cli/arguments.h"
#include "cli/log.h"
#include "project/source_tree.h"
#include "text/strings.h"

namespace paddlify {
namespace {

std::string executable_folder() { return std::string(parent_of(real_path("/proc/self/exe"), '/')); }

// The wheel puts the executable in PREFIX/bin and the package in that prefix's site-packages.
std::string installed_runtime() {
  const std::string prefix(parent_of(executable_folder(), '/'));
  std::vector<std::string> sites{prefix};
  for (const char* lib : {"/lib/", "/lib64/"}) {
    if (!is_folder(prefix + lib)) continue;
    for (const std::string& name : list_folder(prefix + lib)) {
      if (!name.starts_with("python")) continue;
      for (const char* site : {"/site-packages", "/dist-packages"}) sites.push_back(concat({prefix, lib, name, site}));
    }
  }
  const auto found = std::find_if(sites.begin(), sites.end(), [](const std::string& site) {
    return is_folder(site + "/paddlify-" PADDLIFY_VERSION ".dist-info");
  });
  return found == sites.end() ? "" : *found + "/paddlify_rt";
}

std::string find_runtime() {
  if (const char* chosen = std::getenv("PADDLIFY_RUNTIME")) return chosen;
#ifdef PADDLIFY_CHECKOUT_RUNTIME
  if (is_folder(PADDLIFY_CHECKOUT_RUNTIME)) return PADDLIFY_CHECKOUT_RUNTIME;
#endif
  return installed_runtime();
}

// The environment that paddlify is installed in, if it has an interpreter.
std::string default_python() {
  if (const char* chosen = std::getenv("PADDLIFY_PYTHON")) return chosen;
  const std::string sibling = executable_folder() + "/python3";
  return is_file(sibling) ? sibling : "python3";
}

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
