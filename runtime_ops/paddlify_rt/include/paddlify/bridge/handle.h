// A Python tensor, with a copy of its sizes and address, so that reading those costs no call.
#pragma once

#include <forward_list>

#include "paddlify/bridge/values.h"

namespace paddlify::bridge {

struct Description {
  char* data = nullptr;
  ScalarType dtype = ScalarType::Undefined;
  Device device = kCPU;
  Layout layout = kStrided;
  int64_t offset = 0;
  std::vector<int64_t> sizes, strides;
  int64_t numel = 0;

  bool same_as(const Description& other) const {
    return std::tie(data, dtype, device, layout, offset, sizes, strides) ==
           std::tie(other.data, other.dtype, other.device, other.layout, other.offset, other.sizes, other.strides);
  }
};

// Made under the interpreter's lock, and used from any thread.
class Handle {
 public:
  explicit Handle(PyObject* tensor) : tensor_(borrow(tensor)), moves_(move_counter()) { refresh(); }
  ~Handle() {
    if (Py_IsInitialized() == 0) {
      static_cast<void>(tensor_.release());
      static_cast<void>(holding_.release());
      return;
    }
    const Gil gil;
    if (is_lent_ && !is_loan_known_) announce_loan();
    holding_.reset();
    tensor_.reset();
  }
  C10_DISABLE_COPY_AND_ASSIGN(Handle);

  PyObject* object() const { return tensor_.get(); }

  const Description& description() {
    if (C10_UNLIKELY(seen_ != __atomic_load_n(moves_, __ATOMIC_RELAXED)) && may_wait_for_gil()) refresh();
    return *current_;
  }

  // The address, for code that may write through it. From here on the runtime leaves the memory where it is.
  char* lend() {
    char* data = description().data;
    if (C10_UNLIKELY(!is_loan_known_)) {
      is_lent_ = true;
      if (may_wait_for_gil()) announce_loan();
    }
    return data;
  }

 private:
  // The runtime counts here each time that any tensor gets other memory.
  static const uint64_t* move_counter() {
    static const uint64_t* counter = nullptr;
    if (counter == nullptr) counter = static_cast<const uint64_t*>(PyLong_AsVoidPtr(entry_point("MOVE_COUNTER").get()));
    return counter;
  }

  void announce_loan() noexcept {
    const Gil gil;
    // A destructor may run while an exception is on its way to Python.
    PyObject *kind = nullptr, *value = nullptr, *traceback = nullptr;
    PyErr_Fetch(&kind, &value, &traceback);
    if (!Object(PyObject_CallMethod(holding_.get(), "lend", nullptr))) PyErr_WriteUnraisable(holding_.get());
    PyErr_Restore(kind, value, traceback);
    is_loan_known_ = true;
  }

  C10_NOINLINE void refresh() {
    using Sizes = std::vector<int64_t>;
    const Gil gil;
    const uint64_t moves = *moves_;
    const Object found = invoke("describe", {tensor_.get()});
    auto [holding, address, dtype, gpu, layout, offset, sizes, strides] =
        from_python<std::tuple<PyObject*, PyObject*, int, DeviceIndex, int, int64_t, Sizes, Sizes>>(found.get());
    const int64_t numel = multiply_integers(sizes);
    Description fresh{static_cast<char*>(PyLong_AsVoidPtr(address)),
                      static_cast<ScalarType>(dtype),
                      gpu < 0 ? Device(kCPU) : Device(kCUDA, gpu),
                      static_cast<Layout>(layout),
                      offset,
                      std::move(sizes),
                      std::move(strides),
                      numel};
    if (holding != holding_.get()) is_loan_known_ = false;
    holding_ = borrow(holding);
    if (descriptions_.empty() || !fresh.same_as(*current_)) current_ = &descriptions_.emplace_front(std::move(fresh));
    seen_ = moves;
  }

  Object tensor_, holding_;
  const uint64_t* moves_;
  std::atomic<uint64_t> seen_{0};
  std::atomic<const Description*> current_{nullptr};
  std::forward_list<Description> descriptions_;  // Old ones stay, since the caller may hold their sizes.
  std::atomic<bool> is_lent_{false}, is_loan_known_{false};
};

}  // namespace paddlify::bridge
