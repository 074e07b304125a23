#include "cli/commands.h"
#include "cli/terminal.h"
#include "text/escapes.h"

namespace paddlify {
namespace {

using Command = CompletionArguments::Command;

// Their options are those of Python programs, which only their help lists.
bool is_handed_on(const Command& command) { return is_one_of(command.name, {"check", "weights"}); }

std::string options_from_help(const Command& command) {
  return concat({"paddlify ", command.name, " --help | grep -oE -- '--[a-z][a-z-]*' | sort -u"});
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::vector<std::string> names;
  std::string values;
  std::string flags;
  for (const Command& command : commands) {
    names.push_back(command.name);
    std::vector<std::string> spellings;
    for (const auto& option : command.options) {
      spellings.insert(spellings.end(), option.spellings.begin(), option.spellings.end());
      if (option.choices.empty()) continue;
      const std::string before = option.spellings.empty() ? command.name : option.spellings.back();
      values += concat({"    '", command.name, " ", before, "') choices='", joined(option.choices, " "), "' ;;\n"});
    }
    const std::string list = is_handed_on(command) ? concat({"$(", options_from_help(command), ")"})
                                                   : concat({"'", joined(spellings, " "), "'"});
    flags += concat({"      ", command.name, ") choices=", list, " ;;\n"});
  }
  return concat({R"bash(_paddlify() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  ((COMP_CWORD == 1)) && choices=')bash",
                 joined(names, " "), R"bash( --help --version'
  case "${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD-1]}" in
)bash",
                 values, R"bash(  esac
  if [[ -z $choices && $word == -* ]]; then
    case ${COMP_WORDS[1]} in
)bash",
                 flags, R"bash(    esac
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _paddlify paddlify
)bash"});
}

std::string zsh_completion(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += concat({"    ", shell_quoted(concat({command.name, ":", command.help})), "\n"});
    cases += concat({"    ", command.name, ") _arguments"});
    std::string positional = "*:file:_files";
    if (is_handed_on(command)) cases += concat({" $(", options_from_help(command), ")"});
    for (const auto& option : is_handed_on(command) ? std::vector<CompletionArguments::Option>{} : command.options) {
      const std::string values =
          option.choices.empty() ? ":value:_files" : concat({":value:(", joined(option.choices, " "), ")"});
      if (option.spellings.empty()) positional = "1" + values;
      for (const std::string& spelling : option.spellings) {
        cases += " \\\n      " +
                 shell_quoted(concat({"*", spelling, "[", option.help, "]", option.takes_value ? values : ""}));
      }
    }
    cases += concat({" ", shell_quoted(positional), " ;;\n"});
  }
  return concat({"#compdef paddlify\n_paddlify() {\n  local -a commands=(\n", names, R"zsh(  )
  if ((CURRENT == 2)); then
    _describe command commands
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
)zsh",
                 cases, R"zsh(  esac
}
if [[ $funcstack[1] == _paddlify ]]; then _paddlify "$@"; else compdef _paddlify paddlify; fi
)zsh"});
}

std::string fish_completion(const std::vector<Command>& commands) {
  std::string script;
  for (const Command& command : commands) {
    script += concat({"complete -c paddlify -n __fish_use_subcommand -f -a ", command.name, " -d ",
                      shell_quoted(command.help), "\n"});
    const std::string start = concat({"complete -c paddlify -n '__fish_seen_subcommand_from ", command.name, "'"});
    if (is_handed_on(command)) {
      script += concat(
          {start, " -n 'string match -q -- \"-*\" (commandline -ct)' -a \"(", options_from_help(command), ")\"\n"});
      continue;
    }
    for (const auto& option : command.options) {
      if (option.spellings.empty() && option.choices.empty()) continue;
      script += start;
      for (const std::string& each : option.spellings)
        script += each.starts_with("--") ? " -l " + each.substr(2) : " -s " + each.substr(1);
      if (option.takes_value && !option.spellings.empty()) script += " -r";
      if (!option.choices.empty()) script += concat({" -f -a '", joined(option.choices, " "), "'"});
      script += concat({" -d ", shell_quoted(option.help), "\n"});
    }
  }
  return script;
}

}  // namespace

ExitCode run_command(const CompletionArguments& arguments) {
  const auto script_for = arguments.shell == "bash"  ? bash_completion
                          : arguments.shell == "zsh" ? zsh_completion
                                                     : fish_completion;
  print(stdout, script_for(arguments.commands));
  return kClean;
}

}  // namespace paddlify
