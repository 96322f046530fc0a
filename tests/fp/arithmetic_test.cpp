// Seeded property tests of every field backend against BIGNUM, up to the weights that the interface allows.
#include <random>

#include "daemon/groupaction/workspace.h"
#include "tests/fp/big.h"
#include "tests/support/backends.h"
#include "tests/support/catch.h"

namespace csidh::test {
namespace {

/// An element, with what it should hold in each lane.
struct Value {
  fp::Element element;
  std::vector<Words> expected;
};

class Bench {
 public:
  Bench(const fp::Arithmetic& arithmetic, const Field& field) : work(arithmetic, field), p(field.modulus) {
    const groupaction::Workspace::Scope scope(work);
    const Value one = holding([&] { return p.reduce({1}); }, work.take());
    work.multiply({{one.element, one.element, one.element}});
    r_inverse_ = stored(one.element, 0);
  }

  Value holding(const auto& make, fp::Element element) {
    Value value{element, {}};
    for (std::size_t lane = 0; lane < work.fp.lanes; ++lane) {
      value.expected.push_back(make());
      work.fp.load(element, lane, value.expected.back().data());
    }
    return value;
  }

  /// Mostly numbers that stress carries: near 0 or p, or long runs of equal bits.
  Words awkward_number() {
    Words words(work.field.modulus.size());
    switch (below(6)) {
      case 0:
        return p.reduce({below(3)});
      case 1:
        return p.subtract({0}, {1 + below(2)});
      case 2:
        words[(work.field.bits - 1) / 64] = std::uint64_t{1} << (work.field.bits - 1) % 64;
        return p.subtract(words, {1});
      case 3:
        std::ranges::generate(words, [&] { return (0 - below(2)) << below(2) * below(64); });
        return p.reduce(words);
      default:
        std::ranges::generate(words, std::ref(generator_));
        return p.reduce(words);
    }
  }

  /// Of exactly this weight, by some mix of sums and differences.
  Value of_weight(unsigned weight, fp::Element element) {
    const groupaction::Workspace::Scope scope(work);
    if (weight == 1) {
      Value value = holding([&] { return awkward_number(); }, element);
      if (below(3) > 0) return value;
      const Value factor = holding([&] { return awkward_number(); }, work.take());
      work.multiply({{element, element, factor.element}});
      return {element, product(value, factor)};
    }
    const bool subtracts = weight > fp::kMaxSubtrahendWeight && below(2) == 0;
    const unsigned taken = subtracts ? fp::kMaxSubtrahendWeight : 1 + below(weight - 1);
    Value value = of_weight(weight - taken, element);
    const Value other = of_weight(subtracts ? 1 + below(taken) : taken, work.take());
    (work.fp.*(subtracts ? &fp::Arithmetic::subtract : &fp::Arithmetic::add))(element, element, other.element);
    return {element, each_lane(subtracts ? &Modulus::subtract : &Modulus::add, value.expected, other.expected)};
  }
  Value of_weight(unsigned weight) { return of_weight(weight, work.take()); }

  std::vector<Words> each_lane(decltype(&Modulus::add) operation, std::vector<Words> a,
                               const std::vector<Words>& b) const {
    for (std::size_t lane = 0; lane < a.size(); ++lane) a[lane] = (p.*operation)(a[lane], b[lane]);
    return a;
  }

  [[nodiscard]] std::vector<Words> product(const Value& a, const Value& b) const {
    return each_lane(&Modulus::multiply, each_lane(&Modulus::multiply, a.expected, b.expected),
                     std::vector(work.fp.lanes, r_inverse_));
  }

  /// Needs weight 1.
  void check(const Value& value) const {
    const LaneSet zero = declassify(work.fp.is_zero(value.element));
    for (std::size_t lane = 0; lane < work.fp.lanes; ++lane) {
      REQUIRE(stored(value.element, lane) == value.expected[lane]);
      REQUIRE(((zero >> lane & 1) != 0) == (value.expected[lane] == p.reduce({0})));
    }
  }

  void check_heavy(const Value& value) {
    const Value factor = holding([&] { return p.subtract({0}, {1}); }, work.take());
    work.multiply({{factor.element, value.element, factor.element}});
    check({factor.element, product(value, factor)});
  }

  std::uint64_t below(std::uint64_t limit) { return generator_() % limit; }

  groupaction::Workspace work;
  Modulus p;

 private:
  [[nodiscard]] Words stored(fp::Element element, std::size_t lane) const {
    Words words(work.field.modulus.size());
    work.fp.store(words.data(), element, lane);
    return words;
  }

  std::mt19937_64 generator_{1};
  Words r_inverse_;
};

void for_every_arithmetic(int trials, const auto& trial) {
  const Backend& backend = backend_under_test();
  for (const Field& field : all_fields()) {
    for (const std::size_t lanes : widths_of(backend)) {
      CAPTURE(backend.name, field.name, lanes);
      Bench bench(backend.on(path_of(lanes), field, lanes), field);
      for (std::size_t i = 0; i < trials / bench.work.fp.lanes; ++i) {
        const groupaction::Workspace::Scope scope(bench.work);
        trial(bench);
      }
    }
  }
}

}  // namespace

TEST_CASE("products and squares, in lists of any length and in place", "[backend]") {
  for_every_arithmetic(300, [](Bench& bench) {
    std::vector<fp::Product> products;
    std::vector<Value> results;
    const bool only_squares = bench.below(4) == 0;
    for (std::size_t count = 1 + bench.below(7); count > 0; --count) {
      const auto weight = [&] { return bench.below(2) == 0 ? fp::kMaxWeight : 1 + bench.below(fp::kMaxWeight); };
      const Value a = bench.of_weight(weight()),
                  b = only_squares || bench.below(3) == 0 ? a : bench.of_weight(weight());
      const fp::Element outputs[] = {a.element, b.element, bench.work.take()};
      results.push_back({outputs[bench.below(3)], bench.product(a, b)});
      products.push_back({results.back().element, a.element, b.element});
    }
    bench.work.fp.multiply(products);
    for (const Value& result : results) bench.check(result);
  });
}

TEST_CASE("sums of products, up to the most terms and the most weight", "[backend]") {
  for_every_arithmetic(96, [](Bench& bench) {
    std::vector<fp::SumOfProducts> sums;
    std::vector<Value> results;
    for (std::size_t count = 1 + bench.below(5); count > 0; --count) {
      const std::size_t terms = bench.below(4) == 0 ? fp::kMaxTerms : 1 + bench.below(8);
      const unsigned share = fp::kMaxProductWeight / terms;
      const unsigned a_weight = std::min(fp::kMaxWeight, share), b_weight = std::min(fp::kMaxWeight, share / a_weight);
      const fp::Elements a = bench.work.take(terms), backwards = bench.work.take(terms).from(terms - 1, -1);
      Value result{a[0], std::vector(bench.work.fp.lanes, Words{0})};
      for (std::size_t i = 0; i < terms; ++i) {
        const auto term = bench.product(bench.of_weight(a_weight, a[i]), bench.of_weight(b_weight, backwards[i]));
        result.expected = bench.each_lane(&Modulus::add, result.expected, term);
      }
      results.push_back(result);
      sums.push_back({result.element, a, backwards, terms});
    }
    bench.work.fp.multiply(sums);
    for (const Value& result : results) bench.check(result);
  });
}

TEST_CASE("the longest sum of the largest numbers overflows nothing", "[backend]") {
  for_every_arithmetic(96, [](Bench& bench) {
    const Value a = bench.of_weight(2);
    const fp::Elements repeated{a.element.words, 0};
    Value result{bench.work.take(), std::vector(bench.work.fp.lanes, Words{fp::kMaxTerms})};
    result.expected = bench.each_lane(&Modulus::multiply, result.expected, bench.product(a, a));
    bench.work.fp.multiply(std::array{fp::SumOfProducts{result.element, repeated, repeated, fp::kMaxTerms}});
    bench.check(result);
  });
}

TEST_CASE("a butterfly in place, and zero in all its forms", "[backend]") {
  for_every_arithmetic(400, [](Bench& bench) {
    const Value a = bench.of_weight(1 + bench.below(6)), b = bench.of_weight(1 + bench.below(2));
    const Value zero{bench.work.take(), bench.each_lane(&Modulus::subtract, b.expected, b.expected)};
    bench.work.fp.subtract(zero.element, b.element, b.element);
    bench.check_heavy(zero);
    bench.work.fp.butterfly(a.element, b.element, a.element, b.element);
    bench.check_heavy({a.element, bench.each_lane(&Modulus::add, a.expected, b.expected)});
    bench.check_heavy({b.element, bench.each_lane(&Modulus::subtract, a.expected, b.expected)});
  });
}

TEST_CASE("masks move the chosen lanes only", "[backend]") {
  for_every_arithmetic(200, [](Bench& bench) {
    Value a = bench.of_weight(1), b = bench.of_weight(1), c{bench.work.take(), a.expected};
    const auto swapped = static_cast<LaneSet>(bench.below(256)), copied = static_cast<LaneSet>(bench.below(256));
    bench.work.fp.copy(c.element, a.element);
    bench.work.fp.swap_if(LaneMask(swapped), a.element, b.element);
    bench.work.fp.copy_if(LaneMask(copied), c.element, b.element);
    for (std::size_t lane = 0; lane < bench.work.fp.lanes; ++lane) {
      if ((swapped >> lane & 1) != 0) std::swap(a.expected[lane], b.expected[lane]);
      if ((copied >> lane & 1) != 0) c.expected[lane] = b.expected[lane];
    }
    for (const Value& value : {a, b, c}) bench.check(value);
  });
}

}  // namespace csidh::test
