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
  std::string_view title;
  std::string_view help;  // What to do about it.
};

namespace code {
using enum Severity;
inline constexpr Code kUnsupportedName{"API001", Error, "Unsupported name",
                                       "port the line, add a rule, or leave it if it never runs"};
inline constexpr Code kUnsupportedArguments{"API002", Error, "Unsupported arguments", "change the call"};
inline constexpr Code kUnsupportedMethod{"API003", Error, "Unsupported tensor method", "port the line"};
inline constexpr Code kGuardedName{"API004", Warning, "Unsupported name with a fallback",
                                   "check that the fallback is what you want"};
inline constexpr Code kUnknownAttributeSet{"API005", Warning, "Setting with no effect",
                                           "nothing needs doing if only your own code reads it"};
inline constexpr Code kAnnotatedMethod{"API006", Warning, "Unsupported method of an annotated tensor",
                                       "port the line, unless the annotation is wrong"};
inline constexpr Code kNameInText{
    "CFG001", Warning, "torch named in text",
    "if this text is imported or run, name paddlify_rt in it; if not, add `# paddlify: skip`"};
inline constexpr Code kNoFrontEnd{"CPP001", Error, "No C++ front end",
                                  "install llvm-22-dev and libclang-22-dev, and build paddlify again"};
inline constexpr Code kNoTorchHeaders{"CPP002", Error, "torch's headers not found",
                                      "install torch, and name its interpreter with --python"};
inline constexpr Code kUnresolved{"CPP003", Warning, "Unresolved C++", "pass -I, -D or -p, or install a CUDA toolkit"};
inline constexpr Code kOwnThreads{"CPP004", Warning, "Extension with its own threads",
                                  "if they run tensor operations, release the GIL while waiting for them"};
inline constexpr Code kCMakePackage{"CPP005", Warning, "CMake looks for torch",
                                    "add paddlify_rt.utils.cmake_prefix_path to CMAKE_PREFIX_PATH"};
inline constexpr Code kNeedsTorch{"DEP001", Error, "Package that needs torch",
                                  "`--with auto` finds all that Python files import"};
inline constexpr Code kCompiledExtension{"DEP002", Warning, "Binary built against torch",
                                         "convert its sources, and build it again"};
inline constexpr Code kRequirement{"DEP003", Warning, "Requirement that needs attention", "edit the converted file"};
inline constexpr Code kOptionalNeedsTorch{"DEP004", Warning, "Optional package that needs torch",
                                          "without it, the fallback runs"};
inline constexpr Code kStalePack{"DEP005", Note, "Rule pack for another release",
                                 "if that file fails, override the pack with --rules"};
inline constexpr Code kRuntimeNotListed{"DEP006", Note, "Runtime missing from package metadata",
                                        "install the wheel, or paddlify itself, along with the package"};
inline constexpr Code kSyntaxError{"SRC001", Error, "Invalid source", "fix it, or add a line `# paddlify: skip-file`"};
inline constexpr Code kUnreadable{"SRC002", Error, "Unreadable file",
                                  "fix its permissions, or leave it out with --exclude"};
inline constexpr Code kNotConverted{"SRC003", Warning, "Kind of file that is not converted", "port it by hand"};
inline constexpr Code kSkipped{"SRC004", Note, "Left out or left alone", "nothing needs doing"};
inline constexpr Code kOverLimit{"SRC005", Error, "File over a limit",
                                 "split the file, or leave it out with --exclude"};
inline constexpr Code kUnknownDirective{"SRC006", Warning, "Unknown comment",
                                        "write `# paddlify: skip` or `# paddlify: skip-file`"};
inline constexpr Code kKeptChanges{"OUT001", Note, "Hand edits kept", "delete the file to get the plain conversion"};
inline constexpr Code kConflict{"OUT002", Error, "Conflict with hand edits",
                                "keep the right version of each part, and remove the rest"};
inline constexpr Code kPresenceDiffers{"OUT003", Warning, "File on one side only",
                                       "make the same change in the input and in the output"};
inline constexpr Code kInternalError{"BUG001", Error, "Internal error", "report it, with the line"};
}  // namespace code

}  // namespace paddlify
