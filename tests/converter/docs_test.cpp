#include <gtest/gtest.h>

#include "docs/explain.h"

namespace paddlify {
namespace {

constexpr std::string_view kApi = R"json({"torch": "2.0", "api": {
  "torch.own": {"family": "torch", "kind": "function", "signatures": ["(input, dim, /, *rest, scale, eps=1, **more)"]},
  "torch.nn.own": {"family": "nn", "kind": "function", "signatures": ["(input, dim=0)"], "also": ["torch.nn.deep.own"]},
  "torch.Tensor.max": {"family": "Tensor", "kind": "method", "signatures": ["()"]},
  "torch.Tensor.min": {"family": "Tensor", "kind": "method", "signatures": ["()"]},
  "torch.Tensor.abs": {"family": "Tensor", "kind": "method", "signatures": ["()"]}}})json";

constexpr std::string_view kEvidence = R"json({"torch": "2.0", "paddle": "3.0", "evidence": {
  "torch.Tensor.max": {"trials": 12, "forms": ["positional", "inplace"], "dtypes": ["int64"], "gradients": 2,
    "refused": ["no out"], "parity": ["a.py"],
    "paddle": {"name": "paddle.Tensor.max", "signature": "(axis=None)", "faults": {"value": ["bool"], "crash": []}}},
  "torch.Tensor.min": {"paddle": null},
  "torch.Tensor.abs": {"paddle": {"name": "paddle.Tensor.abs", "signature": "()"}},
  "torch.nn.own": {"trials": 5, "paddle": {"name": "paddle.own", "signature": "(x, axis=0)", "faults": {}}}}})json";

constexpr std::string_view kRules = R"json({"version": 1, "rules": [{
  "match": "torch.nn.own(input, dim=0)", "note": "Mine.", "note_zh": "我的。", "examples": ["nn.own(x, 1)"],
  "cases": [{"when": {"dim": {"is": "integer"}}, "emit": "paddle.own($input, axis=$dim)"}]}]})json";

const Catalog& catalog() {
  static const Catalog loaded(kApi, kEvidence, {{"mine.json", kRules}});
  return loaded;
}

// The lines under one label, each ended by "|".
std::string fact(std::string_view name, std::string_view label, Language language = Language::English) {
  std::string text;
  for (const Fact& each : facts_about(catalog(), name, {language})) {
    if (each.label != label) continue;
    for (const Line& line : each.lines) text += concat({line.code, line.prose, "|"});
  }
  return text;
}

TEST(Docs, WordsTheEvidence) {
  EXPECT_EQ(fact("torch.Tensor.max", "Verified"),
            "12 calls compared with torch; positional, in place; int64; first and second derivatives.|"
            "Run on both sides in: a.py|Refused: no out|");
  EXPECT_TRUE(fact("torch.Tensor.max", "Paddle differs").ends_with("crashes the process; gives other values (bool).|"));
  EXPECT_TRUE(fact("torch.Tensor.max", "Paddle 的差异", Language::Chinese).ends_with("进程崩溃；数值不同（bool）。|"));
}

TEST(Docs, ClaimsNothingThatWasNotMeasured) {
  EXPECT_EQ(fact("torch.Tensor.min", "Paddle") + fact("torch.Tensor.min", "Verified"),
            "No API of this name.|Not verified.|");
  EXPECT_EQ(fact("torch.Tensor.abs", "Paddle differs") + fact("torch.own", "Paddle"), "");
  EXPECT_TRUE(fact("torch.nn.own", "Verified").starts_with("Not verified: it comes from your rule file"));
  EXPECT_TRUE(contains(explain(Catalog(kApi, "", {}), "x.max", Language::English), "Not verified."));
}

TEST(Docs, NotesChangeNoConversionAndShareOutTheirExamples) {
  const Catalog noted(kApi, "", {{"notes.json", R"json({"version": 1, "notes": [{
    "names": ["torch.nn.own", "torch.Tensor.abs", "torch.unlisted"], "note": "Noted.", "note_zh": "备注。",
    "examples": ["x.abs()", "nn.own(y)"]}]})json"}});
  EXPECT_EQ(noted.outcome("torch.Tensor.abs"), Outcome::Runtime);
  EXPECT_TRUE(contains(explain(noted, "torch.nn.deep.own", Language::Chinese), "备注。"));
  EXPECT_TRUE(contains(explain(noted, "torch.unlisted", Language::English), "Noted."));
  EXPECT_TRUE(example_of(noted, "torch.Tensor.abs").before.ends_with("\nx.abs()\n"));
  EXPECT_THROW(Catalog(kApi, "", {{"bad.json", R"({"version": 1, "notes": [{"names": ["torch.own"]}]})"}}), UserError);
}

TEST(Docs, MapsParametersOntoPaddles) {
  EXPECT_EQ(fact("torch.nn.own", "Parameters"), "input → x, dim → axis|");
  EXPECT_EQ(fact("torch.nn.own", "Paddle differs"),
            "Mine.|Parameters that only torch declares: input, dim|Parameters that only Paddle declares: x, axis|"
            "With torch's arguments, no difference was found.|");
  EXPECT_EQ(fact("torch.nn.own", "Also written"), "torch.nn.deep.own(this spelling is not converted)|");
}

TEST(Docs, MakesACallFromASignature) {
  const Example example = example_of(catalog(), "torch.own");
  EXPECT_EQ(example.before, "import torch\ntorch.own(input, dim, *rest, scale=scale)\n");
  EXPECT_TRUE(contains(example.after, "rt.unsupported(\"torch.own\")(input,"));
  EXPECT_TRUE(example_of(catalog(), "torch.nn.own").after.ends_with("paddle.own(x, axis=1)\n"));
}

}  // namespace
}  // namespace paddlify
