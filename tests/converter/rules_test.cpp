#include <gtest/gtest.h>

#include "rules/rule_loader.h"
#include "rules/rule_set.h"

namespace paddlify {
namespace {

using Form = Argument::Form;

RuleSet load(const std::string& sections) {
  RuleSet rules;
  load_rules({"test.json", "{\"version\": 1, " + sections + "}"}, rules);
  return rules;
}

std::string rule(const std::string& match, const std::string& only_case) {
  return R"("rules": [{"match": ")" + match + R"(", "note": "n", "examples": ["e"], "cases": [)" + only_case + "]}]";
}

// The filled template, or "refused". Arguments are laid out in the order given.
std::string fill(std::string_view parameters, std::string_view text, std::vector<Argument> arguments) {
  for (Offset i = 0; i < arguments.size(); ++i) arguments[i].range = {2 * i, 2 * i + 1};
  const Signature signature(parameters);
  const auto expansion = CallTemplate(text, signature, {})
                             .expand(signature, signature.bind(arguments, {}).value(), [](std::string_view module) {
                               return concat({"<", module, ">"});
                             });
  if (!expansion) return "refused";
  std::string result = expansion->gaps[0];
  for (size_t i = 0; i < expansion->kept.size(); ++i)
    result += concat({expansion->kept[i]->text, expansion->gaps[i + 1]});
  return result;
}

TEST(Signature, BindsAsPythonDoes) {
  const Signature signature("a, /, dim=(1, 2), *, c=','");
  const Argument positional{Form::Name};
  const auto binds = [&](const std::vector<Argument>& arguments) {
    return signature.bind(arguments, {{"axis", "dim"}}).has_value();
  };
  EXPECT_TRUE(binds({positional, {Form::Name, "c"}, {Form::Name, "axis"}}));
  EXPECT_FALSE(binds({}));
  EXPECT_FALSE(binds({{Form::Name, "a"}}));
  EXPECT_FALSE(binds({positional, positional, positional}));
  EXPECT_FALSE(binds({positional, positional, {Form::Name, "dim"}}));
  EXPECT_FALSE(binds({positional, {Form::Unpacked}}));
  EXPECT_TRUE(signature.may_accept({{Form::Unpacked}}, {}));
  EXPECT_FALSE(signature.may_accept({{Form::Unpacked}, {Form::Name, "other"}}, {}));
}

TEST(CallTemplate, EvaluatesEachArgumentOnceAndInOrder) {
  const Argument name{Form::Name, "", "x"};
  const Argument call{Form::Primary, "", "f()"};
  EXPECT_EQ(fill("a, b=2", "paddle.g($a, k=$b)", {call}), "<paddle>.g(f(), k=2)");
  EXPECT_EQ(fill("a, b", "$runtime.g($b, $a, $a)", {name, name}), "<paddlify_rt>.g(x, x, x)");
  EXPECT_EQ(fill("a, b", "g($b, $a)", {call, {Form::Literal, "", "1"}}), "g(1, f())");
  EXPECT_EQ(fill("a, b", "g($b, $a)", {name, call}), "refused");
  EXPECT_EQ(fill("a", "g($a, $a)", {call}), "refused");
}

TEST(CallTemplate, KeepsPrecedence) {
  EXPECT_EQ(fill("a", "$a.T * 2", {{Form::Compound, "", "x + y"}}), "((x + y).T * 2)");
  EXPECT_EQ(fill("a", "g($a, '$a paddle.x')", {{Form::Compound, "", "x + y"}}), "g(x + y, '$a paddle.x')");
}

TEST(Case, ConditionsSeeLiteralsAndDefaults) {
  const RuleSet rules =
      load(rule("f(mode='a', n=1)", R"json({"when": {"mode": "a", "n": {"is": "integer"}}, "emit": "g($n)"})json"));
  const Rule& loaded = rules.rules.at("f").front();
  const auto applies = [&](const std::vector<Argument>& arguments) {
    return loaded.cases.front().applies(loaded.signature, loaded.signature.bind(arguments, {}).value());
  };
  EXPECT_TRUE(applies({}));
  EXPECT_TRUE(applies({{Form::Literal, "", "\"a\""}, {Form::Literal, "", "-3"}}));
  EXPECT_FALSE(applies({{Form::Literal, "", "'b'"}}));
  EXPECT_FALSE(applies({{Form::Literal, "n", "1.5"}}));
  EXPECT_FALSE(applies({{Form::Name, "n", "k"}}));
}

TEST(RuleLoader, NamesTheFileAndTheFault) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"oops", "parse error"},
      {R"("rulez": [])", "rulez: unknown key"},
      {R"("rules": {})", "expected an array"},
      {R"("rules": [{"match": "f"}])", "f: missing key 'note'"},
      {R"("redirects": {"a": "b c"})", "not a dotted name"},
      {rule("f(a)", R"json({"emit": "g($b)"})json"), "$b, which is not a parameter"},
      {rule("f(a)", R"json({"emit": "g()"})json"), "would drop 'a'"},
      {rule("f(a)", R"json({"emit": "g($a"})json"), "unclosed bracket"},
      {rule("f(a)", R"json({"when": {"b": 1}, "emit": "g($a)"})json"), "tests 'b'"},
      {rule("f(*args)", R"json({"emit": "g()"})json"), "*args"},
      {rule("f(a, a)", R"json({"emit": "g($a)"})json"), "repeated"},
      {rule("f(a)", ""), "'cases' is empty"},
  };
  for (const auto& [sections, expected] : faults) {
    try {
      load(sections);
      ADD_FAILURE() << "accepted " << sections;
    } catch (const UserError& error) {
      const std::string_view message = error.what();
      EXPECT_TRUE(message.starts_with("test.json: ") && contains(message, expected)) << message;
    }
  }
}

TEST(RuleSet, ResolvesByLongestKnownPrefix) {
  using Level = Support::Level;
  const RuleSet rules = load(R"("redirects": {"torch": "paddlify_rt"},
      "runtime": {"torch": {"Tensor": null, "norm": "x"}, "torch.nn": {}, "torch.norm": {"Inner": null}})");
  EXPECT_EQ(rules.support("torchvision.ops").level, Level::Foreign);
  EXPECT_EQ(rules.support("torch.nn").level, Level::Module);
  EXPECT_EQ(rules.support("torch.nn.__name__").level, Level::Member);
  EXPECT_EQ(rules.support("torch.Tensor.anything").name, "torch.Tensor");
  EXPECT_EQ(rules.support("torch.norm.apply").name, "torch.norm");
  EXPECT_EQ(rules.support("torch.norm.Inner").name, "torch.norm.Inner");
  EXPECT_EQ(rules.support("torch.nn.absent.deep").level, Level::Missing);
  EXPECT_EQ(rules.support("torch.nn.absent.deep").name, "torch.nn.absent");
}

}  // namespace
}  // namespace paddlify
