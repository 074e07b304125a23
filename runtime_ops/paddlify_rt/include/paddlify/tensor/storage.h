// The memory behind a tensor, to look at.
#pragma once

#include "paddlify/tensor/tensor_class.h"

namespace paddlify {

// An address, and the tensor that keeps it valid.
class DataPtr {
 public:
  DataPtr() = default;
  explicit DataPtr(Tensor owner) : owner_(std::move(owner)) {}

  void* get() const {
    if (!owner_.defined() || owner_.numel() == 0) return nullptr;
    return static_cast<char*>(owner_.data_ptr()) - owner_.storage_offset() * owner_.element_size();
  }
  void* mutable_get() const { return get(); }
  explicit operator bool() const { return get() != nullptr; }
  void clear() { owner_.reset(); }
  bool operator==(const DataPtr& other) const { return get() == other.get(); }

 private:
  Tensor owner_;
};

class Storage {
 public:
  explicit Storage(Tensor tensor) : tensor_(std::move(tensor)) {}

  DataPtr data_ptr() const { return DataPtr(tensor_); }
  const void* data() const { return mutable_data(); }
  void* mutable_data() const { return data_ptr().get(); }
  size_t nbytes() const { return bridge::ask<size_t>("storage_size", {tensor_}); }
  Device device() const { return tensor_.device(); }
  bool is_alias_of(const Storage& other) const { return data() == other.data(); }

 private:
  Tensor tensor_;
};

inline Storage Tensor::storage() const { return Storage(*this); }
inline bool Tensor::is_alias_of(const Tensor& other) const { return storage().is_alias_of(other.storage()); }

}  // namespace paddlify
