// What can become of a use of torch, and the coded diagnostics. docs/diagnostics.md explains each code.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace paddlify {

enum class Outcome : uint8_t { Native, Runtime, Inert, Manual };
inline constexpr std::array<std::string_view, 4> kOutcomeNames{"native", "runtime", "inert", "manual"};

struct OutcomeCounts {
  std::array<uint32_t, kOutcomeNames.size()> values{};

  void add(Outcome outcome) { ++values[static_cast<size_t>(outcome)]; }
  uint32_t of(Outcome outcome) const { return values[static_cast<size_t>(outcome)]; }
  OutcomeCounts& operator+=(const OutcomeCounts& other) {
    for (size_t i = 0; i < values.size(); ++i) values[i] += other.values[i];
    return *this;
  }
};

// An error is manual work and sets exit code 1.
enum class Severity : uint8_t { Note, Warning, Error };
inline constexpr std::array<std::string_view, 3> kSeverityNames{"note", "warning", "error"};

struct Code {
  std::string_view id;
  Severity severity = Severity::Note;
};

namespace code {
inline constexpr Code kUnsupportedName{"API001", Severity::Error};
inline constexpr Code kUnsupportedArguments{"API002", Severity::Error};
inline constexpr Code kUnsupportedMethod{"API003", Severity::Error};
inline constexpr Code kGuardedName{"API004", Severity::Warning};
inline constexpr Code kUnknownAttributeSet{"API005", Severity::Warning};
inline constexpr Code kAnnotatedMethod{"API006", Severity::Warning};
inline constexpr Code kNoFrontEnd{"CPP001", Severity::Error};
inline constexpr Code kNoTorchHeaders{"CPP002", Severity::Error};
inline constexpr Code kUnresolved{"CPP003", Severity::Warning};
inline constexpr Code kOwnThreads{"CPP004", Severity::Warning};
inline constexpr Code kCMakePackage{"CPP005", Severity::Warning};
inline constexpr Code kNeedsTorch{"DEP001", Severity::Error};
inline constexpr Code kCompiledExtension{"DEP002", Severity::Warning};
inline constexpr Code kRequirement{"DEP003", Severity::Warning};
inline constexpr Code kOptionalNeedsTorch{"DEP004", Severity::Warning};
inline constexpr Code kStalePack{"DEP005", Severity::Note};
inline constexpr Code kSyntaxError{"SRC001", Severity::Error};
inline constexpr Code kUnreadable{"SRC002", Severity::Error};
inline constexpr Code kNotConverted{"SRC003", Severity::Warning};
inline constexpr Code kSkipped{"SRC004", Severity::Note};
inline constexpr Code kKeptChanges{"OUT001", Severity::Warning};
inline constexpr Code kInternalError{"BUG001", Severity::Error};
}  // namespace code

}  // namespace paddlify
