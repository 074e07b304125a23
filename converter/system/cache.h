#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "system/files.h"

namespace paddlify {

// A file with what `make` gives, from the user's cache folder if it was made for the same `key` before. The cache keeps
// only the last few results, and one that is missing, damaged or cannot be written only costs time.
Entry cached(std::string_view key, const std::function<std::string()>& make);

}  // namespace paddlify
