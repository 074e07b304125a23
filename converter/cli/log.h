// Messages about the run itself, on standard error. Findings about the user's code go in the report.
#pragma once

#include <string_view>

namespace paddlify {

void log_error(std::string_view message);
void log_note(std::string_view message);
// With the time since the previous message.
void log_progress(std::string_view message);

}  // namespace paddlify
