// What a front end decides about one file. Offsets are bytes of that file.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/outcome.h"
#include "text/excerpts.h"

namespace paddlify {

// A place as a notebook's reader sees it. Cells of every type count, from 1.
struct CellPlace {
  uint32_t cell = 0;
  Place place;
};

struct Finding {
  Code code;
  ByteRange range;
  std::string message;
  std::string subject;  // The torch name or the package that it is about, if any.
  std::optional<CellPlace> in_cell;
};

using UseCounts = std::map<std::string, OutcomeCounts, std::less<>>;  // By torch name.

struct Translation {
  std::vector<Edit> edits;
  std::vector<Finding> findings;
  UseCounts uses;

  void count(std::string_view name, Outcome outcome) {
    auto entry = uses.find(name);
    if (entry == uses.end()) entry = uses.emplace(name, OutcomeCounts{}).first;
    entry->second.add(outcome);
  }

  // Takes in what was decided about the part of the file that starts at `start`.
  void add(Translation part, Offset start = 0) {
    for (Edit& edit : part.edits) {
      edit.range = edit.range.moved(start);
      edits.push_back(std::move(edit));
    }
    for (Finding& finding : part.findings) {
      finding.range = finding.range.moved(start);
      findings.push_back(std::move(finding));
    }
    for (const auto& [name, counts] : part.uses) uses[name] += counts;
  }
};

}  // namespace paddlify
