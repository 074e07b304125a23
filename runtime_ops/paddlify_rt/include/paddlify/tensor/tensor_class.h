// The tensor: a handle to a paddle.Tensor. Sizes and memory are read here; operations run in paddlify_rt.
#pragma once

#include "paddlify/bridge/callbacks.h"
#include "paddlify/bridge/handle.h"
#include "paddlify/tensor/options.h"

namespace paddlify {

class Storage;
class Tensor;
using TensorBase = Tensor;
using TensorList = ArrayRef<Tensor>;
using ITensorListRef = TensorList;
namespace indexing {
class TensorIndex;
}

// An undefined tensor is None.
template <>
struct bridge::Bridged<Tensor> {
  static Object to(const Tensor& tensor);
  static Tensor from(PyObject* object);
};

class Tensor {
 public:
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  ~Tensor() = default;
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;
  // Assigning to a temporary, as in `x[0] = y`, writes to its elements.
  Tensor& operator=(const Tensor& values) && { return copy_(values); }  // NOLINT(bugprone-unhandled-self-assignment)
  Tensor& operator=(const Scalar& value) && { return fill_(value); }

  bool defined() const { return handle_ != nullptr; }
  void reset() { handle_.reset(); }
  bool is_same(const Tensor& other) const {
    return defined() && other.defined() ? handle_->object() == other.handle_->object() : defined() == other.defined();
  }

  IntArrayRef sizes() const { return about().sizes; }
  IntArrayRef strides() const { return dense().strides; }
  int64_t dim() const { return static_cast<int64_t>(about().sizes.size()); }
  int64_t ndimension() const { return dim(); }
  int64_t size(int64_t axis) const { return pick(sizes(), axis); }
  int64_t stride(int64_t axis) const { return pick(strides(), axis); }
  int64_t numel() const { return about().numel; }
  int64_t storage_offset() const { return about().offset; }
  SymIntArrayRef sym_sizes() const { return fromIntArrayRefSlow(sizes()); }
  SymIntArrayRef sym_strides() const { return fromIntArrayRefSlow(strides()); }
  SymInt sym_size(int64_t axis) const { return size(axis); }
  SymInt sym_stride(int64_t axis) const { return stride(axis); }
  SymInt sym_numel() const { return numel(); }
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const;
  bool is_non_overlapping_and_dense() const;
  MemoryFormat suggest_memory_format() const;

  ScalarType scalar_type() const { return about().dtype; }
  TypeMeta dtype() const { return scalarTypeToTypeMeta(scalar_type()); }
  size_t itemsize() const { return elementSize(scalar_type()); }
  int64_t element_size() const { return static_cast<int64_t>(itemsize()); }
  size_t nbytes() const { return static_cast<size_t>(numel()) * itemsize(); }
  bool is_floating_point() const { return isFloatingType(scalar_type()); }
  bool is_complex() const { return isComplexType(scalar_type()); }
  bool is_signed() const { return isSignedType(scalar_type()); }
  bool is_conj() const { return attribute<bool>("is_conj"); }
  bool is_neg() const { return attribute<bool>("is_neg"); }
  bool is_quantized() const { return attribute<bool>("is_quantized"); }

  Device device() const {
    TORCH_CHECK(defined(), "tensor does not have a device");
    return about().device;
  }
  DeviceIndex get_device() const { return device().index(); }
  bool is_cpu() const { return defined() && device().is_cpu(); }
  bool is_cuda() const { return defined() && device().is_cuda(); }
  bool is_hip() const { return defined() && device().is_hip(); }
  bool is_meta() const { return defined() && device().is_meta(); }
  bool is_mps() const { return defined() && device().is_mps(); }
  bool is_xpu() const { return defined() && device().is_xpu(); }
  Layout layout() const { return about().layout; }
  bool is_sparse() const { return layout() == kSparse; }
  bool is_sparse_csr() const { return layout() == kSparseCsr; }
  bool is_mkldnn() const { return layout() == Layout::Mkldnn; }
  TensorOptions options() const { return TensorOptions(dtype()).device(device()).layout(layout()); }
  DeprecatedTypeProperties type() const { return DeprecatedTypeProperties(options()); }
  std::string toString() const { return defined() ? type().toString() : "UndefinedType"; }

  Storage storage() const;
  bool has_storage() const { return defined() && layout() == kStrided; }
  bool is_alias_of(const Tensor& other) const;
  // Paddle would hand the memory out again without asking another stream, so this waits for that stream.
  template <typename Stream>
  void record_stream(const Stream& stream) const {
    stream.synchronize();
  }

  void* data_ptr() const {
    TORCH_CHECK(has_storage(), "Cannot access data pointer of Tensor that doesn't have storage");
    return handle_->lend();
  }
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const { return data_ptr(); }
  template <typename T>
  T* data_ptr() const {
    constexpr ScalarType kWanted = CppTypeToScalarType<std::remove_const_t<T>>::value;
    TORCH_CHECK(scalar_type() == kWanted, "expected scalar type ", kWanted, " but found ", scalar_type());
    return static_cast<T*>(data_ptr());
  }
  template <typename T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <typename T>
  const T* const_data_ptr() const {
    return data_ptr<T>();
  }
  template <typename T>
  T* data() const {
    return data_ptr<T>();
  }

  template <typename T, size_t Rank>
  TensorAccessor<T, Rank> accessor() const {
    return {elements<T>(Rank), sizes().data(), strides().data()};
  }
  template <typename T, size_t Rank, template <typename> class PtrTraits = DefaultPtrTraits, typename Index = int64_t>
  GenericPackedTensorAccessor<T, Rank, PtrTraits, Index> generic_packed_accessor() const {
    TORCH_CHECK(numel() <= std::numeric_limits<Index>::max(),
                "the tensor has too many elements for this accessor's index");
    return {elements<T>(Rank), sizes().data(), strides().data()};
  }
  template <typename T, size_t Rank, template <typename> class PtrTraits = DefaultPtrTraits, typename Index = int64_t>
  GenericPackedTensorAccessor<T, Rank, PtrTraits, Index> packed_accessor() const {
    return generic_packed_accessor<T, Rank, PtrTraits, Index>();
  }
  template <typename T, size_t Rank, template <typename> class PtrTraits = DefaultPtrTraits>
  PackedTensorAccessor32<T, Rank, PtrTraits> packed_accessor32() const {
    return generic_packed_accessor<T, Rank, PtrTraits, int32_t>();
  }
  template <typename T, size_t Rank, template <typename> class PtrTraits = DefaultPtrTraits>
  PackedTensorAccessor64<T, Rank, PtrTraits> packed_accessor64() const {
    return generic_packed_accessor<T, Rank, PtrTraits, int64_t>();
  }

  Scalar item() const;
  template <typename T>
  T item() const {
    return item().to<T>();
  }

  Tensor contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return is_contiguous(format) ? *this : clone(format);
  }
  Tensor conj() const { return bridge::call<Tensor>("conj(self)", {*this}); }
  Tensor cpu() const { return to(options().device(kCPU)); }
  Tensor cuda() const { return to(options().device(kCUDA)); }
  Tensor toType(ScalarType type) const { return to(type); }
  Tensor to(TypeMeta type, bool non_blocking = false, bool copy = false) const {
    return to(type.toScalarType(), non_blocking, copy);
  }
  Tensor to(Device where, TypeMeta type, bool non_blocking = false, bool copy = false) const {
    return to(where, type.toScalarType(), non_blocking, copy);
  }
  Tensor view_symint(SymIntArrayRef shape) const { return view(asIntArrayRefUnchecked(shape)); }
  Tensor reshape_symint(SymIntArrayRef shape) const { return reshape(asIntArrayRefUnchecked(shape)); }
  Tensor new_empty_symint(SymIntArrayRef shape, TensorOptions given = {}) const {
    return new_empty(asIntArrayRefUnchecked(shape), given);
  }
  Tensor new_zeros_symint(SymIntArrayRef shape, TensorOptions given = {}) const {
    return new_zeros(asIntArrayRefUnchecked(shape), given);
  }
  // Without these, an axis would be taken for the flag `unbiased`.
  Tensor std(int axis) const { return std(IntArrayRef{axis}); }
  Tensor var(int axis) const { return var(IntArrayRef{axis}); }

  Tensor operator[](int64_t at) const { return select(0, at); }
  Tensor operator[](const Scalar& at) const {
    TORCH_CHECK_INDEX(at.isIntegral(), "Can only index tensors with integral scalars");
    return select(0, at.toLong());
  }
  Tensor operator[](const Tensor& at) const {
    TORCH_CHECK_INDEX(at.dim() == 0, "Can only index with tensors that are scalars (zero-dim)");
    return (*this)[at.item()];
  }
  Tensor index(ArrayRef<indexing::TensorIndex> subscripts) const;
  Tensor index(std::initializer_list<indexing::TensorIndex> subscripts) const;
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> subscripts, const Tensor& values);
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> subscripts, const Scalar& value);
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> subscripts, const Tensor& values);
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> subscripts, const Scalar& value);

  bool requires_grad() const { return defined() && attribute<bool>("requires_grad"); }
  const Tensor& requires_grad_(bool wanted = true) const {
    return write("requires_grad_(self, requires_grad)", {*this, wanted});
  }
  const Tensor& set_requires_grad(bool wanted) const { return requires_grad_(wanted); }
  bool is_leaf() const { return attribute<bool>("is_leaf"); }
  Tensor grad() const { return attribute<Tensor>("grad"); }
  void retain_grad() const { write("retain_grad(self)", {*this}); }
  void backward(const Tensor& gradient = {}, std::optional<bool> retain_graph = std::nullopt, bool create_graph = false,
                std::optional<TensorList> inputs = std::nullopt) const {
    write("backward(self, gradient=None, retain_graph=None, create_graph=False, inputs=None)",
          {*this, gradient, retain_graph, create_graph, inputs});
  }
  Tensor data() const { return attribute<Tensor>("data"); }
  Tensor tensor_data() const { return data(); }
  Tensor variable_data() const { return data(); }
  void set_data(const Tensor& values) const { bridge::ask("set_attribute", {*this, "data", values}); }
  int64_t _version() const { return attribute<int64_t>("_version"); }

#include "paddlify/generated/methods.inc"

 private:
  friend struct bridge::Bridged<Tensor>;

  const bridge::Description& about() const {
    if (C10_LIKELY(defined())) return handle_->description();
    static const bridge::Description undefined{nullptr, ScalarType::Undefined, kCPU, kStrided, 0, {0}, {1}, 0};
    return undefined;
  }
  const bridge::Description& dense() const {
    TORCH_CHECK(layout() == kStrided, "a sparse tensor has no strides");
    return about();
  }
  static int64_t pick(IntArrayRef values, int64_t axis) {
    return values[static_cast<size_t>(maybe_wrap_dim(axis, static_cast<int64_t>(values.size()), false))];
  }
  template <typename T>
  T* elements(size_t rank) const {
    TORCH_CHECK(sizes().size() == rank, "TensorAccessor expected ", rank, " dims but tensor has ", dim());
    return data_ptr<T>();
  }
  template <typename T>
  T attribute(const char* name) const {
    return bridge::ask<T>("attribute", {*this, name});
  }
  Tensor& write(const char* signature, bridge::Arguments arguments) const {
    bridge::call<void>(signature, arguments);
    return const_cast<Tensor&>(*this);
  }
  bool is_packed(IntArrayRef innermost_first) const;

  std::shared_ptr<bridge::Handle> handle_;
};

inline bridge::Object bridge::Bridged<Tensor>::to(const Tensor& tensor) {
  return borrow(tensor.defined() ? tensor.handle_->object() : Py_None);
}

inline Tensor bridge::Bridged<Tensor>::from(PyObject* object) {
  Tensor tensor;
  if (object != Py_None) tensor.handle_ = std::make_shared<Handle>(object);
  return tensor;
}

inline Scalar Tensor::item() const {
  TORCH_CHECK(numel() == 1, "a Tensor with ", numel(), " elements cannot be converted to Scalar");
  if (is_cpu() && layout() == kStrided) {
#define PADDLIFY_EACH(Type, Name, number) \
  if (scalar_type() == k##Name) return *reinterpret_cast<const Type*>(about().data);
    PADDLIFY_FOR_EACH_NUMBER_TYPE(PADDLIFY_EACH)
#undef PADDLIFY_EACH
  }
  return bridge::call<Scalar>("item(self)", {*this});
}

inline bool Tensor::is_packed(IntArrayRef innermost_first) const {
  if (innermost_first.size() != sizes().size()) return false;
  int64_t expected = 1;
  for (const int64_t axis : innermost_first) {
    if (size(axis) != 1 && stride(axis) != expected) return false;
    expected *= size(axis);
  }
  return true;
}

inline bool Tensor::is_contiguous(MemoryFormat format) const {
  if (layout() != kStrided) return false;
  if (format == MemoryFormat::ChannelsLast) return is_packed({1, 3, 2, 0});
  if (format == MemoryFormat::ChannelsLast3d) return is_packed({1, 4, 3, 2, 0});
  std::vector<int64_t> axes(sizes().size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  return numel() == 0 || is_packed(axes);
}

inline bool Tensor::is_non_overlapping_and_dense() const {
  std::vector<int64_t> axes(sizes().size());
  std::iota(axes.begin(), axes.end(), 0);
  std::sort(axes.begin(), axes.end(), [&](int64_t a, int64_t b) { return stride(a) < stride(b); });
  return numel() == 0 || is_packed(axes);
}

inline MemoryFormat Tensor::suggest_memory_format() const {
  for (const MemoryFormat format :
       {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast, MemoryFormat::ChannelsLast3d}) {
    if (is_contiguous(format)) return format;
  }
  return MemoryFormat::Contiguous;
}

}  // namespace paddlify
