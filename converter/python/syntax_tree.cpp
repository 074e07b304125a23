#include "python/syntax_tree.h"

#include <tree_sitter/api.h>

#include <algorithm>
#include <optional>

#include "python/limits.h"
#include "python/parser_memory.h"
#include "text/strings.h"

extern "C" const TSLanguage* tree_sitter_python();

namespace paddlify {
namespace {

Syntax syntax_named(std::string_view name) {
  using enum Syntax;
  static const std::vector<std::pair<Syntax, std::string_view>> names{
      {Absent, "string_start string_end string_content import_prefix"},
      {Module, "module"},
      {Block, "block"},
      {ExpressionStatement, "expression_statement"},
      {Import, "import_statement"},
      {ImportFrom, "import_from_statement"},
      {AliasedImport, "aliased_import"},
      {RelativeImport, "relative_import"},
      {WildcardImport, "wildcard_import"},
      {DottedName, "dotted_name"},
      {Function, "function_definition"},
      {Lambda, "lambda"},
      {Class, "class_definition"},
      {Decorated, "decorated_definition"},
      {Decorator, "decorator"},
      {Parameters, "parameters lambda_parameters"},
      {Parameter, "typed_parameter default_parameter typed_default_parameter"},
      {Assignment, "assignment"},
      {AugmentedAssignment, "augmented_assignment"},
      {NamedExpression, "named_expression"},
      {Global, "global_statement"},
      {Nonlocal, "nonlocal_statement"},
      {Delete, "delete_statement"},
      {Raise, "raise_statement"},
      {For, "for_statement"},
      {ForClause, "for_in_clause"},
      {If, "if_statement elif_clause"},
      {Try, "try_statement"},
      {Except, "except_clause"},
      {Compound, "while_statement with_statement match_statement"},
      {WithItem, "with_item"},
      {AsPattern, "as_pattern"},
      {AsTarget, "as_pattern_target"},
      {TargetList, "pattern_list tuple_pattern list_pattern"},
      {CasePattern, "case_pattern"},
      {ClassPattern, "class_pattern"},
      {KeywordPattern, "keyword_pattern"},
      {SplatPattern, "splat_pattern"},
      {Identifier, "identifier"},
      {Attribute, "attribute member_type"},
      {Call, "call"},
      {Arguments, "argument_list"},
      {Keyword, "keyword_argument"},
      {Splat, "list_splat list_splat_pattern parenthesized_list_splat"},
      {DictSplat, "dictionary_splat dictionary_splat_pattern"},
      {Subscript, "subscript"},
      {Slice, "slice"},
      {String, "string"},
      {ConcatenatedString, "concatenated_string"},
      {Interpolation, "interpolation"},
      {Integer, "integer"},
      {Float, "float"},
      {Boolean, "true false"},
      {None, "none"},
      {Tuple, "tuple expression_list"},
      {List, "list"},
      {Collection, "dictionary set"},
      {Pair, "pair"},
      {Comprehension, "list_comprehension set_comprehension dictionary_comprehension"},
      {Generator, "generator_expression"},
      {Parenthesized, "parenthesized_expression"},
      {Binary, "binary_operator"},
      {Unary, "unary_operator"},
      {Not, "not_operator"},
      {BooleanOperator, "boolean_operator"},
      {Comparison, "comparison_operator"},
      {Conditional, "conditional_expression"},
      {Await, "await"},
      {Yield, "yield"},
      {Annotation, "type"},
      {GenericType, "generic_type"},
      {TypeArguments, "type_parameter"},
      {Union, "union_type"},
  };
  for (const auto& [syntax, grammar_names] : names) {
    if (contains_word(grammar_names, name)) return syntax;
  }
  return Other;
}

// Maps the grammar's numbers to ours. Absent marks nodes that are left out, such as punctuation.
struct Grammar {
  Grammar() : fields(ts_language_field_count(language) + 1, Field::None) {
    const auto symbols = static_cast<TSSymbol>(ts_language_symbol_count(language));
    for (TSSymbol symbol = 0; symbol < symbols; ++symbol) {
      const bool named = ts_language_symbol_type(language, symbol) == TSSymbolTypeRegular;
      kinds.push_back(named ? syntax_named(ts_language_symbol_name(language, symbol)) : Syntax::Absent);
    }
    using enum Field;
    const std::initializer_list<std::pair<Field, std::string_view>> names{{Name, "name"},
                                                                          {Alias, "alias"},
                                                                          {ModuleName, "module_name"},
                                                                          {Left, "left"},
                                                                          {Right, "right"},
                                                                          {Type, "type"},
                                                                          {Value, "value"},
                                                                          {Body, "body"},
                                                                          {Object, "object"},
                                                                          {Parameters, "parameters"},
                                                                          {ReturnType, "return_type"},
                                                                          {Superclasses, "superclasses"},
                                                                          {Function, "function"},
                                                                          {Attribute, "attribute"},
                                                                          {Arguments, "arguments"},
                                                                          {Condition, "condition"}};
    for (const auto& [field, name] : names) {
      fields[ts_language_field_id_for_name(language, name.data(), static_cast<uint32_t>(name.size()))] = field;
    }
  }

  const TSLanguage* language = tree_sitter_python();
  std::vector<Syntax> kinds;
  std::vector<Field> fields;
};

class Cursor {
 public:
  explicit Cursor(TSNode root) : cursor_(ts_tree_cursor_new(root)) {}
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() { ts_tree_cursor_delete(&cursor_); }

  TSNode node() const { return ts_tree_cursor_current_node(&cursor_); }
  TSFieldId field() const { return ts_tree_cursor_current_field_id(&cursor_); }
  bool down() { return ts_tree_cursor_goto_first_child(&cursor_); }
  bool right() { return ts_tree_cursor_goto_next_sibling(&cursor_); }
  bool up() { return ts_tree_cursor_goto_parent(&cursor_); }

 private:
  TSTreeCursor cursor_;
};

// The skeleton offset where parsing first went wrong.
uint32_t first_error(TSNode root) {
  Cursor cursor(root);
  uint32_t offset = 0;
  while (true) {
    const TSNode node = cursor.node();
    if (ts_node_has_error(node) || ts_node_is_error(node)) {
      offset = ts_node_start_byte(node);
      if (!cursor.down()) return offset;
    } else if (!cursor.right()) {
      // An error node can open with whole statements that parsed well; the fault lies in its last part.
      return ts_node_is_error(ts_node_parent(node)) ? ts_node_start_byte(node) : offset;
    }
  }
}

// The grammar can read `*x.max(1)` as a call on `*x`. Moves the star back outside.
void lift_star(std::vector<SyntaxTree::Entry>& entries, uint32_t id) {
  const bool has_operand = id + 2 < entries[id].end_id && entries[id + 1].kind == Syntax::Splat;
  if (!has_operand || entries[id + 1].range.begin != entries[id].range.begin) return;
  const Syntax kind = entries[id].kind;
  if (kind != Syntax::Attribute && kind != Syntax::Call && kind != Syntax::Subscript && kind != Syntax::Binary) return;
  SyntaxTree::Entry& outer = entries[id];
  SyntaxTree::Entry& inner = entries[id + 1];
  for (uint32_t child = inner.end_id; child < outer.end_id; child = entries[child].end_id)
    entries[child].parent = id + 1;
  entries[id + 2].field = inner.field;
  inner = {{entries[id + 2].range.begin, outer.range.end}, id, outer.end_id, kind, Field::None};
  outer.kind = Syntax::Splat;
}

// After a subscript, an annotation reads `A[B] | torch.Tensor` with a member type, whose parts have no field names.
void name_member_parts(std::vector<SyntaxTree::Entry>& entries, uint32_t id) {
  if (entries[id].kind == Syntax::Attribute) entries[entries[id].end_id - 1].field = Field::Attribute;
}

std::vector<SyntaxTree::Entry> flatten(TSNode root, const Grammar& grammar, const std::vector<ByteRange>& origins) {
  std::vector<SyntaxTree::Entry> entries(1);
  entries.reserve(ts_node_descendant_count(root) * 2 / 3 + 2);
  size_t depth = 0;
  const auto close = [&](uint32_t id) {
    --depth;
    entries[id].end_id = static_cast<uint32_t>(entries.size());
    name_member_parts(entries, id);
    lift_star(entries, id);
    return entries[id].parent;
  };
  Cursor cursor(root);
  uint32_t open = 0;
  while (true) {
    const TSNode node = cursor.node();
    if (const Syntax kind = grammar.kinds[ts_node_symbol(node)]; kind != Syntax::Absent) {
      const uint32_t begin = ts_node_start_byte(node);
      const uint32_t end = ts_node_end_byte(node);
      const ByteRange range = begin < end ? ByteRange{origins[begin].begin, origins[end - 1].end} : ByteRange{};
      entries.push_back({range, open, 0, kind, grammar.fields[cursor.field()]});
      open = static_cast<uint32_t>(entries.size() - 1);
      if (++depth > limit::kTreeDepth) throw LimitError(range.begin, "the code nests deeper than the limit of 100,000");
      if (kind != Syntax::Identifier && cursor.down()) continue;
      open = close(open);
    }
    while (!cursor.right()) {
      if (!cursor.up()) return entries;
      open = close(open);
    }
  }
}

bool is_parameter(Node node) {
  const Node parent = node.parent();
  return parent.is(Syntax::Parameters) || (parent.is(Syntax::Parameter) && parent.first_child() == node);
}

bool is_imported_member(Node name) {
  const Node item = name.parent().is(Syntax::AliasedImport) ? name.parent() : name;
  return item.parent().is(Syntax::ImportFrom) && item.field() != Field::ModuleName;
}

// The grammar accepts `f(a=1, b)`, `raise E, "why"`, `def f((a, b), *c.d)`, `from a import b.c`, and `x =` with its
// value on the next line.
void check_what_the_grammar_accepts(const SyntaxTree& tree) {
  const std::vector<Offset>& lines = tree.layout().logical_starts;
  auto next_line = lines.begin();
  for (uint32_t id = 1; id < tree.size(); ++id) {
    const Node node = tree.node(id);
    if (node.is(Syntax::ExpressionStatement, Syntax::Import, Syntax::ImportFrom, Syntax::Delete)) {
      while (next_line != lines.end() && *next_line <= node.begin()) ++next_line;
      if (next_line != lines.end() && *next_line < node.end())
        throw SyntaxError(node.begin(), "this statement ends early");
    } else if (node.is(Syntax::Keyword)) {
      const Node next = node.next_sibling();
      if (next && !next.is(Syntax::Keyword) && !next.text().starts_with('*')) {
        throw SyntaxError(next.begin(), "a positional argument follows a keyword argument");
      }
    } else if (node.is(Syntax::Raise)) {
      const Node raised = node.first_child();
      if (raised.is(Syntax::Tuple) && raised.first_child().begin() == raised.begin()) {
        throw_python_2(node.begin(), "raise with a comma");
      }
    } else if (node.is(Syntax::Splat, Syntax::DictSplat) && is_parameter(node)) {
      if (!node.first_child().is(Syntax::Identifier)) throw SyntaxError(node.begin(), "a parameter must be a name");
    } else if (node.is(Syntax::DottedName) && node.first_child().next_sibling() && is_imported_member(node)) {
      throw SyntaxError(node.begin(), "what follows `import` here must be a plain name");
    } else if (node.is(Syntax::TargetList) && node.parent().is(Syntax::Parameters)) {
      throw_python_2(node.begin(), "a tuple as a parameter");
    }
  }
}

// Recovering from errors can take quadratic time. A little of it is enough to locate the first.
struct Recovery {
  std::optional<uint32_t> began_at;
  int checks = 0;

  static bool has_taken_too_long(TSParseState* state) {
    auto& self = *static_cast<Recovery*>(state->payload);
    if (state->has_error && !self.began_at) self.began_at = state->current_byte_offset;
    return self.began_at && ++self.checks > 2000;
  }
};

// The parser and its tree go with the ParserMemory.
TSNode parse_skeleton(const Skeleton& skeleton, const Grammar& grammar) {
  const auto read = [](void* payload, uint32_t at, TSPoint, uint32_t* size) {
    const auto& whole = *static_cast<const std::string_view*>(payload);
    const auto rest = whole.substr(std::min<size_t>(at, whole.size()));
    *size = static_cast<uint32_t>(rest.size());
    return rest.data();
  };
  std::string_view text = skeleton.text;
  Recovery recovery;
  TSParser* parser = ts_parser_new();
  ts_parser_set_language(parser, grammar.language);
  const TSTree* tree = ts_parser_parse_with_options(parser, nullptr, {&text, read, TSInputEncodingUTF8},
                                                    {&recovery, Recovery::has_taken_too_long});
  if (tree != nullptr && !ts_node_has_error(ts_tree_root_node(tree))) return ts_tree_root_node(tree);
  const size_t at = tree != nullptr ? first_error(ts_tree_root_node(tree)) : recovery.began_at.value_or(0);
  throw SyntaxError(skeleton.origins[std::min(at, skeleton.origins.size() - 1)].begin, "invalid syntax");
}

}  // namespace

SyntaxTree::SyntaxTree(std::string_view source) : source_(source) {
  static const Grammar grammar;
  Skeleton skeleton = make_skeleton(source);
  const ParserMemory memory;
  const TSNode root = parse_skeleton(skeleton, grammar);
  entries_ = flatten(root, grammar, skeleton.origins);
  layout_ = std::move(skeleton.layout);
  check_what_the_grammar_accepts(*this);
}

ByteRange string_contents(Node string) {
  const auto text = string.text();
  const size_t open = text.find_first_of("\"'");
  const Offset quotes = text.size() - open >= 6 && text[open + 1] == text[open] ? 3 : 1;
  return {string.begin() + static_cast<Offset>(open) + quotes, string.end() - quotes};
}

std::optional<std::string_view> plain_string(Node node) {
  if (!node.is(Syntax::String) || node.first_child() || contains(node.text(), "\\")) return std::nullopt;
  const ByteRange contents = string_contents(node);
  return node.text().substr(contents.begin - node.begin(), contents.end - contents.begin);
}

Node call_of(Node node) { return node.field() == Field::Function ? node.parent() : node.absent(); }

bool is_target(Node node) {
  while (node.parent().is(Syntax::TargetList, Syntax::Tuple, Syntax::List, Syntax::Splat, Syntax::Parenthesized)) {
    node = node.parent();
  }
  const Node parent = node.parent();
  return parent.is(Syntax::Delete, Syntax::AsTarget) ||
         (node.field() == Field::Left &&
          parent.is(Syntax::Assignment, Syntax::AugmentedAssignment, Syntax::For, Syntax::ForClause));
}

}  // namespace paddlify
