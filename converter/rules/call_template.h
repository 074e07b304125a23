// The `emit` text of a rule, and how it is filled without changing what is evaluated, or when.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/signature.h"

namespace paddlify {

inline constexpr std::string_view kRuntimeModule = "paddlify_rt";

// Arguments stay where they are in the source, so edits inside them compose; only the gaps are replaced.
struct Expansion {
  std::vector<const Argument*> kept;  // In source order.
  std::vector<std::string> gaps;      // Before, between and after them.
};

class CallTemplate {
 public:
  // `modules` are those that the text may name besides paddle and $runtime. Throws UserError.
  CallTemplate(std::string_view text, const Signature& signature, const std::vector<std::string>& modules);

  bool uses_parameter(size_t index) const;
  std::vector<std::string_view> modules() const;

  // Nothing if an argument that may have effects would be dropped, repeated or reordered.
  std::optional<Expansion> expand(const Signature& signature, const BoundArguments& bound,
                                  const std::function<std::string(std::string_view)>& module_alias) const;

 private:
  struct Piece {
    enum class Kind : uint8_t { Text, Module, Parameter };
    Kind kind = Kind::Text;
    std::string text;
    size_t parameter = 0;
    bool is_operand = false;  // Not a whole argument or element, so precedence matters.
  };

  void add_text(std::string_view text);
  bool keeps_order(const BoundArguments& bound) const;

  std::vector<Piece> pieces_;
};

}  // namespace paddlify
