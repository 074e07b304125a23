#include "docs/entry.h"

#include <algorithm>

namespace paddlify {
namespace {

using Lines = std::vector<Line>;

struct Term {
  std::string_view key, english, chinese;
};

constexpr std::array<Term, 9> kForms{{
    {"plain", "as torch's samples write it", "torch 样例的写法"},
    {"positional", "positional", "位置参数"},
    {"keyword", "keywords", "关键字参数"},
    {"reordered", "reordered keywords", "关键字乱序"},
    {"defaults", "defaults", "默认值"},
    {"out", "out=", "out="},
    {"method", "method", "方法调用"},
    {"inplace", "in place", "原地操作"},
    {"alias", "aliases", "别名"},
}};

constexpr std::array<Term, 9> kFaults{{
    {"crash", "crashes the process", "进程崩溃"},
    {"error", "raises an error", "抛出异常"},
    {"value", "gives other values", "数值不同"},
    {"gradient", "gives other gradients", "梯度不同"},
    {"dtype", "gives another dtype", "数据类型不同"},
    {"shape", "gives another shape", "形状不同"},
    {"structure", "returns another structure", "返回值的结构不同"},
    {"requires_grad", "differs in whether gradients are tracked", "是否记录梯度不同"},
    {"write", "differs in what it writes to its inputs", "对输入的写入不同"},
}};

void add_once(Texts& texts, std::string text) {
  if (std::find(texts.begin(), texts.end(), text) == texts.end()) texts.push_back(std::move(text));
}

Texts keywords_of(const Texts& signatures) {
  Texts names;
  for (const std::string& signature : signatures) {
    for (const Declared& parameter : declared_parameters(signature)) {
      if (parameter.takes_keyword) add_once(names, std::string(parameter.name));
    }
  }
  return names;
}

Texts without(Texts names, const Texts& others) {
  std::erase_if(names, [&](const std::string& name) { return std::count(others.begin(), others.end(), name) != 0; });
  return names;
}

class Describer {
 public:
  Describer(const Catalog& catalog, std::string_view name, Wording wording)
      : catalog_(catalog),
        rules_(catalog.rules()),
        name_(name),
        api_(catalog.api(name)),
        evidence_(catalog.evidence(name)),
        method_(catalog.method_rule(name)),
        is_manual_(catalog.outcome(name) == Outcome::Manual),
        say(wording) {
    if (const auto* found = find_in(rules_.rules, name)) {
      for (const Rule& rule : *found) overloads_.push_back(&rule);
    }
  }

  std::vector<Fact> facts() const {
    std::vector<Fact> facts{{"torch", torch_signatures()},
                            {"Paddle", paddle_signature()},
                            {say("Also written", "其他写法"), spellings()},
                            {say("Becomes", "转换为"), targets()},
                            {say("Parameters", "参数"), parameters()},
                            {say("Why not", "原因与建议"), reason()},
                            {say("Paddle differs", "Paddle 的差异"), differences()},
                            {say("Verified", "验证"), verification()}};
    std::erase_if(facts, [](const Fact& fact) { return fact.lines.empty(); });
    return facts;
  }

 private:
  const Namesake* namesake() const {
    return evidence_.namesake && !evidence_.namesake->name.empty() ? &*evidence_.namesake : nullptr;
  }

  // Adds "lead: a, b", unless there are no items.
  void add_list(Lines& lines, std::string_view english, std::string_view chinese, const Texts& items) const {
    if (!items.empty()) lines.push_back({"", say(english, chinese) + say(": ", "：") + joined(items)});
  }

  Lines torch_signatures() const {
    Lines lines;
    for (const std::string& signature : api_.signatures) lines.push_back({concat({last_part(name_), signature})});
    if (!lines.empty()) return lines;
    for (const Rule* rule : overloads_) {
      if (rule->is_call) lines.push_back({concat({last_part(name_), "(", rule->parameters_text, ")"})});
    }
    return lines;
  }

  Lines paddle_signature() const {
    if (const Namesake* paddle = namesake()) return {{paddle->name + paddle->signature}};
    return evidence_.namesake ? Lines{{"", say("No API of this name.", "没有同名 API。")}} : Lines{};
  }

  Lines spellings() const {
    Lines lines;
    for (const std::string& spelling : api_.also) {
      if (spelling == name_) continue;
      const bool is_lost = !is_manual_ && catalog_.outcome(spelling) == Outcome::Manual;
      lines.push_back({spelling, is_lost ? say("(this spelling is not converted)", "（这种写法不会被转换）") : ""});
    }
    return lines;
  }

  std::string condition_text(const Rule& rule, const Condition& condition) const {
    const std::string& parameter = rule.signature.parameters()[condition.parameter].name;
    switch (condition.test) {
      case Condition::Test::Equals:
        return concat({parameter, "=", condition.literal});
      case Condition::Test::Absent:
        return parameter + say(" is not given", " 未传入");
      case Condition::Test::Present:
        return parameter + say(" is given", " 已传入");
      case Condition::Test::Integer:
        return parameter + say(" is an integer literal", " 是整数字面量");
      case Condition::Test::Number:
        return parameter + say(" is a number literal", " 是数字字面量");
    }
    return parameter;
  }

  Lines targets() const {
    Lines lines;
    bool may_fall_through = overloads_.empty();
    for (const Rule* rule : overloads_) {
      may_fall_through |= rule->is_call;
      for (const Case& each : rule->cases) {
        Texts conditions;
        for (const Condition& condition : each.conditions) conditions.push_back(condition_text(*rule, condition));
        if (each.only_in_with) conditions.push_back(say("a with statement enters it", "直接用于 with 语句"));
        const std::string when = joined(conditions, say(" and ", " 且 "));
        lines.push_back({each.emit_text, when.empty() ? "" : say("if " + when, "条件：" + when)});
      }
    }
    if (is_manual_ || !may_fall_through) return lines;
    if (method_ != nullptr) {
      lines.push_back({concat({kRuntimeModule, ".", method_->function, "(x, ...)"})});
    } else if (rules_.support(name_).level == Support::Level::Foreign) {
      lines.push_back({"", say("Any other use stays as it is.", "其他用法保持不变。")});
    } else if (!catalog_.runtime_serves(name_)) {
      lines.push_back({"", say("Any other use is manual work.", "其他用法需要手动修改。")});
    } else {
      lines.push_back({rules_.redirected(name_), overloads_.empty() ? "" : say("otherwise", "其他情况")});
    }
    if (const Note* note = rules_.inert_reason(name_)) lines.push_back({"", say(*note)});
    return lines;
  }

  // "input → x" for each argument that a case hands on whole.
  void add_routes(std::string_view emit, Texts& routes) const {
    const auto callee = first_part(emit, '(');
    if (!emit.ends_with(')') || emit.find(')') != emit.size() - 1 || contains_any(emit, "#\\")) return;
    const Namesake* paddle = namesake();
    const auto known =
        declared_parameters(paddle != nullptr && paddle->name == callee ? paddle->signature : std::string_view());
    size_t position = 0;
    for (const auto argument : split_parameters(emit.substr(callee.size() + 1, emit.size() - callee.size() - 2))) {
      const auto value = trim(last_part(argument, '='));
      std::string target(contains(argument, "=") ? trim(first_part(argument, '=')) : "");
      if (target.empty()) {
        target = position < known.size() ? std::string(known[position].name) : "#" + std::to_string(position + 1);
        ++position;
      }
      if (value.starts_with('$') && is_identifier(value.substr(1))) {
        add_once(routes, concat({value.substr(1), " → ", target}));
      }
    }
  }

  Lines parameters() const {
    Lines lines;
    Texts routes;
    for (const Rule* rule : overloads_) {
      for (const Case& each : rule->cases) add_routes(each.emit_text, routes);
    }
    if (!routes.empty()) lines.push_back({joined(routes)});
    const Texts keywords = keywords_of(api_.signatures);
    if (is_manual_ || keywords.empty()) return lines;
    if (overloads_.empty()) lines.push_back({"", say("Passed on unchanged.", "原样传递。")});
    if (const Support support = rules_.support(name_); support.parameters != nullptr && support.name == name_) {
      Texts refused = keywords;
      std::erase_if(refused,
                    [&](const std::string& each) { return rules_.accepts_keyword(*support.parameters, each); });
      add_list(lines, "Refused as keywords", "不接受的关键字", refused);
    }
    return lines;
  }

  Lines reason() const {
    if (!is_manual_) return {};
    const Note* note = catalog_.manual_reason(name_);
    return {{"", note != nullptr ? say(*note) : say("the runtime lacks it", "运行时没有实现它")}};
  }

  Lines differences() const {
    Texts notes;
    for (const Rule* rule : overloads_) add_once(notes, say(rule->documentation.note));
    if (method_ != nullptr) add_once(notes, say(method_->documentation.note));
    for (const Documentation& each : catalog_.notes(name_)) add_once(notes, say(each.note));
    Lines lines;
    for (std::string& note : notes) lines.push_back({"", std::move(note)});
    const Namesake* paddle = namesake();
    if (paddle == nullptr) return lines;
    if (!paddle->signature.empty() && !api_.signatures.empty()) {
      const Texts ours = keywords_of(api_.signatures), theirs = keywords_of({paddle->signature});
      add_list(lines, "Parameters that only torch declares", "仅 torch 声明的参数", without(ours, theirs));
      add_list(lines, "Parameters that only Paddle declares", "仅 Paddle 声明的参数", without(theirs, ours));
    }
    if (paddle->faults) lines.push_back({"", fault_text(*paddle->faults)});
    return lines;
  }

  std::string fault_text(std::map<std::string, Texts> faults) const {
    if (faults.empty())
      return say("With torch's arguments, no difference was found.", "传入 torch 的参数，未发现差异。");
    Texts parts;
    const auto add = [&](const std::string& fault, const Texts& dtypes) {
      parts.push_back(dtypes.empty() ? fault : fault + say(" (", "（") + joined(dtypes) + say(")", "）"));
    };
    for (const Term& term : kFaults) {
      if (const auto node = faults.extract(std::string(term.key))) add(say(term.english, term.chinese), node.mapped());
    }
    for (const auto& [fault, dtypes] : faults) add(fault, dtypes);
    return say("With torch's arguments, it sometimes ", "传入 torch 的参数，部分调用会出现：") +
           joined(parts, say("; ", "；")) + say(".", "。");
  }

  std::string trial_text() const {
    const std::string count = std::to_string(evidence_.trials);
    Texts parts{say(count + (evidence_.trials == 1 ? " call" : " calls") + " compared with torch",
                    "与 torch 对比了 " + count + " 次调用")};
    Texts forms;
    for (const std::string& form : evidence_.forms) {
      const auto* term = std::find_if(kForms.begin(), kForms.end(), [&](const Term& each) { return each.key == form; });
      forms.push_back(term == kForms.end() ? form : say(term->english, term->chinese));
    }
    if (!forms.empty()) parts.push_back(joined(forms, say(", ", "、")));
    if (!evidence_.dtypes.empty()) parts.push_back(joined(evidence_.dtypes));
    if (evidence_.gradients == 1) parts.push_back(say("gradients", "梯度"));
    if (evidence_.gradients > 1) parts.push_back(say("first and second derivatives", "一阶和二阶导数"));
    return joined(parts, say("; ", "；")) + say(".", "。");
  }

  Lines verification() const {
    if (is_manual_) return {};
    if (catalog_.is_overridden(name_)) {
      return {{"", say("Not verified: it comes from your rule file. Try paddlify check --rules.",
                       "未验证：它来自你的规则文件，可用 paddlify check --rules 检查。")}};
    }
    Lines lines;
    if (evidence_.trials > 0) lines.push_back({"", trial_text()});
    add_list(lines, "Run on both sides in", "在两端运行并对比的测试", evidence_.parity);
    if (lines.empty()) lines.push_back({"", say("Not verified.", "未验证。")});
    for (const std::string& message : evidence_.refused) add_list(lines, "Refused", "拒绝", {message});
    return lines;
  }

  const Catalog& catalog_;
  const RuleSet& rules_;
  std::string_view name_;
  const Api& api_;
  const Evidence& evidence_;
  const MethodRule* method_;
  std::vector<const Rule*> overloads_;
  bool is_manual_;
  Wording say;
};

}  // namespace

std::string Wording::operator()(Outcome outcome) const {
  constexpr std::array<std::string_view, kOutcomeNames.size()> kChinese{"原生", "运行时", "无影响", "需手动"};
  const auto index = static_cast<size_t>(outcome);
  return (*this)(kOutcomeNames[index], kChinese[index]);
}

std::vector<Fact> facts_about(const Catalog& catalog, std::string_view name, Wording say) {
  return Describer(catalog, name, say).facts();
}

}  // namespace paddlify
