// The formulas keep to the contract of fp::Arithmetic. Right answers would not show that, since the bounds are rarely
// met.

#include "research/sike/kem.h"
#include "tests/support/catch.h"

namespace csidh::sike {
namespace {

/// An element holds nothing but its weight, which is 0 until it is written. No step of SIKE depends on a value.
class Weights final : public fp::Arithmetic {
  using Element = fp::Element;

 public:
  explicit Weights(std::size_t lane_count) : Arithmetic(lane_count, 1) {}

  mutable std::atomic<std::size_t> faults = 0;

  void load(Element out, std::size_t /*lane*/, const std::uint64_t* /*value*/) const override { *out.words = 1; }
  void store(std::uint64_t* value, Element a, std::size_t /*lane*/) const override {
    std::fill_n(value, 16, read(a, 1));
  }
  [[nodiscard]] LaneMask is_zero(Element a) const override { return LaneMask(read(a, 1)); }
  void copy(Element out, Element a) const override { *out.words = read(a); }
  void copy_if(LaneMask /*condition*/, Element out, Element a) const override {
    *out.words = std::max(read(out), read(a));
  }
  void swap_if(LaneMask /*condition*/, Element a, Element b) const override {
    *a.words = *b.words = std::max(read(a), read(b));
  }
  void add(Element out, Element a, Element b) const override { *out.words = read(a) + read(b); }
  void subtract(Element out, Element a, Element b) const override {
    read(b, fp::kMaxSubtrahendWeight);
    *out.words = read(a) + fp::kMaxSubtrahendWeight;
  }
  void butterfly(Element sum, Element difference, Element a, Element b) const override {
    const std::uint64_t total = read(a) + read(b);
    subtract(difference, a, b);
    *sum.words = total;
  }
  void multiply(std::span<const fp::Product> products) const override {
    for (const auto& [out, a, b] : products) finish(out, read(a) * read(b));
    for (const fp::Product& each : products) *each.out.words = 1;
  }
  void multiply(std::span<const fp::SumOfProducts> sums) const override {
    for (const auto& [out, a, b, terms] : sums) {
      std::uint64_t total = 0;
      for (std::size_t i = 0; i < terms; ++i) total += read(a[i]) * read(b[i]);
      finish(out, total);
    }
    for (const fp::SumOfProducts& each : sums) *each.out.words = 1;
  }

 private:
  std::uint64_t read(Element a, std::uint64_t limit = fp::kMaxWeight) const {
    if (*a.words == 0 || *a.words > limit) ++faults;
    return *a.words;
  }
  /// The rest of the list may not read it.
  void finish(Element out, std::uint64_t product_weight) const {
    if (product_weight > fp::kMaxProductWeight) ++faults;
    *out.words = 0;
  }
};

/// Every reading takes as long, so four evaluations cost no more than one.
double ticking_clock() {
  static double now = 0;
  return ++now;
}

}  // namespace

TEST_CASE("no formula breaks a bound on weights, or reads what it may not") {
  const auto [lanes, threads, way] = GENERATE(table<std::size_t, std::size_t, TwoIsogenies>(
      {{8, 1, TwoIsogenies::in_turn}, {1, 1, TwoIsogenies::lanes}, {1, 3, TwoIsogenies::threads}}));
  const Parameters& parameters = parameter_sets()[2];
  REQUIRE(parameters.twos % 2 == 1);  // So it has isogenies of all three degrees.
  const Weights weights(lanes), two_lanes(2);
  Kem kem(parameters, {&weights, &two_lanes, threads, ticking_clock}, way);

  const Bytes zeros(parameters.secret_key_bytes());
  const auto of_size = [&](std::size_t size) { return std::vector(lanes, ByteView(zeros).first(size)); };
  const auto keys = *kem.generate(of_size(parameters.seed_bytes()));
  const auto sent = *kem.encapsulate(of_size(parameters.public_key_bytes()), of_size(parameters.message_bytes));
  CHECK(sent.back().ciphertext.size() == parameters.ciphertext_bytes());
  CHECK(kem.decapsulate(views_of(keys), of_size(parameters.ciphertext_bytes()))->size() == lanes);
  CHECK(weights.faults + two_lanes.faults == 0);
}

TEST_CASE("the weights notice a difference that is negated, and a product that overwrites its first factor") {
  const Weights weights(1);
  Extension field(weights, parameter_sets()[0]);
  const Fp2 a = field.take(), b = field.take();
  field.load(a, 1);
  field.subtract(b, a, a);
  field.factor(b);
  CHECK(weights.faults == 1);
  field.multiply(b, b, field.factor(a));
  field.run();
  CHECK(weights.faults == 2);
}

}  // namespace csidh::sike
