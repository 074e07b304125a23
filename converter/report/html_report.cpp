#include <algorithm>
#include <numeric>

#include "report/renderings.h"
#include "text/escapes.h"

namespace paddlify {
namespace {

constexpr std::string_view kPageStart =
    "<!doctype html>\n<html lang=en><meta charset=utf-8>"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    "<meta name=viewport content=\"width=device-width, initial-scale=1\">";

using Diagnostics = std::vector<const Diagnostic*>;

std::string tagged(std::string_view tag, std::string_view markup) {
  return concat({"<", tag, ">", markup, "</", first_part(tag, ' '), ">"});
}

std::string shown_text(std::string_view text) { return markup_escaped(printable(text)); }
std::string as_code(std::string_view text) { return tagged("code", shown_text(text)); }

uint32_t total_of(const OutcomeCounts& counts) {
  return std::accumulate(counts.values.begin(), counts.values.end(), 0U);
}

bool is_about_dependency(const Diagnostic& diagnostic) {
  return diagnostic.code.id.starts_with("DEP") && !diagnostic.subject.empty();
}

class MigrationPage {
 public:
  MigrationPage(const Report& report, const RenderOptions& options)
      : report_(report), options_(options), shown_(report.shown_diagnostics(options.is_verbose)) {}

  std::string render() const {
    const std::string title = concat({"Migrating ", shown_text(options_.title), " to PaddlePaddle"});
    const auto style = find_embedded(report_files(), "converter/report/assets/report.css");
    return concat({kPageStart, tagged("title", title), tagged("style", style), "\n<main>", tagged("h1", title),
                   overview(), section("left", "What is left", findings(true)),
                   section("dependencies", "Dependencies that need torch", dependencies()),
                   section("advice", "Worth a look", findings(false)),
                   section("files", "Files", counts_table("file", report_.files)),
                   section("names", "What converts", counts_table("name", report_.uses)),
                   tagged("footer", "paddlify " PADDLIFY_VERSION
                                    ". A scan runs no code; <code>paddlify check</code> compares the numbers."),
                   "</main></html>\n"});
  }

 private:
  static std::string section(std::string_view id, std::string_view heading, const std::string& body) {
    return concat({"\n", tagged(concat({"section id=", id}),
                                tagged("h2", heading) + (body.empty() ? "<p class=dim>None.</p>" : body))});
  }

  std::string overview() const {
    constexpr std::array<std::string_view, 4> kMeanings{"Paddle's own API is exact", "paddlify_rt serves it",
                                                        "no effect on results", "raises if reached"};
    const Tally& tally = report_.project;
    std::string bar;
    std::string legend;
    for (size_t i = 0; i < kOutcomeNames.size(); ++i) {
      const std::string count = std::to_string(tally.uses.values[i]);
      if (tally.uses.values[i] > 0)
        bar += tagged(concat({"span class=", kOutcomeNames[i], " style=\"flex-grow:", count, "\""}), "");
      legend += tagged(concat({"li class=", kOutcomeNames[i]}),
                       concat({tagged("b", count), " ", kOutcomeNames[i], tagged("small", kMeanings[i])}));
    }
    const size_t errors = report_.manual_work();
    const uint32_t uses = total_of(tally.uses);
    return concat(
        {errors == 0 ? "<p id=verdict class=ready>No manual work in the project.</p>"
                     : tagged("p id=verdict", concat({"Manual work remains: ", counted(errors, "error"), "."})),
         tagged("p", concat({std::to_string(uses - tally.uses.of(Outcome::Manual)), " of ", counted(uses, "use"),
                             " of torch convert, in ", counted(report_.files.size(), "file"), " of ",
                             std::to_string(tally.python_files + tally.cpp_files + tally.other_files), "."})),
         tagged("div id=bar aria-hidden=true", bar), tagged("ul id=outcomes", legend)});
  }

  static std::string places(const Diagnostics& diagnostics, bool with_messages) {
    std::string items;
    for (const Diagnostic* each : diagnostics) {
      const Excerpt& excerpt = each->excerpt();
      const std::string line =
          concat({markup_escaped(std::string_view(excerpt.before).substr(indent_of(excerpt.before).size())),
                  tagged("mark", markup_escaped(excerpt.marked)), markup_escaped(excerpt.after)});
      items += tagged(
          "li", concat({as_code(each->path + each->position()), with_messages ? " " + shown_text(each->message) : "",
                        each->place.line == 0 ? "" : tagged("pre", line)}));
    }
    return tagged("ul class=places", items);
  }

  // One entry for each cause, the most frequent first.
  std::string findings(bool is_manual_work) const {
    std::map<std::pair<std::string_view, std::string_view>, Diagnostics> by_cause;
    for (const Diagnostic* each : shown_) {
      if (each->is_manual_work() != is_manual_work || (!is_manual_work && is_about_dependency(*each))) continue;
      by_cause[{each->code.id, each->subject}].push_back(each);
    }
    std::vector<Diagnostics> groups;
    groups.reserve(by_cause.size());
    for (auto& [cause, group] : by_cause) groups.push_back(std::move(group));
    std::stable_sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) { return a.size() > b.size(); });
    std::string html;
    for (const Diagnostics& group : groups) {
      const Diagnostic& first = *group.front();
      const bool differ =
          std::any_of(group.begin(), group.end(), [&](auto* each) { return each->message != first.message; });
      const std::string summary =
          concat({tagged("span class=code", first.code.id), " ",
                  differ ? concat({first.code.title, " ", as_code(first.subject)}) : shown_text(first.message), " ",
                  tagged("span class=dim", counted(group.size(), "place"))});
      html += tagged("details", concat({tagged("summary", summary), tagged("p class=help", shown_text(first.help())),
                                        places(group, differ)}));
    }
    return html;
  }

  std::string dependencies() const {
    std::map<std::string, Diagnostics> needed;
    for (const Diagnostic* each : shown_) {
      if (is_about_dependency(*each) && !report_.packages.contains(each->subject))
        needed[each->subject].push_back(each);
    }
    std::string rows;
    std::vector<std::string> required;
    for (const auto& [name, group] : needed) {
      const auto has = [&, &all = group](const Code& code) {
        return std::any_of(all.begin(), all.end(), [&](auto* each) { return each->code.id == code.id; });
      };
      if (has(code::kNeedsTorch)) required.push_back(name);
      const char* state = has(code::kNeedsTorch)           ? "Imported, and not converted"
                          : has(code::kOptionalNeedsTorch) ? "Optional; its fallback runs"
                                                           : "Only listed as a requirement";
      rows += tagged("tr", concat({tagged("td", as_code(name)), tagged("td", state),
                                   tagged("td", tagged("details", tagged("summary", counted(group.size(), "place")) +
                                                                      places(group, false)))}));
    }
    for (const auto& [name, tally] : report_.packages) {
      required.push_back(name);
      rows += tagged("tr", concat({tagged("td", as_code(name)), "<td>Converted by --with</td>",
                                   tagged("td", concat({std::to_string(tally.uses.of(Outcome::Manual)), " of ",
                                                        counted(total_of(tally.uses), "use"), " are manual"}))}));
    }
    if (rows.empty()) return "";
    const std::string command = concat({"paddlify convert ", shell_quoted(options_.title), " -o OUT --with ",
                                        shell_quoted(joined(required, ",")), " --python TORCH_PYTHON"});
    return tagged("table", "<tr><th>Package<th>State<th>Where</tr>" + rows) +
           (required.empty() ? "" : tagged("pre id=command", shown_text(command)));
  }

  // Those with manual work first, then the busiest.
  static std::string counts_table(std::string_view noun, const std::map<std::string, OutcomeCounts>& counts) {
    std::vector<std::pair<std::string_view, OutcomeCounts>> rows(counts.begin(), counts.end());
    const auto weight = [](const OutcomeCounts& each) { return std::pair(each.of(Outcome::Manual), total_of(each)); };
    std::stable_sort(rows.begin(), rows.end(),
                     [&](const auto& a, const auto& b) { return weight(a.second) > weight(b.second); });
    std::string html = tagged("th", noun);
    for (const auto outcome : kOutcomeNames) html += tagged("th", outcome);
    html = tagged("tr", html);
    for (const auto& [name, each] : rows) {
      std::string cells = tagged("td", as_code(name));
      for (const uint32_t count : each.values) cells += tagged("td", count == 0 ? "" : std::to_string(count));
      html += tagged("tr", cells) + "\n";
    }
    if (rows.empty()) return "";
    return tagged(rows.size() <= 12 ? "details open" : "details",
                  tagged("summary", counted(rows.size(), noun)) + tagged("table class=counts", html));
  }

  const Report& report_;
  const RenderOptions& options_;
  Diagnostics shown_;
};

}  // namespace

std::string render_html(const Report& report, const RenderOptions& options) {
  return MigrationPage(report, options).render();
}

}  // namespace paddlify
