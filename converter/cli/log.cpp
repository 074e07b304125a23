#include "cli/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>

#include "text/escapes.h"

namespace paddlify {
namespace {

spdlog::logger make_logger(const char* pattern) {
  spdlog::logger logger("paddlify", std::make_shared<spdlog::sinks::ansicolor_stderr_sink_st>());
  logger.set_pattern(pattern);
  return logger;
}

// Made at start-up, which is where the first interval begins.
spdlog::logger progress_logger = make_logger("%n: %v (%o ms)");

}  // namespace

void log_error(std::string_view message) {
  const std::string text = printable(message);
  make_logger("%n: %^%l%$: %v").log(spdlog::level::err, spdlog::string_view_t(text));
}

void log_note(std::string_view message) {
  const std::string text = printable(message);
  make_logger("%n: %v").log(spdlog::level::info, spdlog::string_view_t(text));
}

void log_progress(std::string_view message) {
  progress_logger.log(spdlog::level::info, spdlog::string_view_t(message.data(), message.size()));
}

}  // namespace paddlify
