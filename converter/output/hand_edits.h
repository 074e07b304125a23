// Brings what changed in the input into files that were edited in the output.
#pragma once

#include <optional>
#include <string>

#include "output/staging.h"
#include "output/tree.h"
#include "report/report.h"

namespace paddlify {

// Each file as it was last written, by its digest: the base of a later merge. Data files have none.
class Bases {
 public:
  Bases(const std::string& output, const Tree& tree);

  // From any thread.
  void keep(const Entry& entry, std::string_view digest, Staging& staging);
  // Empty if it is missing or damaged.
  std::string path_of(std::string_view digest) const;
  // Removes those that `keep` was not asked for.
  void remove_others() const;

 private:
  std::string folder_;
  std::unordered_set<const Entry*> small_files_;
  StringSet present_, kept_;
  std::mutex mutex_;
};

struct HandEdit {
  const std::string& path;  // In the output.
  std::string on_disk;
};

// `base` may be empty. `entry` is the new conversion, with the mode that the file is to have.
Diagnostic merge_hand_edit(const HandEdit& file, const std::string& base, const Entry& entry, Staging& staging);
// For a file whose conversion has not changed. An earlier conflict is reported until it is resolved.
Diagnostic describe_hand_edit(const HandEdit& file);

}  // namespace paddlify
