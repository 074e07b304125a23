#include "report/report.h"

#include <algorithm>

#include "text/escapes.h"

namespace paddlify {
namespace {

// Unsupported names inside a package are only counted. What can stop it from importing is always shown.
bool is_routine(const Diagnostic& diagnostic) {
  const Code& code = diagnostic.code;
  return code.id.starts_with("API") || code.severity == Severity::Note ||
         is_one_of(code.id,
                   {code::kUnresolved.id, code::kOptionalNeedsTorch.id, code::kNotConverted.id, code::kNameInText.id});
}

}  // namespace

Severity Diagnostic::effective_severity() const {
  return code.severity == Severity::Error && !is_manual_work() ? Severity::Warning : code.severity;
}

std::string Diagnostic::position() const {
  const Place& shown = in_cell ? in_cell->place : place;
  if (shown.line == 0) return "";
  return concat({in_cell ? ":cell " + std::to_string(in_cell->cell) : "", ":", std::to_string(shown.line), ":",
                 std::to_string(shown.column)});
}

std::string Diagnostic::help() const {
  const bool has_entry =
      is_one_of(code.id, {code::kUnsupportedName.id, code::kUnsupportedArguments.id}) && !subject.empty();
  return has_entry ? concat({code.help, "; see `paddlify explain ", shell_quoted(subject), "`"})
                   : std::string(code.help);
}

size_t Report::manual_work() const {
  return static_cast<size_t>(
      std::count_if(diagnostics.begin(), diagnostics.end(), std::mem_fn(&Diagnostic::is_manual_work)));
}

bool Report::has_internal_error() const {
  return std::any_of(diagnostics.begin(), diagnostics.end(),
                     [](const Diagnostic& diagnostic) { return diagnostic.code.id == code::kInternalError.id; });
}

std::vector<const Diagnostic*> Report::shown_diagnostics(bool all) const {
  std::vector<const Diagnostic*> shown;
  StringSet needed;
  for (const Diagnostic& diagnostic : diagnostics) {
    const bool may_hide = !all && !diagnostic.package.empty();
    const bool is_repeat =
        may_hide && diagnostic.code.id == code::kNeedsTorch.id && !needed.insert(diagnostic.subject).second;
    if (!may_hide || !(is_routine(diagnostic) || is_repeat)) shown.push_back(&diagnostic);
  }
  return shown;
}

}  // namespace paddlify
