// The one owner of the names that converted code adds to a file: it picks them, and places their imports.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "python/file_rewrite.h"
#include "python/project_index.h"

namespace paddlify {

class Importer {
 public:
  Importer(const Module& module, const ProjectIndex& index, FileRewrite& out)
      : module_(module), index_(index), out_(out) {}

  // The variable that will hold `module`. Asking does not import it.
  const std::string& alias_of(std::string_view module);
  // As alias_of, and makes sure that it is bound by the time `user` runs.
  const std::string& use(std::string_view module, Node user);
  // Asks for the line that gives this file's tensors torch's in-place and aliasing behaviour.
  void require_marker(Node user);

  // Replaces `range`, part of an `import torch`, by `prefix` and the name under which the runtime is bound.
  void bind_torch(const ImportItem& item, ByteRange range, std::string prefix);
  // Notes that another edit covers this identifier, so it is not to be renamed.
  void absorb(Node identifier) { absorbed_.insert(identifier.id()); }

  void finish();

 private:
  struct Need {
    std::string alias;
    std::vector<Node> users;
  };
  struct TorchImport {
    const ImportItem* item;
    ByteRange range;
    std::string prefix;
  };

  Need& need(std::string_view module);
  bool is_taken(std::string_view name) const;
  bool may_rename(const Symbol& symbol);
  void rename_torch();
  Node first_statement(const std::vector<Node>& users) const;
  void add_statement(const std::string& statement, Node before, bool is_import);

  const Module& module_;
  const ProjectIndex& index_;
  FileRewrite& out_;
  std::map<std::string, Need, std::less<>> needs_;
  std::vector<Node> marker_users_;
  std::vector<TorchImport> torch_imports_;
  std::unordered_set<uint32_t> absorbed_;
  std::optional<Offset> runtime_bound_at_;  // By a renamed `import torch` that always runs.
};

}  // namespace paddlify
