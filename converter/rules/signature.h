// Python signatures as rule files write them, and the binding of a call's arguments to one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/edits.h"
#include "text/strings.h"

namespace paddlify {

// What the converter knows about one argument of a call.
struct Argument {
  enum class Form : uint8_t {
    Literal,   // A number, a plain string, None, True or False.
    Name,      // A variable: evaluating it has no effect.
    Primary,   // Needs no parentheses as an operand.
    Compound,  // Any other expression.
    Unpacked,  // *args or **kwargs.
  };

  Form form = Form::Compound;
  std::string_view keyword;
  std::string_view text;  // The value, without its keyword.
  ByteRange range;        // Of the value.
  bool is_text = false;   // Known to be a str or bytes.
};

struct Parameter {
  std::string name;
  std::optional<std::string> default_value;
  bool accepts_text = false;  // Annotated `: str`.
  bool keyword_only = false;
  bool positional_only = false;
};

// For each parameter, its argument or null.
using BoundArguments = std::vector<const Argument*>;

class Signature {
 public:
  // Parses "input, dim=None, *, out=None". Throws UserError.
  explicit Signature(std::string_view parameters);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  std::optional<size_t> index_of(std::string_view name) const;

  // Nothing if the call does not fit, or unpacks arguments. `aliases` maps keywords such as axis to dim.
  std::optional<BoundArguments> bind(const std::vector<Argument>& arguments,
                                     const StringMap<std::string>& aliases) const;
  // False only if the call cannot be meant for this signature, whatever it unpacks.
  bool may_accept(const std::vector<Argument>& arguments, const StringMap<std::string>& aliases) const;

 private:
  std::optional<BoundArguments> bind_explicit(const std::vector<Argument>& arguments,
                                              const StringMap<std::string>& aliases) const;
  bool is_complete(const BoundArguments& bound) const;

  std::vector<Parameter> parameters_;
};

bool has_unpacked(const std::vector<Argument>& arguments);

// Splits at commas that lie outside brackets and quotes. Throws UserError if one is left open.
std::vector<std::string_view> split_parameters(std::string_view text);

}  // namespace paddlify
