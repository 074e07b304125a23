// The forms of a report.
#pragma once

#include <string>

#include "report/report.h"
#include "text/embedded_file.h"

namespace paddlify {

struct RenderOptions {
  enum class Statistics : uint8_t { None, Manual, All };

  std::string title;  // The input, as the user named it.
  // The ways from the working folder to the input and the output, so that editors and CI find the files.
  std::string source_folder, output_folder;
  bool is_verbose = false;
  bool has_colour = false;
  Statistics statistics = Statistics::None;

  std::string path_of(const Diagnostic& diagnostic) const {
    return join_name(diagnostic.is_about_output() ? output_folder : source_folder, diagnostic.path, '/');
  }
};

// text_report.cpp. The concise form has no source lines and no help.
std::string render_text(const Report& report, const RenderOptions& options);
std::string render_concise(const Report& report, const RenderOptions& options);
// json_report.cpp
std::string render_json(const Report& report, const RenderOptions& options);
std::string render_sarif(const Report& report, const RenderOptions& options);
// ci_reports.cpp
std::string render_github(const Report& report, const RenderOptions& options);
std::string render_junit(const Report& report, const RenderOptions& options);
// html_report.cpp
std::string render_html(const Report& report, const RenderOptions& options);
std::vector<EmbeddedFile> report_files();

}  // namespace paddlify
