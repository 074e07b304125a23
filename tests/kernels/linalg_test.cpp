#include <algorithm>
#include <complex>

#include "linalg/paddlify_linalg.h"
#include "support/fixture.hpp"
#include "support/lapack.hpp"

namespace paddlify::testing::linalg_tests {
namespace {

using Number = std::complex<double>;
constexpr paddlify_dtype kDouble = PADDLIFY_FLOAT64, kComplex = PADDLIFY_COMPLEX128, kInt = PADDLIFY_INT32;
constexpr paddlify_dtype kDtypes[] = {PADDLIFY_FLOAT32, kDouble, PADDLIFY_COMPLEX64, kComplex};
const double kNan = NAN, kInfinity = INFINITY;

bool is_complex(paddlify_dtype dtype) { return dtype == PADDLIFY_COMPLEX64 || dtype == kComplex; }

// A batch as LAPACK wants it: column-major, and complex128 whatever the array's dtype.
class Oracle {
 public:
  explicit Oracle(const Array& array, bool vectors = false)
      : complex_(is_complex(static_cast<paddlify_dtype>(static_cast<const paddlify_tensor*>(array)->dtype))),
        rows(static_cast<int>(array.sizes()[1])),
        columns(vectors ? 1 : static_cast<int>(array.sizes()[2])) {
    const Values values = array.values();
    numbers_.resize(values.size() / (complex_ ? 2 : 1));
    for (std::size_t at = 0; at < numbers_.size(); ++at) {
      numbers_[place(at)] = complex_ ? Number(values[2 * at], values[2 * at + 1]) : Number(values[at]);
    }
  }

  Number* operator[](int64_t item) { return numbers_.data() + item * rows * columns; }

  Values values() const {
    Values values;
    for (std::size_t at = 0; at < numbers_.size(); ++at) {
      values.push_back(numbers_[place(at)].real());
      if (complex_) values.push_back(numbers_[place(at)].imag());
    }
    return values;
  }

 private:
  std::size_t place(std::size_t at) const {
    const std::size_t height = rows, width = columns, within = at % (height * width);
    return at - within + within % width * height + within / width;
  }

  bool complex_;
  std::vector<Number> numbers_;

 public:
  const int rows, columns;
};

double inner_product(const Values& a, const Values& b) {
  double sum = 0;
  for (std::size_t at = 0; at < a.size(); ++at) sum += a[at] * b[at];
  return sum;
}

// Rounding errors in a matrix go with its largest entries.
double tolerance_for(const Values& expected, double relative) {
  double largest = 1;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  return relative * largest;
}

class Linalg : public KernelTest {
 protected:
  struct Factors {
    Array packed, pivots, info;
  };

  Factors factor(paddlify_dtype dtype, const Array& input, bool hermitian = false) const {
    const Sizes sizes = input.sizes();
    Factors result{backend.empty(dtype, sizes), backend.empty(kInt, Sizes(sizes.begin(), sizes.end() - 1)),
                   backend.empty(kInt, Sizes(sizes.begin(), sizes.end() - 2))};
    EXPECT_EQ(KERNEL(backend, ldl_factor)(input, hermitian, result.packed, result.pivots, result.info), "");
    return result;
  }

  Values solve(paddlify_dtype dtype, const Factors& factors, const Array& sides, bool hermitian = false) const {
    const Array solutions = backend.empty(dtype, sides.sizes());
    EXPECT_EQ(KERNEL(backend, ldl_solve)(factors.packed, factors.pivots, sides, hermitian, solutions), "");
    return solutions.values();
  }

  struct Product {
    paddlify_dtype dtype;
    std::vector<Array> operands;
    bool left, transpose;
  };

  // `sizes` is the batch, the rows and columns of the reflectors, the length of tau, and the free side of the other.
  Product product(paddlify_dtype dtype, const Sizes& sizes, bool left, bool transpose) const {
    const int64_t batch = sizes[0], rows = sizes[1];
    const double bound = 1 / std::sqrt(static_cast<double>(rows) + 1);
    return {dtype,
            {backend.random(dtype, {batch, rows, sizes[2]}, 1, -bound, bound),
             backend.random(dtype, {batch, sizes[3]}, 2, 0, 1),
             backend.random(dtype, left ? Sizes{batch, rows, sizes[4]} : Sizes{batch, sizes[4], rows}, 3)},
            left,
            transpose};
  }

  Values multiply(const Product& p) const {
    const Array output = backend.empty(p.dtype, p.operands[2].sizes());
    EXPECT_EQ(KERNEL(backend, ormqr)(p.operands[0], p.operands[1], p.operands[2], p.left, p.transpose, output), "");
    return output.values();
  }

  std::vector<Values> gradients(const Product& p, const Array& incoming) const {
    const auto like = [&](int which) { return backend.empty(p.dtype, p.operands[which].sizes()); };
    const Array a = like(0), b = like(1), c = like(2);
    EXPECT_EQ(KERNEL(backend, ormqr_backward)(incoming, p.operands[0], p.operands[1], p.operands[2], p.left,
                                              p.transpose, a, b, c),
              "");
    return {a.values(), b.values(), c.values()};
  }

  Array widened(const Array& array, paddlify_dtype dtype) const {
    return backend.array(dtype, array.sizes(), array.values());
  }
};
ON_EVERY_BACKEND(Linalg);

TEST_P(Linalg, FactorsAndSolvesAsLapackDoes) {
  unsigned seed = 0;
  for (const paddlify_dtype dtype : kDtypes) {
    for (const bool hermitian : {false, true}) {
      for (const Sizes& shape : {Sizes{2, 1, 1}, {9, 2, 3}, {5, 7, 2}, {3, 18, 21}, {1, 35, 1}, {1, 67, 5}}) {
        const int64_t batch = shape[0];
        const int order = static_cast<int>(shape[1]), columns = static_cast<int>(shape[2]);
        if (order > 40 && hermitian != is_complex(dtype)) continue;
        SCOPED_TRACE(::testing::Message() << "dtype " << dtype << ", hermitian " << hermitian << ", order " << order);
        const Array input = backend.random(dtype, {batch, order, order}, ++seed);
        const Array sides = backend.random(dtype, {batch, order, columns}, ++seed);
        const Factors found = factor(dtype, input, hermitian);
        Oracle expected(input), own(found.packed), solutions(sides);
        std::vector<int> pivots(batch * order);
        for (int64_t item = 0; item < batch; ++item) {
          int* own_pivots = pivots.data() + item * order;
          lapack(kComplex, hermitian ? "hetf2" : "sytf2", "L", order, expected[item], order, own_pivots, 0);
          for (int64_t column = 0; column < order; ++column) std::fill_n(expected[item] + column * order, column, 0);
          lapack(kComplex, hermitian ? "hetrs" : "sytrs", "L", order, columns, own[item], order, own_pivots,
                 solutions[item], order, 0);
        }
        ASSERT_EQ(found.pivots.values(), Values(pivots.begin(), pivots.end()));
        EXPECT_EQ(found.info.values(), Values(batch, 0));
        const double relative = 8 * order * epsilon(dtype);
        EXPECT_TRUE(Near(found.packed.values(), expected.values(), tolerance_for(expected.values(), relative)));
        EXPECT_TRUE(Near(solve(dtype, found, sides, hermitian), solutions.values(),
                         tolerance_for(solutions.values(), relative)));
      }
    }
  }
}

TEST_P(Linalg, TreatsSingularAndNonFiniteInputAsTorchDoes) {
  struct Case {
    Values input, packed, pivots;
    double info;
  };
  const double n = kNan, i = kInfinity;
  const Case from_torch[] = {
      {{0, 0, 0, 0, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 0, 0, 0, 0, 0}, {1, 2, 3}, 1},
      {{1, 1, 1, 1, 1, 1, 1, 1, 1}, {1, 0, 0, 1, 0, 0, 1, 0, 0}, {1, 2, 3}, 2},
      {{n, n, n, n, n, n, n, n, n}, {n, 0, 0, n, n, 0, n, n, n}, {1, 2, 3}, 1},
      {{n, 9, 9, 2, 1, 9, 3, 5, 1}, {n, 0, 0, 2, 1, 0, 3, 5, 1}, {1, -3, -3}, 1},
      {{i, 9, 9, 2, 1, 9, 3, 5, 1}, {i, 0, 0, 0, 1, 0, 0, 5, 1}, {1, -3, -3}, 0},
      {{1, 9, 9, n, 1, 9, 3, 5, 1}, {1, 0, 0, n, 1, 0, n, n, n}, {-2, -2, 3}, 3},
      {{1, 9, 9, i, 1, 9, 3, 5, 1}, {1, 0, 0, i, 1, 0, 0, 0, 1}, {-2, -2, 3}, 0},
      {{1, 9, 9, 2, n, 9, 3, 5, 1}, {1, 0, 0, 3, 1, 0, 1.625, 0.125, n}, {-3, -3, 3}, 3},
      {{1, 9, 9, 2, 1, 9, n, 5, 1}, {1, 0, 0, n, 1, 0, n, n, n}, {-3, -3, 3}, 3},
      {{1, 9, 9, 2, 1, 9, 3, n, 1}, {1, 0, 0, 3, 1, 0, n, n, n}, {-3, -3, 3}, 3},
      {{1, 9, 9, 2, 1, 9, 3, i, 1}, {1, 0, 0, 2, -3, 0, 3, i, -8}, {1, -3, -3}, 0},
      {{1, 9, 9, 2, 1, 9, 3, 5, n}, {1, 0, 0, 3, n, 0, n, n, n}, {-3, -3, 3}, 3},
      {{1, 9, 9, 2, 1, 9, 3, 5, i}, {i, 0, 0, 0, 1, 0, 0, 2, 1}, {3, -3, -3}, 0},
  };
  // As one batch, so that whatever a matrix leaves in the working memory would show in the next.
  Values input, packed, pivots, info;
  for (const Case& each : from_torch) {
    input.insert(input.end(), each.input.begin(), each.input.end());
    packed.insert(packed.end(), each.packed.begin(), each.packed.end());
    pivots.insert(pivots.end(), each.pivots.begin(), each.pivots.end());
    info.push_back(each.info);
  }
  for (const paddlify_dtype dtype : backend.reals()) {
    const Factors found = factor(dtype, backend.array(dtype, {std::ssize(info), 3, 3}, input));
    EXPECT_TRUE(Near(found.packed.values(), packed, 4 * epsilon(dtype)));
    EXPECT_EQ(found.pivots.values(), pivots);
    EXPECT_EQ(found.info.values(), info);
  }
  const Factors ones = factor(kDouble, backend.array(kDouble, {3, 3}, Values(9, 1)));
  EXPECT_TRUE(Near(solve(kDouble, ones, backend.array(kDouble, {3, 1}, {1, 2, 3})), {n, n, i}, 0));
}

TEST_P(Linalg, TheFirstOfEqualEntriesIsThePivot) {
  constexpr int64_t kOrder = 30;
  for (const paddlify_dtype dtype : {PADDLIFY_FLOAT32, kDouble}) {
    for (int64_t first = 1; first < kOrder; ++first) {
      Values values(kOrder * kOrder);
      for (int64_t row = first; row < kOrder; ++row) values[row * kOrder] = row % 2 == 0 ? 1 : -1;
      EXPECT_EQ(factor(dtype, backend.array(dtype, {kOrder, kOrder}, values)).pivots.values()[0], -first - 1);
    }
  }
}

TEST_P(Linalg, OneFactorisationServesABatch) {
  for (const Sizes& shape : {Sizes{5, 6, 1}, {5, 6, 4}, {2, 64, 3}}) {
    const Factors factors = factor(kDouble, backend.random(kDouble, {shape[1], shape[1]}, 1));
    const Array sides = backend.random(kDouble, shape, 2);
    const Values all = sides.values(), together = solve(kDouble, factors, sides);
    const int64_t area = shape[1] * shape[2];
    const Array last = backend.array(kDouble, {shape[1], shape[2]}, Values(all.end() - area, all.end()));
    EXPECT_EQ(solve(kDouble, factors, last), Values(together.end() - area, together.end()));
  }
}

TEST_P(Linalg, RefusesPivotsThatNoFactorisationGives) {
  const Array factors = backend.random(kDouble, {3, 3}, 1), sides = backend.random(kDouble, {3, 1}, 2);
  for (const Values& pivots : {Values{0, 2, 3},
                               {4, 2, 3},
                               {1, 1, 3},
                               {1, 2, -3},
                               {-2, 2, 3},
                               {-2, -3, 3},
                               {-1, -1, 3},
                               {-4, -4, 3},
                               {INT32_MIN, INT32_MIN, 3}}) {
    EXPECT_EQ(
        KERNEL(backend, ldl_solve)(factors, backend.array(kInt, {3}, pivots), sides, 0, backend.empty(kDouble, {3, 1})),
        "pivots are not those of an LDL factorisation");
  }
}

TEST_P(Linalg, ReflectsAsLapackDoes) {
  for (const paddlify_dtype dtype : kDtypes) {
    for (const Sizes& sizes : {Sizes{1, 1, 1, 1, 1}, {4, 5, 3, 2, 3}, {2, 4, 7, 4, 70}, {1, 37, 35, 35, 18}}) {
      for (const int form : {0, 1, 2, 3}) {
        SCOPED_TRACE(::testing::Message() << "dtype " << dtype << ", rows " << sizes[1] << ", form " << form);
        const Product p = product(dtype, sizes, form % 2 == 0, form / 2 == 0);
        Oracle reflectors(p.operands[0]), tau(p.operands[1], true), expected(p.operands[2]);
        std::vector<Number> work(sizes[4]);
        for (int64_t item = 0; item < sizes[0]; ++item) {
          lapack(kComplex, "unm2r", p.left ? "L" : "R", p.transpose ? "C" : "N", expected.rows, expected.columns,
                 tau.rows, reflectors[item], reflectors.rows, tau[item], expected[item], expected.rows, work.data(), 0);
        }
        EXPECT_TRUE(Near(multiply(p), expected.values(), 32 * epsilon(dtype)));
      }
    }
  }
}

TEST_P(Linalg, GradientsAreTheSlopesOfTheProduct) {
  for (const paddlify_dtype dtype : {kDouble, kComplex}) {
    for (const Sizes& sizes : {Sizes{4, 5, 3, 2, 3}, {1, 3, 5, 3, 35}, {1, 34, 19, 19, 2}}) {
      for (const int form : {0, 1, 2, 3}) {
        SCOPED_TRACE(::testing::Message() << "dtype " << dtype << ", rows " << sizes[1] << ", form " << form);
        const Product p = product(dtype, sizes, form % 2 == 0, form / 2 == 0);
        const Array incoming = backend.random(dtype, p.operands[2].sizes(), 4);
        const std::vector<Values> found = gradients(p, incoming);
        for (unsigned which = 0; which < 3; ++which) {
          const Values start = p.operands[which].values();
          const Values direction = backend.random(dtype, p.operands[which].sizes(), 5 + which).values();
          const auto loss_at = [&](double step) {
            Values moved = start;
            for (std::size_t at = 0; at < moved.size(); ++at) moved[at] += step * direction[at];
            Product there = p;
            there.operands[which] = backend.array(dtype, p.operands[which].sizes(), moved);
            return inner_product(multiply(there), incoming.values());
          };
          EXPECT_TRUE(Near({inner_product(found[which], direction)}, {(loss_at(1e-6) - loss_at(-1e-6)) / 2e-6}, 1e-7));
        }
      }
    }
  }
}

TEST_P(Linalg, GradientsAreTorchsAlsoWhereTauIsZero) {
  for (const paddlify_dtype dtype : backend.reals()) {
    const Product p{dtype,
                    {backend.array(dtype, {3, 2}, {1, 2, 0, 3, 0, 0.5}), backend.array(dtype, {2}, {0, 1.5}),
                     backend.array(dtype, {3, 1}, {1, 2, 3})},
                    true,
                    false};
    const std::vector<Values> from_torch{{0, 0, 0, 0, 0, -12}, {-1, -5.25}, {1, -1.25, -0.125}};
    EXPECT_EQ(gradients(p, backend.array(dtype, {3, 1}, {1, 1, 1})), from_torch);
  }
}

TEST_P(Linalg, NarrowTypesAgreeWithWideOnes) {
  std::vector<paddlify_dtype> dtypes = backend.reals();
  dtypes[1] = PADDLIFY_COMPLEX64;
  for (const paddlify_dtype dtype : dtypes) {
    const paddlify_dtype wide = is_complex(dtype) ? kComplex : kDouble;
    const double tolerance = epsilon(dtype) + 64 * epsilon(PADDLIFY_FLOAT32);
    const Product p = product(dtype, {1, 33, 18, 18, 3}, false, true);
    Product exact = p;
    exact.dtype = wide;
    for (Array& operand : exact.operands) operand = widened(operand, wide);
    EXPECT_TRUE(Near(multiply(p), multiply(exact), tolerance));
    const auto found = gradients(p, p.operands[2]), expected = gradients(exact, exact.operands[2]);
    for (int which = 0; which < 3; ++which) EXPECT_TRUE(Near(found[which], expected[which], tolerance));

    const Factors factors = factor(dtype, backend.random(dtype, {4, 4}, 1));
    const Array sides = backend.random(dtype, {4, 3}, 2);
    EXPECT_TRUE(Near(solve(dtype, factors, sides),
                     solve(wide, {widened(factors.packed, wide), factors.pivots, factors.info}, widened(sides, wide)),
                     tolerance));
  }
}

TEST_P(Linalg, ResultsDoNotDependOnTheThreads) {
  if (backend.runs_cuda_code()) GTEST_SKIP() << "the CPU's threads play no part";
  constexpr paddlify_dtype kDtype = PADDLIFY_FLOAT32;
  const auto results = [&](int64_t threads) {
    backend.context.threads = threads;
    std::vector<Values> all;
    for (const Sizes& shape : {Sizes{1, 330, 70}, {200, 9, 3}}) {
      const Factors factors = factor(kDtype, backend.random(kDtype, {shape[0], shape[1], shape[1]}, 1));
      all.push_back(factors.packed.values());
      all.push_back(solve(kDtype, factors, backend.random(kDtype, shape, 2)));
      const Product p = product(kDtype, {shape[0], shape[1], shape[2], shape[2], shape[2]}, true, false);
      all.push_back(multiply(p));
      for (const Values& gradient : gradients(p, p.operands[2])) all.push_back(gradient);
    }
    return all;
  };
  EXPECT_TRUE(results(1) == results(3));
}

TEST_P(Linalg, TakesEmptyTensors) {
  EXPECT_EQ(factor(kDouble, backend.empty(kDouble, {2, 0, 0})).info.values(), Values(2, 0));
  EXPECT_EQ(solve(kDouble, factor(kDouble, backend.empty(kDouble, {0, 3, 3})), backend.empty(kDouble, {0, 3, 2})),
            Values{});
  const Product no_reflectors = product(kDouble, {1, 40, 2, 0, 2}, true, false);
  const Values other = no_reflectors.operands[2].values();
  EXPECT_EQ(multiply(no_reflectors), other);
  EXPECT_EQ(gradients(no_reflectors, no_reflectors.operands[2]), (std::vector<Values>{Values(80, 0), {}, other}));
  const Product no_columns = product(kDouble, {1, 3, 2, 2, 0}, true, false);
  EXPECT_EQ(multiply(no_columns), Values{});
  EXPECT_EQ(gradients(no_columns, no_columns.operands[2]), (std::vector<Values>{Values(6, 0), Values(2, 0), {}}));
}

TEST_P(Linalg, RefusesWhatDoesNotFit) {
  const auto real = [&](const Sizes& sizes) { return backend.empty(kDouble, sizes); };
  const auto whole = [&](const Sizes& sizes) { return backend.empty(kInt, sizes); };
  const Array square = real({3, 3}), tall = real({3, 2}), pivots = whole({3}), info = whole({}), tau = real({2});
  const auto factor = KERNEL(backend, ldl_factor);
  EXPECT_EQ(factor(tau, 0, tau, pivots, info), "input needs at least two axes");
  EXPECT_EQ(factor(tall, 0, tall, pivots, info), "input must be square");
  EXPECT_EQ(factor(square, 0, square, whole({2}), info), "pivots has shape [2], not [3]");
  EXPECT_EQ(factor(square, 0, square, pivots, pivots), "info has shape [3], not []");
  EXPECT_EQ(factor(whole({3, 3}), 0, whole({3, 3}), pivots, info),
            "input has a dtype that this kernel does not take on this device");
  const auto solve = KERNEL(backend, ldl_solve);
  EXPECT_EQ(solve(tall, pivots, tall, 0, tall), "factors must be square");
  EXPECT_EQ(solve(square, pivots, real({2, 2}), 0, tall), "right_sides must have as many rows as the factors");
  EXPECT_EQ(solve(real({2, 3, 3}), whole({2, 3}), tall, 0, tall), "right_sides has other batch axes than the factors");
  const auto ormqr = KERNEL(backend, ormqr);
  EXPECT_EQ(ormqr(tall, real({3}), square, 1, 0, square), "tau has more entries than there are reflectors");
  EXPECT_EQ(ormqr(tall, tau, tall, 0, 0, tall), "other does not fit the length of the reflectors");
  EXPECT_EQ(ormqr(tall, tau, real({1, 3, 3}), 1, 0, square), "other has other batch axes than the reflectors");
  EXPECT_EQ(ormqr(real({1, 3, 2}), real({2, 2}), square, 1, 0, square), "tau has other batch axes than the reflectors");
  EXPECT_EQ(KERNEL(backend, ormqr_backward)(square, tall, tau, square, 1, 0, square, tau, square),
            "reflectors_gradient has shape [3, 3], not [3, 2]");
}

}  // namespace
}  // namespace paddlify::testing::linalg_tests
