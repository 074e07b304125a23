// torch's own containers. Copies of a List or a Dict share their contents.
#pragma once

#include "paddlify/core/array_ref.h"

namespace paddlify {

template <typename T, size_t Expected = 0>
class SmallVector : public std::vector<T> {
 public:
  using std::vector<T>::vector;
  SmallVector() = default;
  explicit SmallVector(ArrayRef<T> items) : std::vector<T>(items.begin(), items.end()) {}
  template <typename Iterator>
  void append(Iterator first, Iterator last) {
    this->insert(this->end(), first, last);
  }
};
using DimVector = SmallVector<int64_t, 5>;

template <typename T>
class List {
 public:
  using value_type = T;

  List() = default;
  List(std::initializer_list<T> items) { items_->assign(items); }
  explicit List(ArrayRef<T> items) { items_->assign(items.begin(), items.end()); }

  size_t size() const { return items_->size(); }
  bool empty() const { return items_->empty(); }
  auto begin() const { return items_->begin(); }
  auto end() const { return items_->end(); }
  decltype(auto) operator[](size_t index) const { return items_->at(index); }
  T get(size_t index) const { return items_->at(index); }
  void set(size_t index, T item) const { items_->at(index) = std::move(item); }
  void push_back(T item) const { items_->push_back(std::move(item)); }
  template <typename... Arguments>
  void emplace_back(Arguments&&... arguments) const {
    items_->emplace_back(std::forward<Arguments>(arguments)...);
  }
  void pop_back() const { items_->pop_back(); }
  void reserve(size_t count) const { items_->reserve(count); }
  void resize(size_t count) const { items_->resize(count); }
  void clear() const { items_->clear(); }
  std::vector<T> vec() const { return *items_; }
  List copy() const {
    List other;
    *other.items_ = *items_;
    return other;
  }

 private:
  std::shared_ptr<std::vector<T>> items_ = std::make_shared<std::vector<T>>();
};

// Keeps the order of insertion, as Python's does.
template <typename Key, typename Value>
class Dict {
 public:
  struct Entry : std::pair<Key, Value> {
    using std::pair<Key, Value>::pair;
    const Key& key() const { return this->first; }
    const Value& value() const { return this->second; }
    void setValue(Value value) { this->second = std::move(value); }
  };
  using iterator = typename std::list<Entry>::iterator;

  size_t size() const { return state_->entries.size(); }
  bool empty() const { return state_->entries.empty(); }
  iterator begin() const { return state_->entries.begin(); }
  iterator end() const { return state_->entries.end(); }
  iterator find(const Key& key) const {
    const auto found = state_->places.find(key);
    return found == state_->places.end() ? end() : found->second;
  }
  bool contains(const Key& key) const { return find(key) != end(); }
  Value at(const Key& key) const { return state_->places.at(key)->value(); }
  std::pair<iterator, bool> insert(const Key& key, const Value& value) const {
    const auto [place, is_new] = state_->places.try_emplace(key);
    if (is_new) place->second = state_->entries.emplace(end(), key, value);
    return {place->second, is_new};
  }
  std::pair<iterator, bool> insert_or_assign(const Key& key, const Value& value) const {
    const auto result = insert(key, value);
    result.first->setValue(value);
    return result;
  }
  size_t erase(const Key& key) const {
    if (contains(key)) state_->entries.erase(find(key));
    return state_->places.erase(key);
  }
  void reserve(size_t count) const { state_->places.reserve(count); }

 private:
  struct State {
    std::list<Entry> entries;
    std::unordered_map<Key, iterator> places;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace paddlify
