// Dtypes, and the C++ type of each.
#pragma once

#include "paddlify/core/complex.h"
#include "paddlify/core/errors.h"

namespace paddlify {

// Only stored and moved: convert such a tensor to compute with it.
struct Float8_e5m2 {
  uint8_t x;
};
struct Float8_e4m3fn {
  uint8_t x;
};

// The C++ type, the name and torch's number.
#define PADDLIFY_FOR_EACH_NUMBER_TYPE(each)                                                                      \
  each(uint8_t, Byte, 0) each(int8_t, Char, 1) each(int16_t, Short, 2) each(int, Int, 3) each(int64_t, Long, 4)  \
      each(::paddlify::Half, Half, 5) each(float, Float, 6) each(double, Double, 7)                              \
          each(::paddlify::complex<float>, ComplexFloat, 9) each(::paddlify::complex<double>, ComplexDouble, 10) \
              each(bool, Bool, 11) each(::paddlify::BFloat16, BFloat16, 15) each(uint16_t, UInt16, 27)           \
                  each(uint32_t, UInt32, 28) each(uint64_t, UInt64, 29)
#define PADDLIFY_FOR_EACH_SCALAR_TYPE(each)                                                                  \
  PADDLIFY_FOR_EACH_NUMBER_TYPE(each)                                                                        \
  each(::paddlify::complex<::paddlify::Half>, ComplexHalf, 8) each(::paddlify::Float8_e5m2, Float8_e5m2, 23) \
      each(::paddlify::Float8_e4m3fn, Float8_e4m3fn, 24)

#define PADDLIFY_EACH(Type, Name, number) Name = (number),
enum class ScalarType : int8_t {
  PADDLIFY_FOR_EACH_SCALAR_TYPE(PADDLIFY_EACH) QInt8 = 12,
  QUInt8,
  QInt32,
  QUInt4x2 = 16,
  QUInt2x4,
  Undefined = 126,
  NumOptions
};
#undef PADDLIFY_EACH
using Dtype = ScalarType;

template <typename T>
struct CppTypeToScalarType;
namespace impl {
template <ScalarType Type>
struct ScalarTypeToCPPType;
template <ScalarType Type>
using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<Type>::type;
}  // namespace impl

#define PADDLIFY_EACH(Type, Name, number)                                            \
  inline constexpr ScalarType k##Name = ScalarType::Name;                            \
  template <>                                                                        \
  struct CppTypeToScalarType<Type> : std::integral_constant<ScalarType, k##Name> {}; \
  template <>                                                                        \
  struct impl::ScalarTypeToCPPType<k##Name> {                                        \
    using type = Type;                                                               \
  };
PADDLIFY_FOR_EACH_SCALAR_TYPE(PADDLIFY_EACH)
#undef PADDLIFY_EACH

inline constexpr ScalarType kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
inline constexpr ScalarType kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong;
inline constexpr ScalarType kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
inline constexpr ScalarType kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;

inline const char* toString(ScalarType type) {
#define PADDLIFY_EACH(Type, Name, number) \
  if (type == k##Name) return #Name;
  PADDLIFY_FOR_EACH_SCALAR_TYPE(PADDLIFY_EACH)
#undef PADDLIFY_EACH
  return "Undefined";
}
inline std::ostream& operator<<(std::ostream& stream, ScalarType type) { return stream << toString(type); }

inline size_t elementSize(ScalarType type) {
#define PADDLIFY_EACH(Type, Name, number) \
  if (type == k##Name) return sizeof(Type);
  PADDLIFY_FOR_EACH_SCALAR_TYPE(PADDLIFY_EACH)
#undef PADDLIFY_EACH
  AT_ERROR("an undefined dtype has no size");
}

constexpr bool isReducedFloatingType(ScalarType type) {
  return type == kHalf || type == kBFloat16 || type == kFloat8_e5m2 || type == kFloat8_e4m3fn;
}
constexpr bool isFloatingType(ScalarType type) {
  return type == kFloat || type == kDouble || isReducedFloatingType(type);
}
constexpr bool isComplexType(ScalarType type) { return type >= kComplexHalf && type <= kComplexDouble; }
constexpr bool isIntegralType(ScalarType type, bool include_bool = false) {
  return type <= kLong || (type >= kUInt16 && type <= kUInt64) || (include_bool && type == kBool);
}
constexpr bool isSignedType(ScalarType type) { return type != kByte && type != kBool && type < kUInt16; }
constexpr ScalarType toRealValueType(ScalarType type) {
  return type == kComplexDouble ? kDouble : type == kComplexFloat ? kFloat : type == kComplexHalf ? kHalf : type;
}
constexpr ScalarType toOpMathType(ScalarType type) {
  return isReducedFloatingType(type) ? kFloat : type == kComplexHalf ? kComplexFloat : type;
}

// The types that sums are kept in: wider on the CPU than on a GPU.
constexpr ScalarType toAccumulateType(ScalarType type, bool is_cuda) {
  if (isIntegralType(type)) return kLong;
  if (!is_cuda && (type == kFloat || type == kComplexFloat)) return type == kFloat ? kDouble : kComplexDouble;
  return toOpMathType(type);
}

template <typename T>
using opmath_type = impl::ScalarTypeToCPPTypeT<toOpMathType(CppTypeToScalarType<T>::value)>;
template <typename T, bool IsCuda>
using acc_type = impl::ScalarTypeToCPPTypeT<toAccumulateType(CppTypeToScalarType<T>::value, IsCuda)>;

// What `Tensor::dtype` gives.
class TypeMeta {
 public:
  constexpr TypeMeta() = default;
  static constexpr TypeMeta fromScalarType(ScalarType type) { return TypeMeta(type); }
  template <typename T>
  static constexpr TypeMeta Make() {
    return TypeMeta(CppTypeToScalarType<T>::value);
  }
  template <typename T>
  constexpr bool Match() const {
    return *this == Make<T>();
  }
  constexpr ScalarType toScalarType() const { return type_; }
  constexpr bool isScalarType(ScalarType type) const { return type == type_; }
  size_t itemsize() const { return elementSize(type_); }
  std::string_view name() const {
    static const std::map<ScalarType, std::string_view> names{
        {kByte, "unsigned char"}, {kChar, "signed char"}, {kShort, "short int"}, {kInt, "int"},
        {kLong, "long int"},      {kFloat, "float"},      {kDouble, "double"},   {kBool, "bool"}};
    return names.count(type_) != 0 ? names.at(type_) : toString(type_);
  }

  friend constexpr bool operator==(TypeMeta a, TypeMeta b) { return a.type_ == b.type_; }
  friend constexpr bool operator==(TypeMeta a, ScalarType b) { return a.type_ == b; }
  friend constexpr bool operator==(ScalarType a, TypeMeta b) { return a == b.type_; }
  friend constexpr bool operator!=(TypeMeta a, TypeMeta b) { return a.type_ != b.type_; }
  friend constexpr bool operator!=(TypeMeta a, ScalarType b) { return a.type_ != b; }
  friend constexpr bool operator!=(ScalarType a, TypeMeta b) { return a != b.type_; }
  friend std::ostream& operator<<(std::ostream& stream, TypeMeta type) { return stream << type.name(); }

 private:
  explicit constexpr TypeMeta(ScalarType type) : type_(type) {}
  ScalarType type_ = ScalarType::Undefined;
};

constexpr ScalarType typeMetaToScalarType(TypeMeta type) { return type.toScalarType(); }
constexpr TypeMeta scalarTypeToTypeMeta(ScalarType type) { return TypeMeta::fromScalarType(type); }

}  // namespace paddlify
