// Counts the field operations of whole exchanges.
#include <algorithm>
#include <list>

#include "lib/fp_ifma/issue_rate.h"
#include "tools/bench/measurements.h"

namespace csidh::bench {
namespace {

class CountingArithmetic final : public fp::Arithmetic {
  using Element = fp::Element;

 public:
  CountingArithmetic(const fp::Arithmetic& inner, const Field& field, Counts& counts)
      : Arithmetic(inner.lanes, inner.element_words), inner_(inner), field_(field), counts_(counts) {}

  void load(Element out, std::size_t lane, const std::uint64_t* value) const override { inner_.load(out, lane, value); }
  void store(std::uint64_t* value, Element a, std::size_t lane) const override { inner_.store(value, a, lane); }
  [[nodiscard]] LaneMask is_zero(Element a) const override { return inner_.is_zero(a); }
  void copy(Element out, Element a) const override { inner_.copy(out, a); }
  void copy_if(LaneMask condition, Element out, Element a) const override { inner_.copy_if(condition, out, a); }
  void swap_if(LaneMask condition, Element a, Element b) const override { inner_.swap_if(condition, a, b); }

  void add(Element out, Element a, Element b) const override {
    count(counts_.additions, 1);
    inner_.add(out, a, b);
  }
  void subtract(Element out, Element a, Element b) const override {
    count(counts_.additions, 1);
    inner_.subtract(out, a, b);
  }
  void butterfly(Element sum, Element difference, Element a, Element b) const override {
    count(counts_.additions, 2);
    inner_.butterfly(sum, difference, a, b);
  }
  void multiply(std::span<const fp::Product> products) const override {
    for (const auto& [out, a, b] : products) count(a.words == b.words ? counts_.squarings : counts_.multiplications, 1);
    count_instructions(products);
    inner_.multiply(products);
  }
  void multiply(std::span<const fp::SumOfProducts> sums) const override {
    count(counts_.sums, sums.size());
    for (const fp::SumOfProducts& sum : sums) count(counts_.products_in_sums, sum.terms);
    count_instructions(sums);
    inner_.multiply(sums);
  }

 private:
  void count(double& counter, std::size_t operations) const { counter += static_cast<double>(operations * lanes); }

  void count_instructions(auto list) const {
    if (is_ifma_)
      counts_.ifma_instructions +=
          static_cast<double>(fp::ifma_instructions(inner_, field_.bits, field_.power_of_two, list));
  }

  static bool is_ifma(const fp::Arithmetic& arithmetic, const Field& field) {
    const Backend& ifma = *std::ranges::find(backends(), "ifma", &Backend::name);
    return ifma.supported &&
           &arithmetic == &ifma.on(arithmetic.lanes > 1 ? Path::batched : Path::single, field, arithmetic.lanes);
  }

  const fp::Arithmetic& inner_;
  const Field& field_;
  const bool is_ifma_ = is_ifma(inner_, field_);
  Counts& counts_;
};

}  // namespace

Result<Counts> count_operations(const Backend& backend, const Suite& suite, Path path, double seconds) {
  Counts counts{};
  std::list<CountingArithmetic> wrappers;
  const auto wrap = [&](Backend::ArithmeticFor& arithmetic) {
    const fp::Arithmetic* wrapper = &wrappers.emplace_back(arithmetic(suite.field->index), *suite.field, counts);
    arithmetic = [wrapper](std::size_t /*field*/) -> const fp::Arithmetic& { return *wrapper; };
  };
  Backend counting = backend;
  wrap(counting.single);
  for (Backend::Width& width : counting.widths) wrap(width.arithmetic);
  auto derives = Derives::create(counting, suite, path);
  if (!derives) return derives.error();

  counts = {};
  double exchanges = 0, spent = 0;
  do {
    const auto taken = derives->run();
    if (!taken) return taken.error();
    spent += *taken;
    exchanges += static_cast<double>(derives->lanes());
  } while (spent < seconds);
  return Counts{counts.multiplications / exchanges,  counts.squarings / exchanges,
                counts.products_in_sums / exchanges, counts.sums / exchanges,
                counts.additions / exchanges,        counts.ifma_instructions / exchanges};
}

}  // namespace csidh::bench
