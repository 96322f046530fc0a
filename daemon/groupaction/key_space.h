// A key space made of windows of primes, which may overlap: which keys it has, how many, and the one of each rank.
//
// Going up the primes, each nonzero exponent goes whole to the current window if that has the prime and enough of its
// bound left, and otherwise to the next window that has. A key is in the space if all its exponents find a window. So
// each key has one assignment, and each prime at most one owner. Without overlaps these are CTIDH's key spaces.
#pragma once

#include <vector>

#include "daemon/groupaction/suite.h"
#include "lib/base/secret.h"
#include "lib/fp/number.h"

namespace csidh::groupaction {

/// A group's place among the field's primes, from `first` up to `end`.
struct Window {
  std::size_t first, end;
  unsigned bound;
};

std::vector<Window> windows_of(std::span<const Group> groups);

struct Assignment {
  /// Each window's exponents in turn, with zero for the primes that it does not own.
  SecretVector<std::int8_t> exponents;
  Mask is_outside;
};

/// In constant time.
Assignment assign(const Suite& suite, std::span<const std::int8_t> exponents);

class KeySpace {
 public:
  /// Enough for 2^319 keys.
  using Count = fp::Number<5>;

  explicit KeySpace(const Suite& suite);

  /// The zero key included.
  [[nodiscard]] const Count& size() const { return size_; }

  /// The exponents of one key for each rank below size(), in constant time.
  [[nodiscard]] SecretVector<std::int8_t> unrank(const Count& rank) const;

 private:
  /// The windows that have one prime, and where its counts begin in `ways_`.
  struct Place {
    std::size_t first_window, end_window, ways;
  };

  std::vector<Window> windows_;
  std::vector<Place> places_;
  /// For each prime, each of its windows and each part of that window's bound that is used after the prime: how many
  /// ways a key can go on.
  std::vector<Count> ways_;
  Count size_{};
};

}  // namespace csidh::groupaction
