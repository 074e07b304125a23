#include "cpp/rewrite.h"

#include <algorithm>

namespace paddlify::cpp {
namespace {

constexpr std::string_view kTorchNames = "#include <paddlify/torch_names.h>";

class Rewriter {
 public:
  Rewriter(const Source& source, const ProjectFacts& facts, const CppRules& rules)
      : source_(source), tokens_(source.tokens), resolution_(source.resolution), facts_(facts), rules_(rules) {}

  FileResult run() && {
    rewrite_includes();
    for (size_t at = 0; at < tokens_.size(); ++at) {
      const Token& token = tokens_[at];
      if (token.starts_directive()) guard_parallel_region(at);
      if (!token.is_word || is_one_of(token.directive, {"include", "error", "warning"})) continue;
      if (token.text == "__global__") note_kernel_body(at);
      note_own_threads(at);
      if (is_torch_namespace(at)) {
        at = rewrite_qualified_name(at);
      } else {
        check_other_name(at);
      }
    }
    if (kernels_name_torch_) add_torch_names();
    report_problems();
    result_.uses_torch = !result_.edits.empty() || !result_.uses.empty();
    return std::move(result_);
  }

 private:
  // Empty past either end.
  std::string_view text(size_t at) const { return at < tokens_.size() ? tokens_[at].text : ""; }
  bool is_word(size_t at) const { return at < tokens_.size() && tokens_[at].is_word; }
  bool is_in_kernel(size_t at) const { return kernel_body_.contains(tokens_[at].begin); }

  void insert(Offset place, std::string addition, std::string_view rule) {
    result_.edits.push_back({{place, place}, std::move(addition), std::string(rule), Layer::NewStatement});
  }

  void rewrite_includes() {
    for (const Include& include : source_.includes) {
      const CppReplacement* ours = include.file ? nullptr : rules_.header(include.name);
      if (ours != nullptr) result_.edits.push_back({include.range, concat({"<", ours->to, ">"}), include.name});
    }
  }

  // Whether `::` at this place continues a name, and does not start one from the global namespace.
  bool continues_name(size_t colons) const {
    if (colons == 0 || (tokens_[colons].starts_line && tokens_[colons - 1].directive != tokens_[colons].directive))
      return false;
    const bool is_macro_name = colons > 2 && text(colons - 2) == "define" && tokens_[colons - 3].starts_directive();
    // Code leaves a space after a keyword or a type, and none inside a name.
    return !is_macro_name && is_word(colons - 1) && tokens_[colons - 1].end() == tokens_[colons].begin;
  }

  bool is_torch_namespace(size_t at) const {
    if (!rules_.namespaces.contains(text(at)) || resolution_.foreign.contains(tokens_[at].begin)) return false;
    const size_t first = text(at - 1) == "::" ? at - 1 : at;
    if ((first < at && continues_name(first)) || is_one_of(text(first - 1), {".", "->"})) return false;
    return text(at + 1) == "::" || text(first - 1) == "namespace" ||
           (text(first - 1) == "=" && text(first - 3) == "namespace");
  }

  // Returns the last token of the name.
  size_t rewrite_qualified_name(size_t first) {
    std::string name(text(first));
    size_t last = first;
    // The longest part that a rule replaces.
    std::pair<size_t, std::string> replaced{first, name};
    while (text(last + 1) == "::" && is_word(last + 2) && !is_one_of(text(last + 2), {"operator", "template"})) {
      last += 2;
      name += concat({"::", text(last)});
      if (rules_.namespaces.contains(name) || rules_.renames.contains(name)) replaced = {last, name};
    }
    if (is_in_kernel(first)) {
      kernels_name_torch_ = true;
    } else {
      result_.edits.push_back(
          {{tokens_[first].begin, tokens_[replaced.first].end()}, rules_.converted(replaced.second), name});
    }
    const bool is_opened = text(first - 1) == "namespace" && text(first - 2) != "using";
    const bool is_pasted = text(last + 1) == "##" || (tokens_[last].directive == "define" && is_macro_parameter(last));
    if (last > first && !is_opened && !is_pasted && !resolution_.additions.contains(tokens_[last].begin))
      count(name, first);
    return last;
  }

  bool is_macro_parameter(size_t at) const {
    size_t start = at;
    while (!tokens_[start].starts_directive()) --start;
    if (text(start + 3) != "(" || tokens_[start + 2].end() != tokens_[start + 3].begin) return false;
    for (size_t place = start + 4; place < at && text(place) != ")"; ++place) {
      if (text(place) == text(at)) return true;
    }
    return false;
  }

  // A macro, a member, or a name that reaches torch through `using`, an alias or its arguments.
  void check_other_name(size_t at) {
    const Token& token = tokens_[at];
    const auto resolved = resolution_.names.find(token.begin);
    if (facts_.torch_macros.contains(token.text)) {
      const bool is_tested = is_one_of(token.directive, {"ifdef", "ifndef", "undef"}) || text(at - 1) == "defined" ||
                             text(at - 2) == "defined";
      if (!is_tested) count(std::string(token.text), at);
    } else if (resolved != resolution_.names.end() && text(at + 1) != "::" &&
               last_part(resolved->second, ':') == token.text) {
      const std::string& name = resolved->second;
      // The members of torch's inner classes have no counterparts by name.
      if (resolution_.members.contains(token.begin) && !rules_.knows_scope(scope_of(name))) return;
      count(name, at);
      if (rules_.renames.contains(name)) rename_in_place(name, at);
    }
  }

  void rename_in_place(const std::string& name, size_t at) {
    const std::string ours = rules_.converted(name);
    const bool is_qualified = is_one_of(text(at - 1), {"::", ".", "->"});
    result_.edits.push_back(
        {{tokens_[at].begin, tokens_[at].end()}, std::string(is_qualified ? last_part(ours, ':') : ours), name});
  }

  void count(const std::string& name, size_t at) {
    const Outcome outcome = rules_.outcome(name);
    result_.count(name, outcome);
    if (outcome != Outcome::Manual) return;
    const Note* reason = rules_.note_in(rules_.manual_reasons, name);
    result_.findings.push_back({code::kUnsupportedName,
                                {tokens_[at].begin, tokens_[at].end()},
                                concat({name, " is not supported", reason != nullptr ? ": " + reason->english : ""}),
                                name});
    while (is_one_of(text(at - 1), {"::"}) && !continues_name(at - 1)) --at;
    if (!is_in_kernel(at))
      insert(tokens_[at].begin, concat({"/* paddlify[", code::kUnsupportedName.id, "] */ "}), name);
  }

  // The text of a kernel stays as it is written.
  void note_kernel_body(size_t at) {
    const bool is_in_macro = tokens_[at].directive == "define";
    int depth = 0;
    Offset begin = 0;
    for (size_t next = at + 1; next < tokens_.size() && !(is_in_macro && tokens_[next].starts_line); ++next) {
      if (!is_in_macro && !tokens_[next].directive.empty()) continue;
      if (depth == 0 && text(next) == ";") return;
      if (depth == 0 && text(next) == "{") begin = tokens_[next].begin;
      depth += is_one_of(text(next), {"(", "{"}) ? 1 : is_one_of(text(next), {")", "}"}) ? -1 : 0;
      if (depth == 0 && text(next) == "}") {
        kernel_body_ = {begin, tokens_[next].end()};
        return;
      }
    }
  }

  void add_torch_names() {
    const bool follows_pragma = tokens_[0].directive == "pragma" && text(2) == "once";
    insert(tokens_[follows_pragma ? 3 : 0].begin, concat({kTorchNames, line_ending(source_.text)}), "kernel");
  }

  // The region's threads would wait for Python's lock, and its holder for them.
  void guard_parallel_region(size_t at) {
    if (!source_.reaches_tensors || text(at + 1) != "pragma" || text(at + 2) != "omp" || text(at + 3) != "parallel")
      return;
    const Offset place = tokens_[at].begin;
    const size_t line_start = source_.text.find_last_not_of(" \t", place - 1) + 1;
    insert(place,
           concat({"PADDLIFY_WITHOUT_GIL", line_ending(source_.text),
                   source_.text.substr(line_start, place - line_start)}),
           "omp parallel");
  }

  void note_own_threads(size_t at) {
    const bool is_standard =
        text(at - 2) == "std" && is_one_of(text(at), {"thread", "jthread", "async"}) && text(at + 1) != "::";
    if (!(is_standard || text(at) == "pthread_create") || !facts_.binds_with_pybind || !source_.reaches_tensors ||
        has_own_threads_)
      return;
    has_own_threads_ = true;
    result_.findings.push_back(
        {code::kOwnThreads,
         {tokens_[at].begin, tokens_[at].end()},
         "if these threads run tensor operations, the function that waits for them must release the GIL"});
  }

  void report_problems() {
    const auto& problems = resolution_.problems;
    if (problems.empty() || (result_.edits.empty() && result_.uses.empty())) return;
    const std::string others =
        problems.size() == 1 ? "" : concat({", nor at ", std::to_string(problems.size() - 1), " more"});
    result_.findings.push_back(
        {code::kUnresolved,
         {problems.begin()->first, problems.begin()->first},
         concat({"names were not resolved here", others, ", and went by their spelling: ", problems.begin()->second})});
  }

  const Source& source_;
  const std::vector<Token>& tokens_;
  const Resolution& resolution_;
  const ProjectFacts& facts_;
  const CppRules& rules_;
  ByteRange kernel_body_;
  bool kernels_name_torch_ = false;
  bool has_own_threads_ = false;
  FileResult result_;
};

}  // namespace

ProjectFacts gather_facts(const std::vector<Source>& sources, StringSet torch_macros) {
  ProjectFacts facts{std::move(torch_macros)};
  for (const Source& source : sources) {
    const auto& tokens = source.tokens;
    for (size_t at = 2; source.uses_torch && at < tokens.size(); ++at) {
      if (tokens[at - 2].starts_directive() && tokens[at].directive == "define")
        facts.torch_macros.erase(std::string(tokens[at].text));
      facts.binds_with_pybind |= tokens[at].text == "PYBIND11_MODULE";
    }
  }
  return facts;
}

FileResult rewrite(const Source& source, const ProjectFacts& facts, const CppRules& rules) {
  return source.uses_torch ? Rewriter(source, facts, rules).run() : FileResult{};
}

}  // namespace paddlify::cpp
