#include "cli/arguments.h"

#include <CLI/CLI.hpp>

namespace paddlify {
namespace {

// Each occurrence takes one value, so that SRC may follow it.
CLI::Option* add_list(CLI::App& command, const char* name, std::vector<std::string>& values, const char* type,
                      const char* help) {
  return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

CLI::Option* add_choice(CLI::App& command, const char* name, std::string& value,
                        const std::vector<std::string>& choices, const char* help) {
  const auto check = [choices](const std::string& given) {
    return std::count(choices.begin(), choices.end(), given) > 0 ? ""
                                                                 : concat({given, " is not one of ", joined(choices)});
  };
  return command.add_option(name, value, help)->type_name(joined(choices, "|"))->check(check);
}

void add_switch(CLI::App& command, const std::string& name, std::optional<bool>& value, const char* on,
                const char* off) {
  command.add_flag_callback(
      "--" + name, [&value] { value = true; }, on);
  command.add_flag_callback(
      "--no-" + name, [&value] { value = false; }, off);
}

void add_input_options(CLI::App& command, Arguments& arguments) {
  Request& request = arguments.request;
  command.option_defaults()->group("Input");
  add_list(command, "--exclude", request.excludes, "GLOB", "Leave out matching files and folders; may be repeated");
  add_list(command, "--exclude-regex", request.exclude_expressions, "REGEX", "The same, searching each absolute path");
  add_switch(command, "respect-gitignore", arguments.respects_gitignore,
             "Leave out what git ignores, which is the default", "Take what git ignores too");
  command.add_option("--stdin-filename", arguments.input_name, "The name, and so the kind, of standard input")
      ->type_name("NAME");
  add_list(command, "--with", request.packages, "PKG,...",
           "Also convert these installed packages; 'auto' finds those that need torch")
      ->delimiter(',');
  command
      .add_option("--python", request.python,
                  "The interpreter that has the --with packages, and torch for its C++ headers")
      ->type_name("PYTHON");
  add_list(command, "--rules", request.rule_files, "FILE", "Add or override rules; may be repeated");
  add_list(command, "-I", request.include_folders, "DIR", "Also look for C++ headers here; may be repeated")
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""));
  add_list(command, "-D", request.definitions, "NAME[=VALUE]", "Define a macro while reading C++; may be repeated");
  command
      .add_option("-p", request.compile_commands, "A compile_commands.json, or its folder, with each C++ file's flags")
      ->type_name("PATH")
      ->check(CLI::Validator(CLI::ExistingPath).description(""));
}

void add_report_options(CLI::App& command, Arguments& arguments) {
  using Statistics = RenderOptions::Statistics;
  command.option_defaults()->group("Report");
  add_choice(command, "--output-format", arguments.format, kOutputFormats, "The form of the report");
  command.add_option("--output-file", arguments.report_file, "Write the report to this file")->type_name("FILE");
  command.add_option("--html", arguments.html_file, "Also write a migration report of one page")->type_name("FILE");
  command.add_flag_callback(
      "--list-unsupported", [&] { arguments.statistics = Statistics::Manual; },
      "Count the uses of each unsupported name");
  command.add_flag_callback(
      "--statistics", [&] { arguments.statistics = Statistics::All; }, "Count the uses of each of torch's names");
  add_choice(command, "--color", arguments.colour, {"auto", "always", "never"}, "When to use colour");
  command.add_flag("--exit-zero", arguments.exits_zero, "Exit with 0 even if manual work remains");
  command.add_flag("-v,--verbose", arguments.is_verbose,
                   "Time each stage, and show every diagnostic inside --with packages");
}

void add_common_options(CLI::App& command, Arguments& arguments) {
  command
      .add_option("SRC", arguments.request.source,
                  "A project folder, one file, or - for standard input; the default is .")
      ->type_name("");
  CLI::Option* settings = command
                              .add_option("--config", arguments.settings_file,
                                          "Read settings from this file, not from the nearest pyproject.toml")
                              ->type_name("FILE");
  command.add_flag("--isolated", arguments.is_isolated, "Read no settings")->excludes(settings);
  command.add_option("-j,--jobs", arguments.request.jobs, "Threads; the default is one per core")
      ->type_name("N")
      ->check(CLI::Range(1U, 1024U).description(""));
  add_input_options(command, arguments);
  add_report_options(command, arguments);
}

void add_convert_options(CLI::App& command, Arguments& arguments) {
  Request& request = arguments.request;
  CLI::Option* output = command
                            .add_option("-o,--output", request.output,
                                        "A new or empty folder, or an earlier output; for one file, also a file or -")
                            ->type_name("OUT");
  CLI::Option* diff = command.add_flag_callback(
      "--diff", [&] { request.goal = Request::Goal::Diff; }, "Print the changes as a patch, and write nothing");
  command
      .add_flag_callback(
          "--in-place", [&] { request.goal = Request::Goal::InPlace; },
          "Change SRC itself, which must be a clean git tree")
      ->excludes(output, diff);
  add_switch(command, "bundle", arguments.bundle,
             "Unpack the runtime into the output, so that nothing needs installing",
             "Add the runtime as a wheel, which is the default");
}

std::vector<CompletionArguments::Command> describe_commands(const CLI::App& app) {
  std::vector<CompletionArguments::Command> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    commands.push_back({command->get_name(), command->get_description()});
    for (const CLI::Option* option : command->get_options()) {
      auto& described = commands.back().options.emplace_back();
      described.help = option->get_description();
      described.takes_value = option->get_items_expected_max() > 0;
      for (const std::string& name : option->get_snames()) described.spellings.push_back("-" + name);
      for (const std::string& name : option->get_lnames()) described.spellings.push_back("--" + name);
      const std::string type = option->get_type_name();
      if (!contains(type, "|")) continue;
      for (const auto choice : split(type, '|')) described.choices.emplace_back(choice);
    }
  }
  return commands;
}

}  // namespace

std::variant<Arguments, LookupArguments, CompletionArguments, ExitCode> parse_arguments(
    const std::vector<std::string>& words) {
  CLI::App app("Converts a PyTorch project into a PaddlePaddle project.", "paddlify");
  app.set_version_flag("-V,--version", "paddlify " PADDLIFY_VERSION);
  app.footer("Exit code 0: clean. 1: manual work remains, or a check fails. 2: bad usage or an internal error.");
  app.require_subcommand(1);
  CLI::App* convert = app.add_subcommand("convert", "Write a converted copy of a project");
  CLI::App* scan = app.add_subcommand("scan", "Report what would convert and what would not");
  // Only for the help: main hands these two to Python programs, which have their own arguments.
  app.add_subcommand("check", "Run the original and the converted program, and compare their numbers");
  app.add_subcommand("weights", "List a checkpoint, or write it as .pdparams or .safetensors");
  CLI::App* explain = app.add_subcommand("explain", "Show how one API converts, or what a diagnostic code means");
  CLI::App* docs = app.add_subcommand("docs", "Write the mapping site, in English and Chinese");
  CLI::App* complete = app.add_subcommand("completion", "Print a script that completes these commands in a shell");

  Arguments arguments{{.source = ".", .jobs = 0}};
  add_convert_options(*convert, arguments);
  for (CLI::App* command : {convert, scan}) add_common_options(*command, arguments);

  LookupArguments lookup;
  std::string language = "en";
  explain->add_option("NAME", lookup.query, "Such as torch.max, F.relu, Tensor.view, at::zeros or API001")
      ->required()
      ->type_name("");
  add_choice(*explain, "--lang", language, {"en", "zh"}, "The language");
  docs->add_option("-o,--output", lookup.folder, "The site's folder; the default is docs/mappings")->type_name("DIR");
  bool check = false;
  docs->add_flag("--check", check, "Write nothing, and fail if a page is stale, missing or extra");
  for (CLI::App* command : {explain, docs})
    add_list(*command, "--rules", lookup.rule_files, "FILE", "Add or override rules; may be repeated");

  std::string shell;
  add_choice(*complete, "SHELL", shell, {"bash", "zsh", "fish"}, "The shell")->required();

  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    if (lookup.folder.empty()) throw CLI::ValidationError("--output", "the folder's name is empty");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kClean : kFailure;
  }
  if (complete->parsed()) return CompletionArguments{shell, describe_commands(app)};
  if (docs->parsed()) lookup.goal = check ? LookupArguments::Goal::CheckSite : LookupArguments::Goal::WriteSite;
  lookup.in_chinese = language == "zh";
  if (docs->parsed() || explain->parsed()) return lookup;
  if (scan->parsed()) arguments.request.goal = Request::Goal::Scan;
  return arguments;
}

}  // namespace paddlify
