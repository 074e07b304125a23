// paddlify-cpp, which `paddlify` starts for C++ input. It is apart so that a run without any need not load Clang.
#include <cstdio>

#include "cpp/analysis.h"
#include "cpp/include_graph.h"
#include "cpp/rewrite.h"
#include "rules/rule_loader.h"
#include "rules/rule_set.h"
#include "system/files.h"
#include "system/threads.h"

namespace paddlify::cpp {
namespace {

std::string convert(const Job& job) {
  RuleSet all;
  for (const RuleFile& file : builtin_cpp_rule_files()) load_rules(file, all);
  for (const std::string& path : job.rule_files) load_rules({path, read_file(path)}, all);
  const CppRules& rules = all.cpp;

  std::vector<Source> sources(job.files.size());
  parallel_for(sources.size(), job.jobs, [&](size_t at) {
    sources[at] = {job.files[at], read_file(job.files[at])};
    tokenize(sources[at]);
  });
  link_includes(sources, rules);
  const ProjectFacts facts =
      gather_facts(sources, job.torch_folders.empty() ? StringSet() : resolve_project(sources, job, rules));
  std::vector<FileResult> results(sources.size());
  parallel_for(sources.size(), job.jobs, [&](size_t at) { results[at] = rewrite(sources[at], facts, rules); });
  return encode(results);
}

// For scripts/sync_cpp_mappings.py: a line for each scope, and then its names.
std::string list_names(const std::string& folder, const std::string& cuda_home, const std::string& file,
                       const Flags& own) {
  Flags flags = language_flags(true, cuda_home);
  flags.insert(flags.end(), own.begin(), own.end());
  std::string text;
  for (const auto& [scope, names] : declared_names(file, flags, folder)) {
    text += scope + "\n";
    for (const std::string& name : names) text += name + " ";
    text += "\n";
  }
  return text;
}

std::string run(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "convert") return convert(decode_job(read_file(words[1])));
  if (words.size() > 3 && words[0] == "list")
    return list_names(words[1], words[2], words[3], {words.begin() + 4, words.end()});
  throw UserError("this program is started by `paddlify convert`");
}

}  // namespace
}  // namespace paddlify::cpp

// Prints its answer, or with exit code 2 what is wrong with the input.
int main(int argc, char** argv) {
  try {
    const std::string answer = paddlify::cpp::run({argv + 1, argv + argc});
    return std::fwrite(answer.data(), 1, answer.size(), stdout) == answer.size() && std::fflush(stdout) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return dynamic_cast<const paddlify::UserError*>(&error) != nullptr ? 2 : 1;
  }
}
