// What the `cpp` section of the rule files says. docs/rules.md describes it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/note.h"
#include "rules/outcome.h"
#include "text/strings.h"

namespace paddlify {

struct CppReplacement {
  std::string to;
  Note note;
};

// Names are spelled as in the source: "at::cuda::CUDAGuard", "at::Tensor::size", "TORCH_CHECK".
struct CppRules {
  StringMap<std::string> namespaces;  // From torch's to ours.
  StringMap<CppReplacement> headers;  // A key that ends in "/" covers a folder.
  StringMap<CppReplacement> renames;
  StringMap<Note> inert_reasons, manual_reasons, notes;
  // What our headers declare, by scope: "" for macros and globals, "paddlify", "paddlify::Tensor" and so on.
  StringMap<StringSet> served;

  // Null if `path` is not one of torch's headers.
  const CppReplacement* header(std::string_view path) const;
  // With our namespace in place of torch's.
  std::string converted(std::string_view name) const;
  // True if our headers list the members of this scope, so that one which they lack is known to be missing.
  bool knows_scope(std::string_view name) const { return served.contains(converted(name)); }
  Outcome outcome(std::string_view name) const;
  // The entry for `name` or for the nearest scope above it, whichever of torch's namespaces spells it; or null.
  const Note* note_in(const StringMap<Note>& table, std::string_view name) const;
};

std::string_view first_scope(std::string_view name);
// All but the last part of "a::b::c"; empty if there is only one.
std::string_view scope_of(std::string_view name);

}  // namespace paddlify
