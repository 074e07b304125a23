#include "docs/site.h"

#include <algorithm>

#include "docs/cpp_reference.h"
#include "docs/embedded_files.h"
#include "docs/entry.h"
#include "text/escapes.h"

namespace paddlify {
namespace {

constexpr std::string_view kIndex = "index";
constexpr std::string_view kCppPage = "cpp";
constexpr std::array kOutcomes{Outcome::Native, Outcome::Runtime, Outcome::Inert, Outcome::Manual};

struct Item {
  std::string_view name;
  Outcome outcome;
  Example example;
};

struct Family {
  std::string name;
  std::vector<Item> items;
  OutcomeCounts counts;
};

std::string element(std::string_view tag, std::string_view text) {
  return concat({"<", tag, ">", markup_escaped(text), "</", tag, ">"});
}

std::string link(std::string_view target, std::string_view text) {
  return concat({"<a href=\"", markup_escaped(target), "\">", markup_escaped(text), "</a>"});
}

std::string_view class_of(Outcome outcome) { return kOutcomeNames[static_cast<size_t>(outcome)]; }

std::vector<Family> gather(const Catalog& catalog) {
  std::vector<Family> families;
  for (const auto& [name, api] : catalog.listed()) {
    const std::string& wanted = api.family;
    auto family = std::find_if(families.begin(), families.end(), [&](const Family& f) { return f.name == wanted; });
    if (family == families.end()) family = families.insert(family, {wanted});
    family->items.push_back({name, catalog.outcome(name), example_of(catalog, name)});
    family->counts.add(family->items.back().outcome);
  }
  const auto rank = [](const Family& family) {
    return std::pair(family.name == "torch" ? 0 : family.name == kOtherFamily ? 2 : 1, std::string_view(family.name));
  };
  std::sort(families.begin(), families.end(), [&](const Family& a, const Family& b) { return rank(a) < rank(b); });
  return families;
}

// The pages of one language. Elements whose end tag HTML makes optional go without, to keep the site small.
class Pages {
 public:
  Pages(const Catalog& catalog, const std::vector<Family>& families, Language language)
      : catalog_(catalog), families_(families), say{language} {}

  void add_to(Site& site) const {
    site[file_of(kIndex)] =
        page(kIndex, say("PyTorch to Paddle, name by name", "PyTorch 到 Paddle 的 API 映射"), index());
    for (const Family& family : families_) {
      std::string body;
      for (const Item& item : family.items) body += entry(item);
      site[file_of(family.name)] = page(family.name, title_of(family), body);
    }
    site[file_of(kCppPage)] =
        page(kCppPage, cpp_title(), "<dl>" + rows(cpp_reference(catalog_.rules().cpp, say)) + "</dl>\n");
  }

 private:
  std::string file_of(std::string_view page) const { return concat({page, say(".html", ".zh.html")}); }

  std::string title_of(const Family& family) const {
    return family.name == kOtherFamily ? say("other names", "其他名字") : family.name;
  }

  std::string cpp_title() const { return say("C++ and CUDA", "C++ 与 CUDA"); }

  std::string badge(Outcome outcome) const {
    return concat({"<b class=", class_of(outcome), ">", say(outcome), "</b>"});
  }

  std::string page(std::string_view name, std::string_view title, std::string_view body) const {
    const std::string prompt = say("Search, such as F.relu or Linear", "搜索，例如 F.relu 或 Linear");
    std::string text =
        concat({"<!doctype html><!-- ", site_marker(file_of(name)), " -->\n<html lang=", say("en", "zh-CN"),
                "><meta charset=utf-8>", "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n",
                element("title", concat({title, " · paddlify"})),
                "<link rel=icon href=\"data:,\"><link rel=stylesheet href=site.css>",
                "<script defer src=names.js></script><script defer src=search.js></script>\n"});
    text += concat({"<header>", link(file_of(kIndex), "paddlify"), "<input id=search type=search autocomplete=off",
                    " aria-label=\"", prompt, "\" placeholder=\"", prompt, "\"><a id=language href=\"",
                    markup_escaped(name), say(".zh.html\" lang=zh-CN>中文", ".html\" lang=en>English"),
                    "</a><ul id=results data-suffix=", file_of(""), " data-none=\"",
                    say("No such name.", "没有这个名字。"), "\""});
    for (const Outcome outcome : kOutcomes) text += concat({" data-", class_of(outcome), "=", say(outcome)});
    text += "></ul></header>\n<nav>";
    for (const Family& family : families_) {
      text += family.name == name ? element("strong", title_of(family)) : link(file_of(family.name), title_of(family));
    }
    text += name == kCppPage ? element("strong", cpp_title()) : link(file_of(kCppPage), cpp_title());
    return concat({text, "</nav>\n<main>", element("h1", title), "\n", body, "</main>\n"});
  }

  static std::string rows(const std::vector<Fact>& facts) {
    std::string text;
    for (const Fact& fact : facts) {
      text += "<dt>" + markup_escaped(fact.label);
      for (const Line& line : fact.lines) {
        text += concat({"<dd>", line.code.empty() ? "" : element("code", line.code),
                        line.code.empty() || line.prose.empty() ? "" : " ", markup_escaped(line.prose)});
      }
    }
    return text;
  }

  std::string entry(const Item& item) const {
    return concat({"<h2 id=\"", markup_escaped(item.name), "\">", markup_escaped(item.name), " ", badge(item.outcome),
                   "</h2><dl>", rows(facts_about(catalog_, item.name, say)), "<dt>", say("Before, after", "转换前后"),
                   "<dd class=pair>", element("pre", trim(item.example.before)),
                   element("pre", trim(item.example.after)), "</dl>\n"});
  }

  static std::string count_cells(const OutcomeCounts& counts) {
    std::string text;
    uint32_t total = 0;
    for (const uint32_t count : counts.values) {
      text += "<td>" + std::to_string(count);
      total += count;
    }
    return concat({text, "<td>", std::to_string(total), "\n"});
  }

  std::string count_table() const {
    std::string text = "<table><tr><th>" + say("Family", "分类");
    for (const Outcome outcome : kOutcomes) text += "<th>" + badge(outcome);
    text += "<th>" + say("All", "合计") + "\n";
    OutcomeCounts listed;
    std::string unlisted;
    for (const Family& family : families_) {
      const bool is_listed = family.name != kOtherFamily;
      (is_listed ? text : unlisted) +=
          concat({"<tr><th>", link(file_of(family.name), title_of(family)), count_cells(family.counts)});
      if (is_listed) listed += family.counts;
    }
    return concat({text, "<tr class=total><th>torch ", markup_escaped(catalog_.torch_version()), count_cells(listed),
                   unlisted, "</table>\n"});
  }

  std::string index() const {
    const std::array<std::string, kOutcomes.size()> meanings{
        say("A rule rewrites it to Paddle's own API, for the arguments with which that is exact.",
            "在 Paddle 自身的 API 与 torch 完全一致的参数范围内，由规则直接改写为该 API。"),
        say("paddlify_rt serves it, with torch's behaviour on Paddle's tensors.",
            "由 paddlify_rt 提供，在 Paddle 张量上实现 torch 的行为。"),
        say("It is accepted, and has no effect on results.", "可以照常调用，但不影响结果。"),
        say("Nothing implements it. The entry says why, and what to do instead.",
            "没有实现。条目中会说明原因和替代做法。")};
    std::string text = "<dl>";
    for (size_t at = 0; at < kOutcomes.size(); ++at) {
      text += concat({"<dt>", badge(kOutcomes[at]), "<dd>", markup_escaped(meanings[at])});
    }
    text += "</dl>\n" + count_table();
    text += element("p", say("Each example is the converter's real output. In a rule, $name stands for an argument. "
                             "“Paddle differs” is about Paddle's API of the same name, not about converted code.",
                             "每个示例都是转换器的真实输出。规则中的 $name 代表对应的实参。"
                             "“Paddle 的差异”描述的是 Paddle 的同名 API，而不是转换后的代码。"));
    const std::string& versions = catalog_.measured_with();
    if (versions.empty()) return text;
    return text + element("p", say("Measured on the CPU with " + versions + ".", "测量环境：CPU，" + versions + "。"));
  }

  const Catalog& catalog_;
  const std::vector<Family>& families_;
  Wording say;
};

// Rows of a name, its outcome and its other spellings. Dotted names hold nothing that a string would need escaped.
std::string search_data(const Catalog& catalog, const std::vector<Family>& families) {
  std::string text = "const FAMILIES = {\n";
  for (const Family& family : families) {
    text += concat({"\"", family.name, "\": [\n"});
    for (const Item& item : family.items) {
      text += concat({"\"", item.name, " ", class_of(item.outcome)});
      for (const std::string& spelling : catalog.api(item.name).also) text += " " + spelling;
      text += "\",\n";
    }
    text += "],\n";
  }
  return text + "};\n";
}

}  // namespace

Site render_site(const Catalog& catalog) {
  const std::vector<Family> families = gather(catalog);
  Site site;
  for (const Language language : {Language::English, Language::Chinese})
    Pages(catalog, families, language).add_to(site);
  const auto add_asset = [&](const std::string& file, std::string_view content) {
    site[file] = concat({"/* ", site_marker(file), " */\n", content});
  };
  add_asset("names.js", search_data(catalog, families));
  add_asset("search.js", documentation_file("converter/docs/assets/search.js"));
  add_asset("site.css", documentation_file("converter/docs/assets/site.css"));
  return site;
}

}  // namespace paddlify
