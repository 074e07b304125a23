#include "cli/commands.h"
#include "cli/terminal.h"
#include "docs/embedded_files.h"
#include "docs/explain.h"
#include "docs/site.h"
#include "system/files.h"
#include "text/escapes.h"

namespace paddlify {
namespace {

Catalog load_catalog(const std::vector<std::string>& rule_paths) {
  std::vector<std::string> contents(rule_paths.size());
  std::vector<RuleFile> files(rule_paths.size());
  for (size_t at = 0; at < files.size(); ++at) {
    contents[at] = read_file(rule_paths[at], kLargestRuleFile + 1);
    files[at] = {rule_paths[at], contents[at]};
  }
  return {documentation_file("mappings/reference/torch_api.json"),
          documentation_file("mappings/reference/evidence.json"), files};
}

}  // namespace

ExitCode run_command(const LookupArguments& arguments) {
  const Catalog catalog = load_catalog(arguments.rule_files);
  if (arguments.goal == LookupArguments::Goal::Explain) {
    print(stdout, explain(catalog, arguments.query, arguments.in_chinese ? Language::Chinese : Language::English));
    return kClean;
  }
  const Site site = render_site(catalog);
  const std::string folder = printable(arguments.folder);
  if (arguments.goal == LookupArguments::Goal::WriteSite) {
    write_site(arguments.folder, site);
    print(stdout, concat({"Documented ", std::to_string(catalog.listed().size()), " names; open ", folder,
                          "/index.html or ", folder, "/index.zh.html\n"}));
    return kClean;
  }
  const std::vector<std::string> faults = check_site(arguments.folder, site);
  for (const std::string& fault : faults) print(stdout, printable(fault) + "\n");
  print(stdout, folder + (faults.empty() ? " is up to date.\n" : " is out of date; run again without --check.\n"));
  return faults.empty() ? kClean : kManualWork;
}

}  // namespace paddlify
