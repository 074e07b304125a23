#include <nlohmann/json.hpp>

#include "report/report.h"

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
  json["uses"] = describe(tally.uses);
  return json;
}

Json describe(const Diagnostic& diagnostic) {
  Json json;
  json["code"] = diagnostic.code.id;
  json["severity"] = kSeverityNames[static_cast<size_t>(diagnostic.code.severity)];
  json["path"] = diagnostic.path;
  json["line"] = diagnostic.line == 0 ? Json() : Json(diagnostic.line);
  json["column"] = diagnostic.line == 0 ? Json() : Json(diagnostic.column);
  json["message"] = diagnostic.message;
  json["package"] = diagnostic.package.empty() ? Json() : Json(diagnostic.package);
  return json;
}

}  // namespace

std::string render_json(const Report& report) {
  Json json;
  json["version"] = kReportVersion;
  json["project"] = describe(report.project);
  json["packages"] = Json::object();
  json["apis"] = Json::object();
  json["diagnostics"] = Json::array();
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
