// The formulas for IFMA instructions, against what the emulated backend really executes.
#include "lib/fp_ifma/issue_rate.h"

#include "daemon/groupaction/workspace.h"
#include "lib/fp_ifma/backends.h"
#include "tests/support/backends.h"
#include "tests/support/catch.h"

namespace csidh::test {

TEST_CASE("the count of IFMA instructions is right") {
  const Field& field = GENERATE(from_range(all_fields()));
  const std::size_t lanes = GENERATE(1, 2, 4, 8), length = GENERATE(range(1, 7)), squares = GENERATE(0, 3, 6);
  groupaction::Workspace work(backend_named("emulated").on(path_of(lanes), field, lanes), field);
  const fp::Elements x = work.take(8), out = work.take(8);
  std::vector<fp::Product> products;
  std::vector<fp::SumOfProducts> sums;
  for (std::size_t i = 0; i < length; ++i) {
    products.push_back({out[i], x[0], x[i < squares ? 0 : 1]});
    sums.push_back({out[i], x, x, 1 + (i + squares) % 4});
  }
  const auto excess = [&](const auto& list) {
    const std::size_t before = fp::emulated_instructions;
    work.fp.multiply(list);
    return fp::ifma_instructions(work.fp, field.bits, field.power_of_two, list) - (fp::emulated_instructions - before);
  };
  CAPTURE(field.name, lanes, length, squares);
  CHECK(excess(products) == 0);
  CHECK(excess(sums) == 0);
}

}  // namespace csidh::test
