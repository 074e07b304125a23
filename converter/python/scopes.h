// Which variable each identifier of one file names, and everything that binds it. Control flow is ignored:
// a fact about a variable holds only if all of its bindings agree.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "python/syntax_tree.h"

namespace paddlify {

// One name of an import statement.
struct ImportItem {
  Node node;  // A DottedName, AliasedImport or WildcardImport.
  uint32_t level = 0;
  std::string module;      // `import MODULE`, or `from MODULE import ...`
  std::string_view name;   // `from ... import NAME`; "*" for a star.
  std::string_view bound;  // The variable that it sets; empty for a star.

  Node statement() const { return node.parent(); }
  bool is_aliased() const { return node.is(Syntax::AliasedImport); }
  bool is_star() const { return node.is(Syntax::WildcardImport); }
  // What is imported: "a.b" for `import a.b` and for `from a import b`.
  std::string path() const;
  // What the variable holds: only "a" for `import a.b`.
  std::string bound_path() const;
};

struct Binding {
  enum class Form : uint8_t {
    Import,      // `import` indexes Scopes::imports().
    Value,       // `value` is assigned; it is absent in `x: int` and for a parameter.
    Augmented,   // `value` is the right side.
    Element,     // `value` is iterated over.
    Definition,  // def or class.
    Receiver,    // A method's first parameter; `value` is the class.
    Packed,      // *args, **kwargs, or a starred target.
    Opaque,
  };
  Form form;
  Node value;
  Node annotation;
  uint32_t import = 0;
};

struct Symbol {
  std::string_view name;
  Node scope;
  std::vector<Binding> bindings;  // Empty for a builtin, or a name from a star import.
  bool is_redeclared = false;     // Named by global, nonlocal or del.
};

class Scopes {
 public:
  explicit Scopes(const SyntaxTree& tree);

  // The variable that `node` reads, or null if it is no identifier in that position.
  const Symbol* referenced_by(Node node) const;
  const Symbol* module_symbol(std::string_view name) const;
  const Symbol* bound_by(const ImportItem& item) const;
  const std::vector<Symbol>& symbols() const { return symbols_; }
  const std::vector<ImportItem>& imports() const { return imports_; }

 private:
  class Builder;
  struct Key {
    uint32_t scope;
    std::string_view name;
    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const { return std::hash<std::string_view>{}(key.name) + key.scope; }
  };

  std::vector<Symbol> symbols_;
  std::vector<ImportItem> imports_;
  std::unordered_map<std::string_view, uint32_t> module_symbols_;
  std::vector<uint32_t> symbol_of_;  // By node id: an index into symbols_ plus one, or zero.
};

// "a.b" for a DottedName, whatever spaces it holds.
std::string dotted_text(Node name);

}  // namespace paddlify
