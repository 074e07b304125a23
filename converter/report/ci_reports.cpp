#include "report/renderings.h"
#include "text/encodings.h"
#include "text/escapes.h"

namespace paddlify {
namespace {

std::string workflow_message(std::string_view text) { return replaced(printable(shown_as_utf8(text)), "%", "%25"); }

std::string workflow_property(std::string_view text) {
  return replaced(replaced(workflow_message(text), ":", "%3A"), ",", "%2C");
}

std::string xml_attribute(std::string_view name, std::string_view value) {
  return concat({" ", name, "=\"", markup_escaped(printable(value)), "\""});
}

std::string junit_case(const Diagnostic& diagnostic, const std::string& path) {
  const std::string place = path + diagnostic.position();
  const std::string text =
      markup_escaped(concat({place, ": ", diagnostic.message, "\n", diagnostic.excerpt().whole(),
                             diagnostic.place.line == 0 ? "" : "\n", "help: ", diagnostic.help()}));
  return concat(
      {"    <testcase", xml_attribute("name", concat({diagnostic.code.id, " ", place})),
       xml_attribute("classname", path), xml_attribute("file", path),
       diagnostic.place.line == 0 ? "" : xml_attribute("line", std::to_string(diagnostic.place.line)), ">\n      ",
       diagnostic.is_manual_work() ? concat({"<failure", xml_attribute("type", diagnostic.code.id),
                                             xml_attribute("message", diagnostic.message), ">", text, "</failure>"})
                                   : concat({"<system-out>", text, "</system-out>"}),
       "\n    </testcase>\n"});
}

}  // namespace

std::string render_github(const Report& report, const RenderOptions& options) {
  constexpr std::array<std::string_view, 3> kCommands{"notice", "warning", "error"};
  std::string text;
  for (const Diagnostic* diagnostic : report.shown_diagnostics(options.is_verbose)) {
    const Place& place = diagnostic->place;
    const std::string path = options.path_of(*diagnostic);
    const std::string position = concat({",line=", std::to_string(place.line), ",col=", std::to_string(place.column),
                                         ",endColumn=", std::to_string(place.end_column)});
    // The log shows only the message, so that repeats the place.
    text += concat({"::", kCommands[static_cast<size_t>(diagnostic->effective_severity())], " title=paddlify ",
                    diagnostic->code.id, ",file=", workflow_property(path), place.line == 0 ? "" : position,
                    "::", workflow_message(concat({path, diagnostic->position(), ": ", diagnostic->message})),
                    "%0Ahelp: ", workflow_message(diagnostic->help()), "\n"});
  }
  return text;
}

std::string render_junit(const Report& report, const RenderOptions& options) {
  const auto shown = report.shown_diagnostics(options.is_verbose);
  std::string cases;
  for (const Diagnostic* diagnostic : shown) cases += junit_case(*diagnostic, options.path_of(*diagnostic));
  // Some readers fail a report that has no case.
  if (shown.empty()) cases = "    <testcase name=\"no manual work\" classname=\"paddlify\"/>\n";
  const std::string counts = concat({xml_attribute("name", "paddlify"),
                                     xml_attribute("tests", std::to_string(shown.empty() ? 1 : shown.size())),
                                     xml_attribute("failures", std::to_string(report.manual_work())), " errors=\"0\""});
  return concat({"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites", counts, ">\n  <testsuite", counts, ">\n",
                 cases, "  </testsuite>\n</testsuites>\n"});
}

}  // namespace paddlify
