// A view of consecutive values that someone else owns.
#pragma once

#include "paddlify/core/errors.h"

namespace paddlify {

template <typename T>
class ArrayRef {
 public:
  using value_type = T;
  using iterator = const T*;
  using const_iterator = const T*;
  using size_type = size_t;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& only) : data_(&only), size_(1) {}
  constexpr ArrayRef(const T* first, size_t count) : data_(first), size_(count) {}
  constexpr ArrayRef(const T* first, const T* last) : data_(first), size_(static_cast<size_t>(last - first)) {}
  constexpr ArrayRef(const std::initializer_list<T>& items) : ArrayRef(std::data(items), items.size()) {}
  template <size_t Count>
  constexpr ArrayRef(const T (&items)[Count]) : data_(items), size_(Count) {}
  template <typename Container,
            typename = std::enable_if_t<std::is_same_v<decltype(std::declval<const Container&>().data()), const T*>>>
  constexpr ArrayRef(const Container& items) : data_(items.data()), size_(items.size()) {}

  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr iterator begin() const { return data_; }
  constexpr iterator end() const { return data_ + size_; }
  constexpr iterator cbegin() const { return begin(); }
  constexpr iterator cend() const { return end(); }
  constexpr auto rbegin() const { return std::make_reverse_iterator(end()); }
  constexpr auto rend() const { return std::make_reverse_iterator(begin()); }
  constexpr const T& operator[](size_t index) const { return data_[index]; }

  const T& at(size_t index) const {
    TORCH_CHECK(index < size_, "index ", index, " is outside an ArrayRef of length ", size_);
    return data_[index];
  }
  const T& front() const { return at(0); }
  const T& back() const { return at(size_ - 1); }
  ArrayRef slice(size_t start, size_t count) const {
    TORCH_CHECK(start <= size_ && count <= size_ - start, "the slice is outside an ArrayRef of length ", size_);
    return ArrayRef(data_ + start, count);
  }
  ArrayRef slice(size_t start) const { return slice(start, size_ - start); }
  bool equals(ArrayRef other) const { return std::equal(begin(), end(), other.begin(), other.end()); }
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }

  friend bool operator==(ArrayRef left, ArrayRef right) { return left.equals(right); }
  friend bool operator!=(ArrayRef left, ArrayRef right) { return !left.equals(right); }
  friend std::ostream& operator<<(std::ostream& stream, ArrayRef items) {
    stream << "[";
    for (const T& item : items) stream << (&item == items.begin() ? "" : ", ") << item;
    return stream << "]";
  }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

template <typename T>
class OptionalArrayRef : public std::optional<ArrayRef<T>> {
  using Base = std::optional<ArrayRef<T>>;

 public:
  OptionalArrayRef() = default;
  OptionalArrayRef(std::nullopt_t) {}
  OptionalArrayRef(const T& only) : Base(ArrayRef<T>(only)) {}
  OptionalArrayRef(const std::initializer_list<T>& items) : Base(ArrayRef<T>(items)) {}
  template <typename Items, typename = std::enable_if_t<std::is_convertible_v<const Items&, Base> &&
                                                        !std::is_convertible_v<const Items&, T>>>
  OptionalArrayRef(const Items& items) : Base(items) {}
};

using IntArrayRef = ArrayRef<int64_t>;
using IntList = IntArrayRef;
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

// Sizes are never symbolic here.
class SymInt {
 public:
  constexpr SymInt(int64_t value = 0) : value_(value) {}
  constexpr operator int64_t() const { return value_; }
  constexpr int64_t expect_int() const { return value_; }
  constexpr int64_t as_int_unchecked() const { return value_; }
  constexpr int64_t guard_int(const char* /*file*/, int64_t /*line*/) const { return value_; }

 private:
  int64_t value_;
};
using SymIntArrayRef = ArrayRef<SymInt>;

inline IntArrayRef asIntArrayRefUnchecked(SymIntArrayRef sizes) {
  return IntArrayRef(reinterpret_cast<const int64_t*>(sizes.data()), sizes.size());
}
inline SymIntArrayRef fromIntArrayRefSlow(IntArrayRef sizes) {
  return SymIntArrayRef(reinterpret_cast<const SymInt*>(sizes.data()), sizes.size());
}

}  // namespace paddlify
