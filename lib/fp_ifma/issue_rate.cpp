// Built with baseline instructions.
#include "lib/fp_ifma/issue_rate.h"

#include <algorithm>

#include "lib/fp_ifma/spread.h"
#include "lib/fp_ifma/wide_limbs.h"

namespace csidh::fp {
namespace {

/// The instructions for the parts of `at_once` products.
struct Turn {
  std::size_t at_once, long_product, long_square, reduction;
};

// 4×2 counts as two turns of 2×4, which is one instruction too many.
Turn turn_of(const Arithmetic& arithmetic, std::size_t prime_bits) {
  if (arithmetic.lanes == 1) {
    const std::size_t limbs = spread_limbs(prime_bits), all_rows = 2 * limbs * spread_places(limbs) / 4;
    return {2, all_rows, all_rows, all_rows + 1};
  }
  const std::size_t limbs = WideLimbs<void>::layout(prime_bits).limbs;
  return {8 / arithmetic.lanes, 2 * limbs * limbs, limbs * (limbs + 1), 2 * limbs * limbs};
}

template <class Entry>
std::size_t count(const Turn& turn, std::span<const Entry> list, const auto& long_part) {
  std::size_t instructions = 0;
  for (std::size_t first = 0; first < list.size(); first += turn.at_once) {
    std::size_t longest = 0;
    for (const Entry& entry : list.subspan(first, std::min(turn.at_once, list.size() - first))) {
      longest = std::max(longest, long_part(entry));
    }
    instructions += longest + turn.reduction;
  }
  return instructions;
}

}  // namespace

std::size_t ifma_instructions(const Arithmetic& arithmetic, std::size_t prime_bits, std::span<const Product> products) {
  const Turn turn = turn_of(arithmetic, prime_bits);
  return count(turn, products, [&](const Product& each) {
    return each.a.words == each.b.words ? turn.long_square : turn.long_product;
  });
}

std::size_t ifma_instructions(const Arithmetic& arithmetic, std::size_t prime_bits,
                              std::span<const SumOfProducts> sums) {
  const Turn turn = turn_of(arithmetic, prime_bits);
  return count(turn, sums, [&](const SumOfProducts& each) { return each.terms * turn.long_product; });
}

}  // namespace csidh::fp
