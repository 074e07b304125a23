#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace paddlify {

// What `make` gives, from the user's cache folder if it was made for the same `key` before. The cache keeps only the
// last few results, and one that is missing, damaged or cannot be written only costs time.
std::string cached(std::string_view key, const std::function<std::string()>& make);

}  // namespace paddlify
