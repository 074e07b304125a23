// Feeds any bytes to one of the converter's readers, and checks what must hold for all input.
#pragma once

#include <string_view>

namespace paddlify {

// `reader` is "python", "notebook", "rules" or "formats". Returns whether it accepted the input.
// Throws std::logic_error for a broken property.
bool exercise_reader(std::string_view reader, std::string_view input);

}  // namespace paddlify
