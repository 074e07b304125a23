#include <gtest/gtest.h>

#include <random>

#include "python/skeleton.h"
#include "python/translate.h"
#include "rules/rule_loader.h"

namespace paddlify {
namespace {

// For each read of `v`, in source order, the kind of scope that owns it.
std::string owners_of_v(std::string_view source) {
  const SyntaxTree tree(source);
  const Scopes scopes(tree);
  std::string owners;
  for (uint32_t id = 1; id < tree.size(); ++id) {
    const Symbol* symbol = scopes.referenced_by(tree.node(id));
    if (symbol == nullptr || symbol->name != "v") continue;
    const Node scope = symbol->scope;
    owners += scope.is(Syntax::Module)                     ? 'M'
              : scope.is(Syntax::Class)                    ? 'C'
              : scope.is(Syntax::Function, Syntax::Lambda) ? 'F'
                                                           : 'G';
  }
  return owners;
}

TEST(Skeleton, KeepsOnlyTheSyntax) {
  EXPECT_EQ(make_skeleton("def f(size):  # note\n\n\treturn f'n={size:>{w}}' 'a', [\n1]\n").text,
            "def x(x):\n return f\"{ x }{ x }\" \"\",[1]\n");
}

TEST(SyntaxTree, RangesPointIntoTheSource) {
  const SyntaxTree tree("call( *value.first(  'text' ), # c\n)\n");
  const Node star = tree.root().first_child().first_child().child(Field::Arguments).first_child();
  ASSERT_TRUE(star.is(Syntax::Splat));
  const Node call = star.first_child();
  EXPECT_EQ(call.text(), "value.first(  'text' )");
  EXPECT_EQ(call.child(Field::Function).first_child().text(), "value");
  EXPECT_EQ(plain_string(call.child(Field::Arguments).first_child()), "text");
}

TEST(Scopes, FollowPythonsRules) {
  EXPECT_EQ(owners_of_v("def f(v=v): return v"), "MF");
  EXPECT_EQ(owners_of_v("def f():\n v\n v = 1"), "F");
  EXPECT_EQ(owners_of_v("def f():\n global v\n v = 1\n return lambda: v"), "M");
  EXPECT_EQ(owners_of_v("def f():\n def g():\n  nonlocal v\n  v += 1\n v = 1"), "F");
  EXPECT_EQ(owners_of_v("class A:\n v = 1\n v\n def f(self): v\n [v for a in v]"), "CMMC");
  EXPECT_EQ(owners_of_v("[v for v in v for a in v]"), "GMG");
  EXPECT_EQ(owners_of_v("def f():\n [(v := a) for a in b]\n v"), "F");
  EXPECT_EQ(owners_of_v("def f():\n with a as (b, v): v\ndef g():\n try: pass\n except E as v: v"), "FF");
  EXPECT_EQ(owners_of_v("def f():\n match a:\n  case [v]: v\ndef g():\n match a:\n  case v.x | A(v=1): v"), "FMM");
  EXPECT_EQ(owners_of_v("f(v=1).v"), "");
}

// Token soup finds what well-formed programs do not: each input must be rejected, or edited without a conflict.
TEST(Translate, SurvivesRandomTokens) {
  RuleSet rules;
  for (const RuleFile& file : builtin_rule_files()) load_rules(file, rules);
  const auto tokens = split(
      "torch~torch.tanh(~torch.no~x~x~.max(~.max~.shape~(~)~)~)~[~]~,~*~=~+=~:~;~\n~\n ~ ~#~\\\n~f'{~}'~=}'~'~@~"
      "import torch~import ~from torch import ~ as ~def f~lambda~1",
      '~');
  std::mt19937 random(0);
  int translated = 0;
  for (int round = 0; round < 40000; ++round) {
    std::string source = "import torch\n";
    for (auto count = 1 + random() % 7; count > 0; --count) source += tokens[random() % tokens.size()];
    try {
      const Module module("project/main.py", source);
      auto edits = translate(module, ProjectIndex({&module}, {}, rules), rules).edits;
      ASSERT_NO_THROW(apply_edits(source, edits)) << source;
      ++translated;
    } catch (const SyntaxError& error) {
      ASSERT_LE(error.offset, source.size()) << source;
    }
  }
  EXPECT_GT(translated, 1000);
}

}  // namespace
}  // namespace paddlify
