#include <algorithm>

#include "report/report.h"
#include "text/strings.h"

namespace paddlify {
namespace {

std::string counted(size_t count, std::string_view noun) {
  return concat({std::to_string(count), " ", noun, count == 1 ? "" : "s"});
}

std::string render(const Diagnostic& diagnostic) {
  const std::string position =
      diagnostic.line == 0 ? ""
                           : concat({":", std::to_string(diagnostic.line), ":", std::to_string(diagnostic.column)});
  return concat({printable(diagnostic.path), position, ": ",
                 kSeverityNames[static_cast<size_t>(diagnostic.code.severity)], "[", diagnostic.code.id,
                 "]: ", printable(diagnostic.message), "\n"});
}

std::string render(const Tally& tally) {
  std::string text = concat({counted(tally.python_files, "Python file"), " (", std::to_string(tally.changed_files),
                             " changed), ", tally.cpp_files == 0 ? "" : counted(tally.cpp_files, "C++ file") + ", ",
                             counted(tally.other_files, "other file"), "; torch uses:"});
  for (size_t i = 0; i < kOutcomeNames.size(); ++i) {
    text += concat({i == 0 ? " " : ", ", std::to_string(tally.uses.values[i]), " ", kOutcomeNames[i]});
  }
  return text + "\n";
}

bool is_own_error(const Diagnostic& diagnostic) {
  return diagnostic.package.empty() && diagnostic.code.severity == Severity::Error;
}

// Unsupported names inside a package are only counted. What can stop it from importing is always shown.
bool is_routine(const Diagnostic& diagnostic) {
  return !diagnostic.package.empty() &&
         (diagnostic.code.id.starts_with("API") || diagnostic.code.id == code::kUnresolved.id ||
          diagnostic.code.severity == Severity::Note || diagnostic.code.id == code::kOptionalNeedsTorch.id ||
          diagnostic.code.id == code::kNotConverted.id);
}

}  // namespace

bool Report::needs_manual_work() const { return std::any_of(diagnostics.begin(), diagnostics.end(), is_own_error); }

bool Report::has_internal_error() const {
  return std::any_of(diagnostics.begin(), diagnostics.end(),
                     [](const Diagnostic& diagnostic) { return diagnostic.code.id == code::kInternalError.id; });
}

std::string render_text(const Report& report, bool list_packages) {
  std::string text;
  size_t hidden = 0;
  StringSet shown;
  for (const Diagnostic& diagnostic : report.diagnostics) {
    const bool is_repeat = !diagnostic.package.empty() && diagnostic.code.id == code::kNeedsTorch.id &&
                           !shown.insert(diagnostic.message).second;
    if (!list_packages && (is_routine(diagnostic) || is_repeat)) {
      ++hidden;
    } else {
      text += render(diagnostic);
    }
  }
  if (!text.empty()) text += "\n";
  text += "project: " + render(report.project);
  for (const auto& [name, tally] : report.packages) text += concat({"--with ", printable(name), ": ", render(tally)});
  if (hidden > 0) text += counted(hidden, "diagnostic") + " inside --with packages not shown; --verbose lists them.\n";
  const auto errors = std::count_if(report.diagnostics.begin(), report.diagnostics.end(), is_own_error);
  return text + (errors == 0 ? "No manual work in the project.\n"
                             : "Manual work remains: " + counted(static_cast<size_t>(errors), "error") + ".\n");
}

}  // namespace paddlify
