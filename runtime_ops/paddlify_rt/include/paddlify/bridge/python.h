// The way into Python, where paddlify_rt does every tensor operation. Only Python's stable interface is used.
#pragma once

#include <Python.h>

#include "paddlify/core/errors.h"

namespace paddlify::bridge {

// Of the calls between these headers and paddlify_rt._extensions.bridge.
inline constexpr int kVersion = 1;

class Gil {
 public:
  Gil() {
    // A program with its own `main` gets an interpreter at its first tensor.
    if (Py_IsInitialized() == 0) {
      Py_InitializeEx(0);
      PyEval_SaveThread();
    }
    state_ = PyGILState_Ensure();
  }
  ~Gil() { PyGILState_Release(state_); }
  C10_DISABLE_COPY_AND_ASSIGN(Gil);
  bool was_held() const { return state_ == PyGILState_LOCKED; }

 private:
  PyGILState_STATE state_;
};

inline bool holds_gil() { return Gil().was_held(); }

inline std::atomic<int> threads_without_gil{0};

// False on a worker whose parent may hold the lock while it waits for that worker.
inline bool may_wait_for_gil() { return threads_without_gil > 0 || PyGILState_GetThisThreadState() != nullptr; }

// While it lives, other threads can use tensors.
class WithoutGil {
 public:
  WithoutGil() {
    if (Py_IsInitialized() == 0 || PyGILState_GetThisThreadState() == nullptr) return;
    gil_.emplace();
    saved_ = PyEval_SaveThread();
    ++threads_without_gil;
  }
  ~WithoutGil() {
    if (saved_ == nullptr) return;
    --threads_without_gil;
    PyEval_RestoreThread(saved_);
  }
  C10_DISABLE_COPY_AND_ASSIGN(WithoutGil);

 private:
  std::optional<Gil> gil_;
  PyThreadState* saved_ = nullptr;
};

struct Release {
  void operator()(PyObject* object) const { Py_DecRef(object); }
};
// Made and destroyed under the lock.
using Object = std::unique_ptr<PyObject, Release>;
// Copied and destroyed anywhere.
using SharedObject = std::shared_ptr<PyObject>;

inline SharedObject share(Object object) {
  return {object.release(), [](PyObject* owned) {
            if (Py_IsInitialized() == 0) return;  // Statics outlive the interpreter.
            const Gil gil;
            Py_DecRef(owned);
          }};
}

inline Object borrow(PyObject* object) {
  Py_IncRef(object);
  return Object(object);
}

[[noreturn]] inline void throw_python_error() {
  PyObject *kind = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&kind, &value, &traceback);
  PyErr_NormalizeException(&kind, &value, &traceback);
  if (traceback != nullptr) PyException_SetTraceback(value, traceback);
  const Object owned_kind(kind), owned_traceback(traceback), text(PyObject_Str(value));
  const Object bytes(text ? PyUnicode_AsEncodedString(text.get(), "utf-8", "replace") : nullptr);
  PyErr_Clear();
  const auto raise = [&](auto error) {
    error.cause = share(Object(value));
    throw std::move(error);
  };
  const std::string message = bytes ? PyBytes_AsString(bytes.get()) : "an error in Python";
  if (PyErr_GivenExceptionMatches(kind, PyExc_IndexError) != 0) raise(IndexError(message));
  if (PyErr_GivenExceptionMatches(kind, PyExc_ValueError) != 0) raise(ValueError(message));
  if (PyErr_GivenExceptionMatches(kind, PyExc_TypeError) != 0) raise(TypeError(message));
  if (PyErr_GivenExceptionMatches(kind, PyExc_NotImplementedError) != 0) raise(NotImplementedError(message));
  raise(Error(message));
  std::abort();
}

// Takes the result of a call into Python.
inline Object own(PyObject* result) {
  if (result == nullptr) throw_python_error();
  return Object(result);
}

inline void set_python_error(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  if (ours != nullptr && ours->cause) {
    auto* cause = static_cast<PyObject*>(ours->cause.get());
    PyErr_SetObject(Object(PyObject_Type(cause)).get(), cause);
    return;
  }
  PyObject* kind = PyExc_RuntimeError;
  if (dynamic_cast<const IndexError*>(&error) || dynamic_cast<const std::out_of_range*>(&error))
    kind = PyExc_IndexError;
  if (dynamic_cast<const ValueError*>(&error) || dynamic_cast<const std::invalid_argument*>(&error))
    kind = PyExc_ValueError;
  if (dynamic_cast<const TypeError*>(&error)) kind = PyExc_TypeError;
  if (dynamic_cast<const NotImplementedError*>(&error)) kind = PyExc_NotImplementedError;
  if (dynamic_cast<const std::bad_alloc*>(&error)) kind = PyExc_MemoryError;
  PyErr_SetString(kind, error.what());
}

// An attribute of the bridge module.
inline Object entry_point(const char* name) {
  // Guarded by the interpreter's lock. The lock of a static's initialiser could deadlock with it.
  static PyObject* module = nullptr;
  if (module == nullptr) {
    Object imported = own(PyImport_ImportModule("paddlify_rt._extensions.bridge"));
    own(PyObject_CallMethod(imported.get(), "check_version", "i", kVersion));
    module = imported.release();
  }
  return own(PyObject_GetAttrString(module, name));
}

}  // namespace paddlify::bridge
