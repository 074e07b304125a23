#include "rules/names_in_text.h"

namespace paddlify {

void convert_imported_name(std::string_view name, ByteRange range, const RuleSet& rules, const HoldsPackage& holds,
                           Translation& out) {
  const Support support = rules.support(name);
  if (support.level == Support::Level::Foreign) {
    const auto package = rules.package_needing_torch(name);
    if (!package.empty() && !holds(package)) {
      out.findings.push_back({code::kNeedsTorch, range, needs_torch_message(package), std::string(package)});
    }
    return;
  }
  const ByteRange prefix{range.begin, range.begin + static_cast<Offset>(support.redirect.size())};
  out.edits.push_back({prefix, rules.redirected(support.redirect), std::string(name)});
  if (support.is_served()) {
    out.count(support.name, Outcome::Runtime);
  } else {
    out.count(name, Outcome::Manual);
    out.findings.push_back({code::kUnsupportedName, range, rules.unsupported_message(name), std::string(name)});
  }
}

void report_unexplained_name(std::string_view name, ByteRange range, const RuleSet& rules, Translation& out) {
  const Support support = rules.support(name);
  if (support.level == Support::Level::Foreign) return;
  // "torch.pt" and "torch.tar.gz" are files.
  if (!support.is_served() && parent_of(support.name) == support.redirect && rules.manual_reason(name) == nullptr)
    return;
  out.findings.push_back({code::kNameInText, range,
                          concat({name, " is left as it is, since nothing shows how it is used; to import it, write ",
                                  rules.redirected(name)}),
                          std::string(name)});
}

std::string needs_torch_message(std::string_view package) {
  return concat({package, " needs torch; convert it too, using --with ", package});
}

}  // namespace paddlify
