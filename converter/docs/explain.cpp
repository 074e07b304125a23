#include "docs/explain.h"

#include <algorithm>
#include <numeric>

#include "docs/cpp_reference.h"
#include "docs/embedded_files.h"
#include "text/escapes.h"

namespace paddlify {
namespace {

constexpr size_t kLabelWidth = 16;
constexpr size_t kMostNames = 6;

// Labels hold ASCII, and Chinese characters of three bytes and two columns.
size_t columns_of(std::string_view label) {
  const auto ascii =
      static_cast<size_t>(std::count_if(label.begin(), label.end(), [](char c) { return (c & 0x80) == 0; }));
  return ascii + (label.size() - ascii) / 3 * 2;
}

std::string labelled(std::string_view label, std::string_view text) {
  std::string result;
  for (const auto line : split(trim(text), '\n')) {
    result += concat({"  ", label, std::string(kLabelWidth - columns_of(label), ' '), printable(line), "\n"});
    label = "";
  }
  return result;
}

// Keeps the text of Markdown links, and drops their targets.
std::string without_links(std::string text) {
  for (size_t at = text.find("]("); at != std::string::npos; at = text.find("](")) {
    text.erase(at, text.find(')', at) - at + 1);
    text.erase(text.rfind('[', at), 1);
  }
  return text;
}

// The cells of each row in a manual page's table of codes: code, severity, meaning and advice.
std::vector<Texts> code_rows(std::string_view page) {
  std::vector<Texts> rows;
  for (const auto line : split(documentation_file(page), '\n')) {
    Texts cells;
    for (const auto cell : split(line, '|')) {
      if (!trim(cell).empty()) cells.emplace_back(trim(cell));
    }
    if (cells.size() == 4 && cells[0].size() == 6 && is_digit(cells[0].back())) rows.push_back(std::move(cells));
  }
  return rows;
}

std::string explain_code(std::string_view query, Wording say) {
  for (const std::string& page :
       {say("docs/diagnostics.md", "docs/diagnostics.zh-CN.md"), say("docs/diagnostics.md", "")}) {
    for (const Texts& row : code_rows(page)) {
      if (lower_case(row[0]) != lower_case(query)) continue;
      return concat({row[0], " [", row[1], "]\n", labelled(say("Meaning", "含义"), without_links(row[2])),
                     labelled(say("What to do", "处理方法"), without_links(row[3]))});
    }
  }
  return "";
}

// Rewrites the customary first parts, and those of converted code, as torch's.
std::string spelled_out(std::string_view query) {
  if (query.ends_with("()")) query.remove_suffix(2);
  const auto first = first_part(query);
  const auto rest = query.substr(first.size());
  if (first == "F") return concat({"torch.nn.functional", rest});
  if (!rest.empty() && is_one_of(first, {"", "x", "tensor"})) return concat({kTensorClass, rest});
  return is_one_of(first, {"rt", kRuntimeModule}) ? concat({"torch", rest}) : std::string(query);
}

// Listed names that end in `ending`, those of the commonest modules first.
Texts names_ending_in(const Catalog& catalog, std::string_view ending) {
  Texts names;
  const std::string tail = concat({".", ending});
  for (const auto& [name, api] : catalog.listed()) {
    if (name.ends_with(tail)) names.push_back(name);
  }
  const auto rank = [](std::string_view name) {
    const auto owner = parent_of(name);
    return std::pair(!is_one_of(owner, {"torch", "torch.nn", "torch.nn.functional", kTensorClass, "torch.optim"}),
                     owner == kTensorClass ? SIZE_MAX : name.size());
  };
  std::stable_sort(names.begin(), names.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  return names;
}

// Empty if nothing matches.
std::string resolve(const Catalog& catalog, const std::string& name) {
  if (!is_dotted_name(name)) return "";
  if (catalog.knows(name)) return name;
  if (catalog.knows("torch." + name)) return "torch." + name;
  const Texts names = names_ending_in(catalog, name);
  return names.empty() ? "" : names.front();
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at < row.size(); ++at) {
      const size_t replaced = diagonal + (c == b[at - 1] ? 0 : 1);
      diagonal = row[at];
      row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
    }
  }
  return row.back();
}

std::string near_names(const Catalog& catalog, std::string_view query) {
  const std::string wanted = lower_case(query.substr(0, 200));
  const auto last = last_part(wanted);
  // By the distance between last parts, then between whole names.
  std::vector<std::pair<size_t, std::string>> ranked;
  const auto consider = [&](const std::string& name) {
    const std::string lower = lower_case(name);
    const size_t limit = std::max<size_t>(1, (last.size() + 2) / 3);
    size_t distance = edit_distance(last, last_part(lower));
    if (distance > limit && last.size() > 3 && contains(last_part(lower), last)) distance = limit;
    if (distance <= limit) ranked.emplace_back(distance * 1000 + edit_distance(wanted, lower), name);
  };
  for (const auto& entry : catalog.listed()) consider(entry.first);
  for (const Texts& row : code_rows("docs/diagnostics.md")) consider(row[0]);
  std::sort(ranked.begin(), ranked.end());
  std::string text;
  for (size_t at = 0; at < std::min(ranked.size(), kMostNames); ++at) {
    text += concat({at == 0 ? "" : ", ", ranked[at].second});
  }
  return text;
}

std::string laid_out(const std::vector<Fact>& facts) {
  std::string text;
  for (const Fact& fact : facts) {
    std::string lines;
    for (const Line& line : fact.lines) {
      lines += concat({line.code, line.code.empty() || line.prose.empty() ? "" : "  ", line.prose, "\n"});
    }
    text += labelled(fact.label, lines);
  }
  return text;
}

std::string explain_name(const Catalog& catalog, const std::string& name, Wording say) {
  std::string text = concat({name, " [", say(catalog.outcome(name)), "]\n", laid_out(facts_about(catalog, name, say))});
  const Example example = example_of(catalog, name);
  text += labelled(say("Before", "转换前"), example.before) + labelled(say("After", "转换后"), example.after);
  std::string others;
  size_t count = 0;
  for (const std::string& other : names_ending_in(catalog, last_part(name))) {
    if (other != name && count++ < kMostNames) others += other + "\n";
  }
  return others.empty() ? text : text + labelled(say("See also", "另见"), others);
}

}  // namespace

std::string explain(const Catalog& catalog, std::string_view query, Language language) {
  const Wording say{language};
  query = trim(query);
  if (std::string text = explain_code(query, say); !text.empty()) return text;
  const std::string spelled = spelled_out(query);
  if (const std::string name = resolve(catalog, spelled); !name.empty()) return explain_name(catalog, name, say);
  if (const auto facts = facts_about_cpp(catalog.rules().cpp, query, say); !facts.empty()) {
    return concat({printable(query), " [C++]\n", laid_out(facts)});
  }
  const std::string near = near_names(catalog, spelled);
  throw UserError(concat({say("no API or diagnostic code is named '", "没有这个 API 或诊断代码：'"), query, "'",
                          near.empty() ? "" : say("; near names: ", "；相近的名字："), near}));
}

}  // namespace paddlify
