// Fields and suites: the public parameters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "lib/base/result.h"

namespace csidh {

namespace groupaction {
struct SmallPrime;
}

/// A prime p = 2^f·∏ℓ − 1. Public keys depend on the field alone.
struct Field {
  std::string_view name;
  std::size_t index;                           ///< Its place in fields().
  std::size_t bits;                            ///< Of p. The cost of its arithmetic follows from this.
  std::size_t key_bytes;                       ///< The length of a public key or a shared curve.
  std::size_t power_of_two;                    ///< f.
  std::span<const std::uint16_t> primes;       ///< The ℓ, ascending.
  std::span<const std::uint64_t> modulus;      ///< p, in little-endian words. Every element has as many.
  std::span<const std::uint64_t> encoded_one;  ///< 2^(8·key_bytes) mod p: a curve is written as A times this.
  std::string_view self_test_answer;           ///< Its first bytes, in hex. Empty for the shorter test.
  /// The ℓ with their addition chains, which the first call finds.
  std::span<const groupaction::SmallPrime> (*small_primes)();
};

/// Consecutive primes whose exponents share a bound on the sum of |e|.
struct Group {
  std::uint8_t size;
  std::uint8_t bound;
};

inline constexpr std::size_t kMaxGroupSize = 15;
inline constexpr std::size_t kMaxGroupBound = 18;

/// A field and a space of private keys.
struct Suite {
  std::string_view name;
  const Field* field;
  std::span<const Group> groups;
  bool dummy_free = false;              ///< Each exponent has its bound's parity, and no step is a dummy.
  bool nibbles = false;                 ///< Private keys are written with two exponents in a byte.
  std::uint8_t combined_threshold = 3;  ///< How many lanes may fail in a step that the combined method still takes.
  std::uint8_t largest_unbatched_prime = 19;  ///< The extra-infinity method leaves these to the single path.

  /// Its place in suites().
  [[nodiscard]] std::size_t index() const;
  [[nodiscard]] std::size_t private_key_bytes() const { return field->primes.size() / (nibbles ? 2 : 1); }
};

std::span<const Field> fields();

/// The default suite comes first.
std::span<const Suite> suites();

/// The empty name is the default suite. Refuses with UNKNOWN_SUITE.
Result<const Suite*> find_suite(std::string_view name);

/// Null if there is no such field.
const Field* find_field(std::string_view name);

}  // namespace csidh
