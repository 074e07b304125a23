#include <csignal>

#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/log.h"
#include "cli/paconvert.h"

int main(int argc, char** argv) {
  using namespace paddlify;
  try {
    std::vector<std::string> words(argv + 1, argv + argc);
    if (!words.empty() && words.front() == "check") become_checker({words.begin() + 1, words.end()});
    if (!words.empty() && words.front() == "weights") become_weights_tool({words.begin() + 1, words.end()});
    // A limit on file sizes then shows as an error, as a full disk does.
    std::signal(SIGXFSZ, SIG_IGN);
    if (is_paconvert_command(words)) words = from_paconvert_command(words);
    auto parsed = parse_arguments(words);
    if (auto* arguments = std::get_if<Arguments>(&parsed)) return run_command(std::move(*arguments));
    if (const auto* lookup = std::get_if<LookupArguments>(&parsed)) return run_command(*lookup);
    if (const auto* completion = std::get_if<CompletionArguments>(&parsed)) return run_command(*completion);
    return std::get<ExitCode>(parsed);
  } catch (const UserError& error) {
    log_error(error.what());
  } catch (const std::bad_alloc&) {
    log_error("there is not enough memory; try fewer --jobs, or --exclude");
  } catch (const std::exception& error) {
    log_error(concat({"internal error: ", error.what()}));
  }
  return kFailure;
}
