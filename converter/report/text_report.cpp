#include <algorithm>

#include "report/renderings.h"
#include "text/encodings.h"
#include "text/escapes.h"

namespace paddlify {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kMargin = "1;34";
constexpr std::array<std::string_view, 3> kSeverityColours{"1;36", "1;33", "1;31"};

std::string on_screen(std::string_view text) { return printable(replaced(text, "\t", "    ")); }

// Chinese, Japanese and Korean characters take two columns, and so do emoji.
size_t screen_width(std::string_view text) {
  const auto starts_wide = [](char c) {
    const auto lead = static_cast<unsigned char>(c);
    return (lead >= 0xE3 && lead <= 0xED) || lead >= 0xEF;
  };
  return count_characters(text) + static_cast<size_t>(std::count_if(text.begin(), text.end(), starts_wide));
}

std::string changed_among(uint32_t count, std::string_view noun, uint32_t changed) {
  return concat({counted(count, noun), " (", std::to_string(changed), " changed)"});
}

std::string summary_of(const OutcomeCounts& uses) {
  std::vector<std::string> parts;
  parts.reserve(kOutcomeNames.size());
  for (size_t i = 0; i < kOutcomeNames.size(); ++i)
    parts.push_back(concat({std::to_string(uses.values[i]), " ", kOutcomeNames[i]}));
  return joined(parts);
}

std::string summary_of(const Tally& tally) {
  return concat({changed_among(tally.python_files, "Python file", tally.changed_files), ", ",
                 tally.cpp_files == 0 ? "" : counted(tally.cpp_files, "C++ file") + ", ",
                 tally.changed_other_files == 0
                     ? counted(tally.other_files, "other file")
                     : changed_among(tally.other_files, "other file", tally.changed_other_files),
                 "; torch uses: ", summary_of(tally.uses), "\n"});
}

class TextReport {
 public:
  TextReport(const Report& report, const RenderOptions& options) : report_(report), options_(options) {}

  std::string render(bool with_details) const {
    std::string text;
    const auto shown = report_.shown_diagnostics(options_.is_verbose);
    for (const Diagnostic* diagnostic : shown) {
      text += heading(*diagnostic);
      if (with_details && diagnostic->code.severity != Severity::Note) text += details(*diagnostic);
    }
    for (const std::string& part : {statistics(), totals(report_.diagnostics.size() - shown.size())}) {
      if (!part.empty()) text += (text.empty() || text.ends_with("\n\n") ? "" : "\n") + part;
    }
    return text;
  }

 private:
  std::string painted(std::string_view text, std::string_view colour) const {
    return options_.has_colour ? concat({"\x1b[", colour, "m", text, "\x1b[0m"}) : std::string(text);
  }

  std::string painted(std::string_view text, Severity severity) const {
    return painted(text, kSeverityColours[static_cast<size_t>(severity)]);
  }

  std::string heading(const Diagnostic& diagnostic) const {
    const Code& code = diagnostic.code;
    return concat(
        {painted(printable(options_.path_of(diagnostic)) + diagnostic.position(), kBold), ": ",
         painted(concat({kSeverityNames[static_cast<size_t>(code.severity)], "[", code.id, "]"}), code.severity), ": ",
         printable(diagnostic.message), "\n"});
  }

  std::string details(const Diagnostic& diagnostic) const {
    const uint32_t line = diagnostic.in_cell ? diagnostic.in_cell->place.line : diagnostic.place.line;
    const std::string number = "  " + std::to_string(line);
    const std::string gap(number.size(), ' ');
    std::string text;
    if (line != 0) {
      const Excerpt& excerpt = diagnostic.excerpt();
      const std::string carets(std::max<size_t>(1, screen_width(on_screen(excerpt.marked))), '^');
      text = concat({painted(number + " | ", kMargin), on_screen(excerpt.whole()), "\n", painted(gap + " | ", kMargin),
                     std::string(screen_width(on_screen(excerpt.before)), ' '),
                     painted(carets, diagnostic.code.severity), "\n"});
    }
    return concat(
        {text, painted(gap + " = ", kMargin), painted("help:", kBold), " ", printable(diagnostic.help()), "\n\n"});
  }

  // The most used first.
  std::string statistics() const {
    std::vector<std::pair<uint32_t, std::string>> rows;
    for (const auto& [name, counts] : report_.uses) {
      for (size_t i = 0; i < kOutcomeNames.size(); ++i) {
        const bool is_wanted =
            options_.statistics == RenderOptions::Statistics::All ||
            (options_.statistics == RenderOptions::Statistics::Manual && Outcome(i) == Outcome::Manual);
        const std::string padding(9 - kOutcomeNames[i].size(), ' ');
        if (is_wanted && counts.values[i] > 0)
          rows.emplace_back(counts.values[i], concat({kOutcomeNames[i], padding, printable(name)}));
      }
    }
    std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
    std::string text;
    for (const auto& [count, row] : rows) {
      const std::string number = std::to_string(count);
      text += concat(
          {std::string(std::to_string(rows.front().first).size() - number.size(), ' '), number, "  ", row, "\n"});
    }
    return text;
  }

  std::string totals(size_t hidden) const {
    std::string text = "project: " + summary_of(report_.project);
    for (const auto& [name, tally] : report_.packages)
      text += concat({"--with ", printable(name), ": ", summary_of(tally)});
    if (hidden > 0)
      text += counted(hidden, "diagnostic") + " inside --with packages not shown; --verbose lists them.\n";
    const size_t errors = report_.manual_work();
    return concat({text,
                   errors == 0
                       ? painted("No manual work in the project.", "1;32")
                       : painted(concat({"Manual work remains: ", counted(errors, "error"), "."}), Severity::Error),
                   "\n"});
  }

  const Report& report_;
  const RenderOptions& options_;
};

}  // namespace

std::string render_text(const Report& report, const RenderOptions& options) {
  return TextReport(report, options).render(true);
}

std::string render_concise(const Report& report, const RenderOptions& options) {
  return TextReport(report, options).render(false);
}

}  // namespace paddlify
