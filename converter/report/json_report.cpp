#include <nlohmann/json.hpp>

#include "report/renderings.h"
#include "text/escapes.h"

namespace paddlify {
namespace {

using Json = nlohmann::json;
constexpr int kReportVersion = 1;
constexpr int kSourceMapVersion = 1;

// File names and identifiers need not be UTF-8.
std::string dump(const Json& json, int indent) { return json.dump(indent, ' ', false, Json::error_handler_t::replace); }

Json describe(const OutcomeCounts& counts) {
  Json json;
  for (size_t i = 0; i < kOutcomeNames.size(); ++i) json[std::string(kOutcomeNames[i])] = counts.values[i];
  return json;
}

Json describe(const Tally& tally) {
  Json json;
  json["python_files"] = tally.python_files;
  json["changed_files"] = tally.changed_files;
  json["cpp_files"] = tally.cpp_files;
  json["other_files"] = tally.other_files;
  json["changed_other_files"] = tally.changed_other_files;
  json["uses"] = describe(tally.uses);
  return json;
}

Json describe(const Diagnostic& diagnostic) {
  Json json;
  json["code"] = diagnostic.code.id;
  json["severity"] = kSeverityNames[static_cast<size_t>(diagnostic.code.severity)];
  json["path"] = diagnostic.path;
  const auto number = [](uint32_t value) { return value == 0 ? Json() : Json(value); };
  json["line"] = number(diagnostic.place.line);
  json["column"] = number(diagnostic.place.column);
  json["end_column"] = number(diagnostic.place.end_column);
  json["cell"] = number(diagnostic.in_cell ? diagnostic.in_cell->cell : 0);
  json["cell_line"] = number(diagnostic.in_cell ? diagnostic.in_cell->place.line : 0);
  json["subject"] = diagnostic.subject.empty() ? Json() : Json(diagnostic.subject);
  json["help"] = diagnostic.help();
  json["message"] = diagnostic.message;
  json["package"] = diagnostic.package.empty() ? Json() : Json(diagnostic.package);
  return json;
}

// In SARIF's messages, brackets make links and braces make placeholders.
std::string sarif_text(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += c == '[' || c == ']' ? std::string{'\\', c} : std::string(c == '{' || c == '}' ? 2 : 1, c);
  return escaped;
}

Json sarif_rule(const Code& code) {
  Json rule;
  rule["id"] = code.id;
  rule["shortDescription"]["text"] = code.title;
  rule["help"]["text"] = code.help;
  rule["defaultConfiguration"]["level"] = kSeverityNames[static_cast<size_t>(code.severity)];
  return rule;
}

Json sarif_result(const Diagnostic& diagnostic, const RenderOptions& options) {
  Json location;
  location["artifactLocation"]["uri"] = percent_encoded(options.path_of(diagnostic), [](char c) {
    return (c & 0x80) != 0 || !(is_word_char(c) || contains("/.-~", {&c, 1}));
  });
  if (diagnostic.place.line != 0) {
    location["region"]["startLine"] = diagnostic.place.line;
    location["region"]["startColumn"] = diagnostic.place.column;
    location["region"]["endColumn"] = diagnostic.place.end_column;
  }
  Json result;
  result["ruleId"] = diagnostic.code.id;
  result["level"] = kSeverityNames[static_cast<size_t>(diagnostic.effective_severity())];
  result["message"]["text"] = sarif_text(diagnostic.message);
  result["locations"][0]["physicalLocation"] = std::move(location);
  return result;
}

}  // namespace

std::string render_sarif(const Report& report, const RenderOptions& options) {
  Json run;
  Json& driver = run["tool"]["driver"];
  driver["name"] = "paddlify";
  driver["version"] = PADDLIFY_VERSION;
  driver["rules"] = Json::array();
  run["columnKind"] = "unicodeCodePoints";
  run["results"] = Json::array();
  StringSet described;
  for (const Diagnostic* diagnostic : report.shown_diagnostics(options.is_verbose)) {
    if (described.emplace(diagnostic->code.id).second) driver["rules"].push_back(sarif_rule(diagnostic->code));
    run["results"].push_back(sarif_result(*diagnostic, options));
  }
  Json log;
  log["$schema"] = "https://json.schemastore.org/sarif-2.1.0.json";
  log["version"] = "2.1.0";
  log["runs"][0] = std::move(run);
  return dump(log, 2) + "\n";
}

std::string render_json(const Report& report, const RenderOptions& /*options*/) {
  Json json;
  json["version"] = kReportVersion;
  json["project"] = describe(report.project);
  json["packages"] = Json::object();
  json["apis"] = Json::object();
  json["files"] = Json::object();
  json["diagnostics"] = Json::array();
  for (const auto& [path, counts] : report.files) json["files"][path] = describe(counts);
  for (const auto& [name, tally] : report.packages) json["packages"][name] = describe(tally);
  for (const auto& [name, counts] : report.uses) json["apis"][name] = describe(counts);
  for (const Diagnostic& diagnostic : report.diagnostics) json["diagnostics"].push_back(describe(diagnostic));
  return dump(json, 2) + "\n";
}

// Streamed, one edit a line: a large package has a hundred thousand of them.
std::string render_source_map(const std::vector<FileMap>& files) {
  std::string text = R"({"version": )" + std::to_string(kSourceMapVersion) + R"(, "files": {)";
  for (const FileMap& file : files) {
    text.append(&file == files.data() ? "\n" : ",\n").append(dump(file.path, -1)).append(": [");
    for (const MappedEdit& edit : *file.edits) {
      text += &edit == file.edits->data() ? "\n  [" : ",\n  [";
      for (const uint32_t number :
           {edit.input.begin, edit.input.end, edit.output.begin, edit.output.end, edit.input_line, edit.output_line}) {
        text.append(std::to_string(number)).append(", ");
      }
      text.append(std::to_string(edit.added_lines)).append(", ").append(dump(edit.rule, -1)).append("]");
    }
    text += "]";
  }
  return text + "}}\n";
}

}  // namespace paddlify
