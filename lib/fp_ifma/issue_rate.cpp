// Built with baseline instructions.
#include "lib/fp_ifma/issue_rate.h"

#include <algorithm>

#include "lib/fp_ifma/spread.h"
#include "lib/fp_ifma/wide_limbs.h"

namespace csidh::fp {
namespace {

/// The instructions for the parts of one pass through the multiplier, which takes `at_once` products.
struct Pass {
  std::size_t at_once, long_product, long_square, reduction;
};

// 4×2 counts as two passes of 2×4, which is one instruction too many.
Pass pass_of(const Arithmetic& arithmetic, std::size_t prime_bits, std::size_t power_of_two) {
  if (arithmetic.lanes == 1) {
    const std::size_t limbs = spread_limbs(prime_bits), all_rows = 2 * limbs * spread_places(limbs) / 4;
    return {2, all_rows, all_rows, all_rows + 1};
  }
  const std::size_t limbs = WideLimbs<void>::layout(prime_bits).limbs;
  return {8 / arithmetic.lanes, 2 * limbs * limbs, limbs * (limbs + 1),
          2 * limbs * (limbs - power_of_two / WideLimbs<void>::kOperandBits)};
}

template <class Entry>
std::size_t count(const Pass& pass, std::span<const Entry> list, const auto& long_part) {
  std::size_t instructions = 0;
  for (std::size_t first = 0; first < list.size(); first += pass.at_once) {
    std::size_t longest = 0;
    for (const Entry& entry : list.subspan(first, std::min(pass.at_once, list.size() - first))) {
      longest = std::max(longest, long_part(entry));
    }
    instructions += longest + pass.reduction;
  }
  return instructions;
}

}  // namespace

std::size_t ifma_instructions(const Arithmetic& arithmetic, std::size_t prime_bits, std::size_t power_of_two,
                              std::span<const Product> products) {
  const Pass pass = pass_of(arithmetic, prime_bits, power_of_two);
  return count(pass, products, [&](const Product& each) {
    return each.a.words == each.b.words ? pass.long_square : pass.long_product;
  });
}

std::size_t ifma_instructions(const Arithmetic& arithmetic, std::size_t prime_bits, std::size_t power_of_two,
                              std::span<const SumOfProducts> sums) {
  const Pass pass = pass_of(arithmetic, prime_bits, power_of_two);
  return count(pass, sums, [&](const SumOfProducts& each) { return each.terms * pass.long_product; });
}

}  // namespace csidh::fp
