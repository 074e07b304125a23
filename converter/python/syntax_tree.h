// A Python syntax tree in one flat array, in source order. It is a tenth the size of tree-sitter's, so a whole
// project stays in memory and is parsed once; and it is walked by a loop, so deep nesting needs no stack.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "python/skeleton.h"
#include "text/edits.h"

namespace paddlify {

// The grammar's node types that matter here, merged where they are treated alike.
enum class Syntax : uint8_t {
  Absent,
  Other,
  Module,
  Block,
  ExpressionStatement,
  Import,
  ImportFrom,
  AliasedImport,
  RelativeImport,
  WildcardImport,
  DottedName,
  Function,
  Lambda,
  Class,
  Decorated,
  Decorator,
  Parameters,
  Parameter,
  Assignment,
  AugmentedAssignment,
  NamedExpression,
  Global,
  Nonlocal,
  Delete,
  Raise,
  For,
  ForClause,
  If,
  Try,
  Except,
  Compound,
  WithItem,
  AsPattern,
  AsTarget,
  TargetList,
  CasePattern,
  ClassPattern,
  KeywordPattern,
  SplatPattern,
  Identifier,
  Attribute,
  Call,
  Arguments,
  Keyword,
  Splat,
  DictSplat,
  Subscript,
  Slice,
  String,
  ConcatenatedString,
  Interpolation,
  Integer,
  Float,
  Boolean,
  None,
  Tuple,
  List,
  Collection,
  Pair,
  Comprehension,
  Generator,
  Parenthesized,
  Binary,
  Unary,
  Not,
  BooleanOperator,
  Comparison,
  Conditional,
  Await,
  Yield,
  Annotation,
  GenericType,
  TypeArguments,
  Union,
};

enum class Field : uint8_t {
  None,
  Name,
  Alias,
  ModuleName,
  Left,
  Right,
  Type,
  Value,
  Body,
  Parameters,
  ReturnType,
  Superclasses,
  Object,
  Attribute,
  Function,
  Arguments,
  Condition,
};

class SyntaxTree;

// A cheap handle. The absent node is false and safe to query, so lookups chain without checks.
class Node {
 public:
  Node(const SyntaxTree& tree, uint32_t id) : tree_(&tree), id_(id) {}

  explicit operator bool() const { return id_ != 0; }
  bool operator==(const Node& other) const { return id_ == other.id_; }
  uint32_t id() const { return id_; }
  Node absent() const { return {*tree_, 0}; }

  Syntax kind() const;
  template <typename... Kinds>
  bool is(Kinds... kinds) const {
    return ((kind() == kinds) || ...);
  }
  Field field() const;  // Its role in its parent.
  ByteRange range() const;
  Offset begin() const { return range().begin; }
  Offset end() const { return range().end; }
  std::string_view text() const;

  Node parent() const;
  Node first_child() const;
  Node next_sibling() const;
  Node child(Field role) const;
  // Its descendants have the ids from id() + 1 up to this one.
  uint32_t end_id() const;

  struct Children;
  Children children() const;

 private:
  const SyntaxTree* tree_;
  uint32_t id_;
};

struct Node::Children {
  struct Iterator {
    Node node;
    Node operator*() const { return node; }
    void operator++() { node = node.next_sibling(); }
    bool operator!=(std::nullptr_t) const { return static_cast<bool>(node); }
  };
  Node first;
  Iterator begin() const { return {first}; }
  static std::nullptr_t end() { return nullptr; }
};

class SyntaxTree {
 public:
  struct Entry {
    ByteRange range;
    uint32_t parent = 0;
    uint32_t end_id = 0;
    Syntax kind = Syntax::Absent;
    Field field = Field::None;
  };

  // `source` must outlive the tree. Throws SyntaxError.
  explicit SyntaxTree(std::string_view source);
  SyntaxTree(const SyntaxTree&) = delete;
  SyntaxTree& operator=(const SyntaxTree&) = delete;

  std::string_view source() const { return source_; }
  const LineLayout& layout() const { return layout_; }
  Node root() const { return {*this, 1}; }
  Node node(uint32_t id) const { return {*this, id}; }
  // Ids run from 1 to size() - 1, parents before children.
  uint32_t size() const { return static_cast<uint32_t>(entries_.size()); }

 private:
  friend class Node;
  std::string_view source_;
  LineLayout layout_;
  std::vector<Entry> entries_;
};

inline Syntax Node::kind() const { return tree_->entries_[id_].kind; }
inline Field Node::field() const { return tree_->entries_[id_].field; }
inline ByteRange Node::range() const { return tree_->entries_[id_].range; }
inline std::string_view Node::text() const { return range().of(tree_->source_); }
inline uint32_t Node::end_id() const { return tree_->entries_[id_].end_id; }
inline Node Node::parent() const { return {*tree_, tree_->entries_[id_].parent}; }
inline Node Node::first_child() const { return {*tree_, id_ + 1 < end_id() ? id_ + 1 : 0}; }
inline Node Node::next_sibling() const { return {*tree_, end_id() < parent().end_id() ? end_id() : 0}; }
inline Node::Children Node::children() const { return {first_child()}; }
inline Node Node::child(Field role) const {
  Node node = first_child();
  while (node && node.field() != role) node = node.next_sibling();
  return node;
}

// The text between a string's quotes, escapes and fields included.
ByteRange string_contents(Node string);
// The contents of a string that has no fields and no escapes.
std::optional<std::string_view> plain_string(Node node);
// The call whose function is `node`, or the absent node.
Node call_of(Node node);
// True if `node` is assigned to or deleted.
bool is_target(Node node);

}  // namespace paddlify
