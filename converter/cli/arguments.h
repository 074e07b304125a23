#pragma once

#include <variant>

#include "project/conversion.h"
#include "report/renderings.h"

namespace paddlify {

enum ExitCode : int { kClean = 0, kManualWork = 1, kFailure = 2 };

inline constexpr std::string_view kStandardStream = "-";
inline const std::vector<std::string> kOutputFormats{"text", "concise", "json", "sarif", "github", "junit"};

// For `convert` and `scan`. Strings are empty, and `jobs` is 0, unless they were given.
struct Arguments {
  Request request;
  std::string input_name = "stdin.py";
  std::string format, report_file, html_file;
  std::string colour = "auto";
  std::string settings_file;
  std::optional<bool> bundle, respects_gitignore;
  RenderOptions::Statistics statistics = RenderOptions::Statistics::None;
  bool is_isolated = false;
  bool exits_zero = false;
  bool is_verbose = false;
};

struct LookupArguments {
  enum class Goal : uint8_t { Explain, WriteSite, CheckSite };
  Goal goal = Goal::Explain;
  std::string query;
  std::string folder = "docs/mappings";
  std::vector<std::string> rule_files;
  bool in_chinese = false;
};

// What a shell needs to know to complete a command line.
struct CompletionArguments {
  struct Option {
    std::vector<std::string> spellings, choices;
    std::string help;
    bool takes_value = false;
  };
  struct Command {
    std::string name, help;
    std::vector<Option> options;  // A positional one has no spellings.
  };
  std::string shell;
  std::vector<Command> commands;
};

// `words` are those after the program's name. Gives an exit code once it has printed help, the version or a usage
// error.
std::variant<Arguments, LookupArguments, CompletionArguments, ExitCode> parse_arguments(
    const std::vector<std::string>& words);

}  // namespace paddlify
