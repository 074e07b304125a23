#include "rules/cpp_rules.h"

namespace paddlify {

std::string_view first_scope(std::string_view name) { return name.substr(0, name.find("::")); }

std::string_view scope_of(std::string_view name) {
  const size_t last = name.rfind("::");
  return name.substr(0, last == std::string_view::npos ? 0 : last);
}

const CppReplacement* CppRules::header(std::string_view path) const {
  const CppReplacement* found = find_in(headers, path);
  for (path = parent_of(path, '/'); found == nullptr && !path.empty(); path = parent_of(path, '/')) {
    found = find_in(headers, concat({path, "/"}));
  }
  return found;
}

std::string CppRules::converted(std::string_view name) const {
  if (const CppReplacement* rename = find_in(renames, name)) return rename->to;
  for (auto scope = name; !scope.empty(); scope = scope_of(scope)) {
    if (const std::string* ours = find_in(namespaces, scope)) return concat({*ours, name.substr(scope.size())});
  }
  return std::string(name);
}

const Note* CppRules::note_in(const StringMap<Note>& table, std::string_view name) const {
  for (; !name.empty(); name = scope_of(name)) {
    const std::string wanted = converted(name);
    for (const auto& [known, note] : table) {
      if (converted(known) == wanted) return &note;
    }
  }
  return nullptr;
}

Outcome CppRules::outcome(std::string_view name) const {
  const std::string ours = converted(name);
  // A user's rule leads to code whose contents are not listed anywhere.
  if (renames.contains(name) || (contains(ours, "::") && !served.contains(first_scope(ours)))) return Outcome::Runtime;
  for (std::string_view part = ours; !part.empty(); part = scope_of(part)) {
    const StringSet* members = find_in(served, scope_of(part));
    if (members == nullptr) continue;
    if (!members->contains(last_part(part, ':'))) return Outcome::Manual;
    break;
  }
  return note_in(inert_reasons, name) != nullptr ? Outcome::Inert : Outcome::Runtime;
}

}  // namespace paddlify
