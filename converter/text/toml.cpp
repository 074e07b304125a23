#include "text/toml.h"

#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 16
// Some bad input trips the library's assertions just before its real checks. With NDEBUG they would be assumptions.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(sizeof(condition))
#include <toml++/toml.h>

#include <algorithm>

#include "text/encodings.h"
#include "text/strings.h"

namespace paddlify {
namespace {

// The library counts lines by "\n", and columns by characters.
class TomlPlaces {
 public:
  explicit TomlPlaces(std::string_view text) : size_(static_cast<Offset>(text.size())) {
    lines_.push_back(0);
    for (auto at = static_cast<Offset>(mark_size(text)); at < size_; ++at) {
      if (!continues_character(text[at])) characters_.push_back(at);
      if (text[at] == '\n') lines_.push_back(characters_.size());
    }
  }

  Offset offset_of(toml::source_position position) const {
    if (!position || position.line > lines_.size()) return size_;
    const size_t index = lines_[position.line - 1] + position.column - 1;
    return index < characters_.size() ? characters_[index] : size_;
  }

  ByteRange range_of(const toml::source_region& region) const {
    const Offset begin = offset_of(region.begin);
    return {begin, std::max(begin, offset_of(region.end))};
  }

 private:
  Offset size_;
  std::vector<Offset> characters_;
  std::vector<size_t> lines_;
};

TomlValue copy_of(const toml::node& node, const TomlPlaces& places) {
  using enum TomlValue::Type;
  TomlValue value{.range = places.range_of(node.source())};
  if (const auto* table = node.as_table()) {
    value.type = Table;
    for (const auto& [key, child] : *table) {
      TomlValue& member = value.children.emplace_back(copy_of(child, places));
      member.key = key.str();
      member.key_range = places.range_of(key.source());
    }
  } else if (const auto* array = node.as_array()) {
    value.type = Array;
    for (const toml::node& child : *array) value.children.push_back(copy_of(child, places));
  } else if (const auto* string = node.as_string()) {
    value.type = String;
    value.text = string->get();
  } else if (node.is_integer() || node.is_boolean()) {
    value.type = node.is_integer() ? Integer : Boolean;
    value.number = node.is_integer() ? node.as_integer()->get() : static_cast<int64_t>(node.as_boolean()->get());
  }
  return value;
}

}  // namespace

const TomlValue* TomlValue::find(std::string_view name) const {
  const auto found =
      std::find_if(children.begin(), children.end(), [&](const auto& child) { return child.key == name; });
  return found == children.end() ? nullptr : &*found;
}

TomlValue parse_toml(std::string_view text) {
  // Each dot of a key is a level of recursion, and the library does not bound those.
  for (const auto line : split(text, '\n')) {
    if (std::count(line.begin(), line.end(), '.') > 500)
      throw TomlError(range_in(text, line).begin, "the line is too long");
  }
  const TomlPlaces places(text);
  try {
    return copy_of(toml::parse(text), places);
  } catch (const toml::parse_error& error) {
    throw TomlError(places.offset_of(error.source().begin), std::string(error.description()));
  }
}

}  // namespace paddlify
