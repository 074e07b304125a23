#include <sched.h>

#include <cstdio>

#include "cli/arguments.h"
#include "cli/installation.h"
#include "cli/log.h"
#include "docs/embedded_files.h"
#include "docs/explain.h"
#include "docs/site.h"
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
  request.cpp_front_end = find_cpp_front_end();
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

Catalog load_catalog(const std::vector<std::string>& rule_paths) {
  std::vector<std::string> contents(rule_paths.size());
  std::vector<RuleFile> files(rule_paths.size());
  for (size_t at = 0; at < files.size(); ++at) {
    contents[at] = read_file(rule_paths[at]);
    files[at] = {rule_paths[at], contents[at]};
  }
  return {documentation_file("mappings/reference/torch_api.json"),
          documentation_file("mappings/reference/evidence.json"), files};
}

ExitCode run(const LookupArguments& arguments) {
  const Catalog catalog = load_catalog(arguments.rule_files);
  if (arguments.goal == LookupArguments::Goal::Explain) {
    print(stdout, explain(catalog, arguments.query, arguments.in_chinese ? Language::Chinese : Language::English));
    return kClean;
  }
  const Site site = render_site(catalog);
  const std::string folder = printable(arguments.folder);
  if (arguments.goal == LookupArguments::Goal::WriteSite) {
    write_site(arguments.folder, site);
    print(stdout, concat({"Documented ", std::to_string(catalog.listed().size()), " names; open ", folder,
                          "/index.html or ", folder, "/index.zh.html\n"}));
    return kClean;
  }
  const std::vector<std::string> faults = check_site(arguments.folder, site);
  for (const std::string& fault : faults) print(stdout, printable(fault) + "\n");
  print(stdout, folder + (faults.empty() ? " is up to date.\n" : " is out of date; run again without --check.\n"));
  return faults.empty() ? kClean : kManualWork;
}

}  // namespace
}  // namespace paddlify

int main(int argc, char** argv) {
  using namespace paddlify;
  try {
    if (argc > 1 && std::string_view(argv[1]) == "check") become_checker({argv + 2, argv + argc});
    if (argc > 1 && std::string_view(argv[1]) == "weights") become_weights_tool({argv + 2, argv + argc});
    auto parsed = parse_arguments(argc, argv);
    if (const auto* code = std::get_if<ExitCode>(&parsed)) return *code;
    if (const auto* lookup = std::get_if<LookupArguments>(&parsed)) return run(*lookup);
    return run(std::get<Arguments>(std::move(parsed)));
  } catch (const UserError& error) {
    log_error(error.what());
  } catch (const std::exception& error) {
    log_error(concat({"internal error: ", error.what()}));
  }
  return kFailure;
}
