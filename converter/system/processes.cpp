#include "system/processes.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "system/paths.h"

namespace paddlify {

Finished run_program(std::vector<std::string> arguments, Errors errors) {
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("run", arguments[0]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  if (errors == Errors::Hidden) posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  Finished finished;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; !is_interrupted() && (count = read(ends[0], buffer.data(), buffer.size())) > 0;) {
    finished.output.append(buffer.data(), static_cast<size_t>(count));
  }
  close(ends[0]);
  errno = failure;
  if (failure != 0) throw_system_error("run", arguments[0]);
  if (is_interrupted()) kill(child, SIGTERM);
  int status = 0;
  finished.exit_code = waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  stop_if_interrupted();
  return finished;
}

}  // namespace paddlify
