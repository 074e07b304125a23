// Keeps users' text from being read as anything but text.
#pragma once

#include <string>
#include <string_view>

namespace paddlify {

// Escapes control characters, so that a file name cannot forge a line of output or drive the terminal.
std::string printable(std::string_view text);
// For HTML and XML, as content or as a quoted attribute. Line breaks and tabs stay.
std::string markup_escaped(std::string_view text);
// Writes each byte for which `is_special` holds as %XX.
std::string percent_encoded(std::string_view text, bool (*is_special)(char));
// One word for a POSIX shell.
std::string shell_quoted(std::string_view word);

}  // namespace paddlify
