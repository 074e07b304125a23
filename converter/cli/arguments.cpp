#include "cli/arguments.h"

#include <CLI/CLI.hpp>

namespace paddlify {

std::variant<Arguments, LookupArguments, ExitCode> parse_arguments(int argc, char** argv) {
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
  // Only for the help: main hands these two to Python programs, which have their own arguments.
  app.add_subcommand("check", "Run the original and the converted program, and compare their numbers");
  app.add_subcommand("weights", "List a checkpoint, or write it as .pdparams or .safetensors");
  CLI::App* explain = app.add_subcommand("explain", "Show how one API converts, or what a diagnostic code means");
  CLI::App* docs = app.add_subcommand("docs", "Write the mapping site, in English and Chinese");

  convert->add_option("-o,--output", request.output, "A new or empty folder, or an earlier output")->type_name("OUT");
  convert->add_flag("--bundle", request.bundle, "Unpack the runtime into the output, so that nothing needs installing");
  convert->add_flag("--diff", diff, "Print the changes to source files as a patch, and write nothing");
  for (CLI::App* command : {convert, scan}) {
    // Each occurrence takes one value, so that SRC may follow it.
    const auto add_list = [&](const char* name, std::vector<std::string>& values, const char* type, const char* help) {
      return command->add_option(name, values, help)->type_name(type)->allow_extra_args(false);
    };
    command->add_option("SRC", request.source, "A project folder, or one source file")->required()->type_name("");
    add_list("--with", request.packages, "PKG,...",
             "Also convert these installed packages; 'auto' finds those that need torch")
        ->delimiter(',');
    command
        ->add_option("--python", request.python,
                     "The interpreter that has the --with packages, and torch for its C++ headers")
        ->type_name("PYTHON");
    add_list("-I", request.include_folders, "DIR", "Also look for C++ headers here; may be repeated")
        ->check(CLI::Validator(CLI::ExistingDirectory).description(""));
    add_list("-D", request.definitions, "NAME[=VALUE]", "Define a macro while reading C++; may be repeated");
    command
        ->add_option("-p", request.compile_commands,
                     "A compile_commands.json, or its folder, with each C++ file's flags")
        ->type_name("PATH")
        ->check(CLI::Validator(CLI::ExistingPath).description(""));
    add_list("--rules", request.rule_files, "FILE", "Add or override rules; may be repeated");
    add_list("--exclude", request.excludes, "GLOB", "Leave out matching files and folders; may be repeated");
    command->add_option("--output-format", format, "The form of the report")->check(CLI::IsMember({"text", "json"}));
    command->add_option("-j,--jobs", request.jobs, "Threads; the default is one per core")
        ->check(CLI::Range(1U, 1024U));
    command->add_flag("-v,--verbose", arguments.verbose, "Show progress, and every diagnostic inside --with packages");
  }

  LookupArguments lookup;
  std::string language = "en";
  bool check = false;
  explain->add_option("NAME", lookup.query, "Such as torch.max, F.relu, Tensor.view, at::zeros or API001")
      ->required()
      ->type_name("");
  explain->add_option("--lang", language, "The language")->check(CLI::IsMember({"en", "zh"}));
  docs->add_option("-o,--output", lookup.folder, "The site's folder; the default is docs/mappings")->type_name("DIR");
  docs->add_flag("--check", check, "Write nothing, and fail if a page is stale, missing or extra");
  for (CLI::App* command : {explain, docs}) {
    command->add_option("--rules", lookup.rule_files, "Add or override rules; may be repeated")
        ->type_name("FILE")
        ->allow_extra_args(false);
  }

  try {
    app.parse(argc, argv);
    if (convert->parsed() && !diff && request.output.empty()) throw CLI::RequiredError("--output (or --diff)");
    if (lookup.folder.empty()) throw CLI::ValidationError("--output", "the folder's name is empty");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kClean : kFailure;
  }
  if (docs->parsed()) lookup.goal = check ? LookupArguments::Goal::CheckSite : LookupArguments::Goal::WriteSite;
  lookup.in_chinese = language == "zh";
  if (docs->parsed() || explain->parsed()) return lookup;
  request.goal = scan->parsed() ? Request::Goal::Scan : diff ? Request::Goal::Diff : Request::Goal::Convert;
  arguments.json = format == "json";
  return arguments;
}

}  // namespace paddlify
