#include "cli/arguments.h"

#include <CLI/CLI.hpp>

namespace paddlify {

std::variant<Arguments, ExitCode> parse_arguments(int argc, char** argv) {
  Arguments arguments;
  Request& request = arguments.request;
  request.jobs = 0;
  std::string format = "text";
  bool diff = false;

  CLI::App app("Converts a PyTorch project into a PaddlePaddle project.", "paddlify");
  app.set_version_flag("--version", "paddlify " PADDLIFY_VERSION);
  app.footer("Exit code 0: clean. 1: manual work remains, or a check fails. 2: bad usage or an internal error.");
  app.require_subcommand(1);
  CLI::App* convert = app.add_subcommand("convert", "Write a converted copy of a project");
  CLI::App* scan = app.add_subcommand("scan", "Report what would convert and what would not; writes nothing");
  // Only for the help: main hands this command to the checker, which has its own arguments.
  app.add_subcommand("check", "Run the original and the converted program, and compare their numbers");

  convert->add_option("-o,--output", request.output, "A new or empty folder, or an earlier output")->type_name("OUT");
  convert->add_flag("--bundle", request.bundle, "Unpack the runtime into the output, so that nothing needs installing");
  convert->add_flag("--diff", diff, "Print the changes to Python files as a patch, and write nothing");
  for (CLI::App* command : {convert, scan}) {
    // Each occurrence takes one value, so that SRC may follow it.
    const auto add_list = [&](const char* name, std::vector<std::string>& values, const char* type, const char* help) {
      return command->add_option(name, values, help)->type_name(type)->allow_extra_args(false);
    };
    command->add_option("SRC", request.source, "A project folder, or one Python file")->required()->type_name("");
    add_list("--with", request.packages, "PKG,...", "Also convert these installed packages")->delimiter(',');
    command->add_option("--python", request.python, "The interpreter that has the --with packages")
        ->type_name("PYTHON");
    add_list("--rules", request.rule_files, "FILE", "Add or override rules; may be repeated");
    add_list("--exclude", request.excludes, "GLOB", "Leave out matching files and folders; may be repeated");
    command->add_option("--output-format", format, "The form of the report")->check(CLI::IsMember({"text", "json"}));
    command->add_option("-j,--jobs", request.jobs, "Threads; the default is one per core")
        ->check(CLI::Range(1U, 1024U));
    command->add_flag("-v,--verbose", arguments.verbose, "Show progress, and every diagnostic inside --with packages");
  }

  try {
    app.parse(argc, argv);
    if (convert->parsed() && !diff && request.output.empty()) throw CLI::RequiredError("--output (or --diff)");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kClean : kFailure;
  }
  request.goal = scan->parsed() ? Request::Goal::Scan : diff ? Request::Goal::Diff : Request::Goal::Convert;
  arguments.json = format == "json";
  return arguments;
}

}  // namespace paddlify
