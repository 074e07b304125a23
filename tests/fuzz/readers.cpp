#include "readers.h"

#include <cstdlib>

#include "formats/converters.h"
#include "formats/notebook.h"
#include "formats/requirements.h"
#include "formats/setup_script.h"
#include "output/manifest.h"
#include "project/ignore_rules.h"
#include "python/translate.h"
#include "rules/rule_loader.h"
#include "text/encodings.h"
#include "text/toml.h"

namespace paddlify {
namespace {

void require(bool holds, std::string_view property, std::string_view output) {
  if (!holds) throw std::logic_error(concat({property, "; the output is:\n", output}));
}

const FormatContext& fuzzing_context() {
  static const RuleSet rules = [] {
    RuleSet loaded;
    for (const RuleFile& file : builtin_rule_files()) load_rules(file, loaded);
    return loaded;
  }();
  static const FormatContext context{rules, [](auto) { return false; }, "_paddlify/a.whl", {"timm"}, {"pyyaml"}};
  return context;
}

// Throws EditConflict, which is a logic_error.
std::string applied(std::string_view input, Translation translation) {
  const Locator locator(input);
  for (const Finding& finding : translation.findings) {
    require(finding.range.begin <= finding.range.end && finding.range.end <= input.size(), "findings lie in the file",
            "");
    if (&finding == translation.findings.data()) locator.place_of(finding.range);
  }
  return apply_edits(input, translation.edits);
}

std::string converted_python(const Module& module, const RuleSet& rules) {
  return applied(module.tree.source(), translate(module, ProjectIndex({&module}, {"project"}, rules), rules));
}

size_t count_comments(const Module& module) {
  size_t count = 0;
  for (const LineLayout::End& end : module.tree.layout().ends) count += end.has_comment ? 1 : 0;
  return count;
}

template <typename Parsed>
std::unique_ptr<Parsed> parsed(std::string_view input) {
  try {
    return std::make_unique<Parsed>("project/main.py", input);
  } catch (const SyntaxError& error) {
    require(error.offset <= input.size(), "an error lies in the file", "");
    Locator(input).place_of({error.offset, error.offset});
    return nullptr;
  }
}

bool exercise_python(std::string_view input) {
  const auto module = parsed<Module>(input);
  if (!module) return false;
  const FormatContext& context = fuzzing_context();
  Translation of_setup;
  convert_setup_requirements(*module, context, of_setup);
  applied(input, std::move(of_setup));
  const std::string output = converted_python(*module, context.rules);
  if (output == input) return true;
  const auto again = parsed<Module>(output);
  require(again != nullptr, "the output parses", output);
  require(count_comments(*again) >= count_comments(*module), "comments survive", output);
  require(converted_python(*again, context.rules) == output, "converting twice changes nothing", output);
  return true;
}

bool exercise_notebook(std::string_view input) {
  const auto notebook = parsed<Notebook>(input);
  if (!notebook) return false;
  const FormatContext& context = fuzzing_context();
  const ProjectIndex index(notebook->modules(), {"project"}, context.rules);
  const std::string output = applied(input, notebook->translate(index, context));
  require(parsed<Notebook>(output) != nullptr, "the output is a notebook", output);
  return true;
}

bool exercise_rules(std::string_view input) {
  static const Module module(
      "project/main.py",
      "import torch, a.b\nfrom a import c\nx = torch.f(y, 1, k='s'), torch.g(*z), c(a.b.d)\nx.m(1)\n");
  RuleSet rules;
  try {
    load_rules({"rules.json", input}, rules);
  } catch (const UserError&) {
    return false;
  }
  converted_python(module, rules);
  return true;
}

bool is_toml(std::string_view text) {
  try {
    parse_toml(text);
    return true;
  } catch (const TomlError& error) {
    require(error.offset <= text.size(), "an error lies in the file", "");
    return false;
  }
}

bool exercise_formats(std::string_view input) {
  const FormatContext& context = fuzzing_context();
  applied(input, obeying_comments(input, convert_commands(input, context)));
  applied(input, convert_requirements_file(input, true, context));
  applied(input, convert_conda_environment(input, "envs", context));
  applied(input, convert_ini_packaging(input, context));
  applied(input, convert_cmake(input));
  const std::string output = applied(input, convert_toml_packaging(input, context));
  require(output == input || !is_toml(input) || is_toml(output), "TOML stays TOML", output);
  IgnoreFile(input).match("a/bb/aaaaaaaaaaaaaaaaaaaaaaaa.c", true);
  try {
    parse_manifest("manifest.json", decode_document("manifest.json", input));
  } catch (const UserError&) {
    // Most input is no manifest.
  }
  return true;
}

}  // namespace

bool exercise_reader(std::string_view reader, std::string_view input) {
  static const StringMap<bool (*)(std::string_view)> readers{{"python", exercise_python},
                                                             {"notebook", exercise_notebook},
                                                             {"rules", exercise_rules},
                                                             {"formats", exercise_formats}};
  return readers.at(std::string(reader))(input);
}

}  // namespace paddlify

// libFuzzer's entry; see scripts/fuzz.sh.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const char* const reader = std::getenv("PADDLIFY_READER");
  paddlify::exercise_reader(reader != nullptr ? reader : "python", {data, size});
  return 0;
}
