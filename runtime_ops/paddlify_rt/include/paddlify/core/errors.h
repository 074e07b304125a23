// Exceptions, and the macros that throw them.
#pragma once

#include "paddlify/core/macros.h"
#include "paddlify/core/standard_library.h"

namespace paddlify {

template <typename Item>
std::ostream& operator<<(std::ostream& stream, const std::vector<Item>& items) {
  for (size_t at = 0; at < items.size(); ++at) stream << (at == 0 ? "" : " ") << items[at];
  return stream;
}

template <typename... Parts>
std::string str(const Parts&... parts) {
  std::ostringstream text;
  ((text << parts), ...);
  return text.str();
}

// Reaches Python as a RuntimeError.
class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }
  const char* what_without_backtrace() const noexcept { return what(); }
  const std::string& msg() const { return message_; }

  std::shared_ptr<void> cause;  // The Python exception that this stands for, if any.

 private:
  std::string message_;
};

// Each reaches Python under its own name.
struct IndexError : Error {
  using Error::Error;
};
struct ValueError : Error {
  using Error::Error;
};
struct TypeError : Error {
  using Error::Error;
};
struct NotImplementedError : Error {
  using Error::Error;
};

namespace detail {

// Out of line, so that a check in a hot loop costs one comparison.
template <typename Kind, typename... Parts>
[[noreturn]] C10_NOINLINE void fail(const char* fallback, const Parts&... parts) {
  throw Kind(sizeof...(parts) == 0 ? fallback : str(parts...));
}

}  // namespace detail
}  // namespace paddlify

// A whole statement, like torch's: callers may leave out the semicolon.
#define PADDLIFY_CHECK(Kind, condition, ...)                                                                         \
  if (C10_UNLIKELY(!(condition))) {                                                                                  \
    ::paddlify::detail::fail<::paddlify::Kind>("Expected " #condition " to be true, but got false.", ##__VA_ARGS__); \
  }

#define TORCH_CHECK(...) PADDLIFY_CHECK(Error, __VA_ARGS__)
#define TORCH_CHECK_INDEX(...) PADDLIFY_CHECK(IndexError, __VA_ARGS__)
#define TORCH_CHECK_VALUE(...) PADDLIFY_CHECK(ValueError, __VA_ARGS__)
#define TORCH_CHECK_TYPE(...) PADDLIFY_CHECK(TypeError, __VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) PADDLIFY_CHECK(NotImplementedError, __VA_ARGS__)
#define TORCH_CHECK_WITH(Kind, ...) PADDLIFY_CHECK(Kind, __VA_ARGS__)
#define TORCH_CHECK_ARG(condition, place, ...) TORCH_CHECK(condition, "invalid argument ", place, ": ", __VA_ARGS__)
#define TORCH_INTERNAL_ASSERT(...) TORCH_CHECK(__VA_ARGS__)
#define STD_TORCH_CHECK(...) TORCH_CHECK(__VA_ARGS__)
#define AT_CHECK(...) TORCH_CHECK(__VA_ARGS__)
#define AT_ASSERT(...)       \
  do {                       \
    TORCH_CHECK(__VA_ARGS__) \
  } while (false)
#define AT_ASSERTM(...) AT_ASSERT(__VA_ARGS__)
#define AT_ERROR(...) ::paddlify::detail::fail<::paddlify::Error>("", __VA_ARGS__)
#define C10_THROW_ERROR(Kind, message) throw ::paddlify::Kind(message)

#ifdef NDEBUG
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) \
  while (false) TORCH_CHECK(__VA_ARGS__)
#else
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) TORCH_CHECK(__VA_ARGS__)
#endif

namespace paddlify::detail {

// Gathers what the caller adds with `<<`; `&` binds after that, and throws.
struct Message {
  std::ostringstream text;
  std::ostream& stream() { return text; }
};
struct Thrower {
  [[noreturn]] void operator&(std::ostream& text) const { throw Error(static_cast<std::ostringstream&>(text).str()); }
};

}  // namespace paddlify::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the caller goes on with `<<`.
#define PADDLIFY_CHECK_ORDER(left, order, right)                                                                \
  while (!((left)order(right)))                                                                                 \
  ::paddlify::detail::Thrower() & ::paddlify::detail::Message().stream()                                        \
                                      << "Check failed: " #left " " #order " " #right " (" << (left) << " vs. " \
                                      << (right) << "). "
// NOLINTEND(bugprone-macro-parentheses)
#define TORCH_CHECK_EQ(left, right) PADDLIFY_CHECK_ORDER(left, ==, right)
#define TORCH_CHECK_NE(left, right) PADDLIFY_CHECK_ORDER(left, !=, right)
#define TORCH_CHECK_LE(left, right) PADDLIFY_CHECK_ORDER(left, <=, right)
#define TORCH_CHECK_LT(left, right) PADDLIFY_CHECK_ORDER(left, <, right)
#define TORCH_CHECK_GE(left, right) PADDLIFY_CHECK_ORDER(left, >=, right)
#define TORCH_CHECK_GT(left, right) PADDLIFY_CHECK_ORDER(left, >, right)
#ifndef CHECK
#define CHECK(condition) PADDLIFY_CHECK_ORDER(static_cast<bool>(condition), ==, true)
#endif
