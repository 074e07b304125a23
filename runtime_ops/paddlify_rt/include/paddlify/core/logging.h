// torch's logging macros. Warnings and errors go to standard error, and FATAL throws.
#pragma once

#include "paddlify/core/errors.h"

namespace paddlify::detail {

enum class Severity : uint8_t { kINFO, kWARNING, kERROR, kFATAL };

// `&` binds after the caller's `<<`.
struct Logger {
  Severity severity;
  void operator&(std::ostream& text) const {
    if (severity == Severity::kFATAL) Thrower() & text;
    if (severity != Severity::kINFO) std::cerr << static_cast<std::ostringstream&>(text).str() << "\n";
  }
};

}  // namespace paddlify::detail

#ifndef LOG
// NOLINTBEGIN(bugprone-macro-parentheses): the caller goes on with `<<`.
#define LOG(severity) \
  ::paddlify::detail::Logger{::paddlify::detail::Severity::k##severity} & ::paddlify::detail::Message().stream()
#define LOG_IF(severity, condition) !(condition) ? static_cast<void>(0) : LOG(severity)
// NOLINTEND(bugprone-macro-parentheses)
#define VLOG(level) LOG_IF(INFO, false)
#endif
