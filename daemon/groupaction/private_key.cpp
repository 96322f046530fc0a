#include "daemon/groupaction/private_key.h"

#include <array>
#include <cstring>
#include <string>

#include "daemon/groupaction/timing_mode.h"
#include "lib/base/mask.h"
#include "lib/fp/number.h"

namespace csidh {
namespace {

using Exponents = SecretVector<std::int8_t>;

/// counts[n][b]: how many ways n exponents can keep to the bound b.
using Counts = std::array<std::array<std::int64_t, kMaxGroupBound + 1>, kMaxGroupSize + 1>;

constexpr Counts count_keys(bool same_parity) {
  Counts counts{};
  for (std::size_t bound = 0; bound <= kMaxGroupBound; ++bound)
    counts[0][bound] = same_parity && bound % 2 == 1 ? 0 : 1;
  for (std::size_t size = 1; size <= kMaxGroupSize; ++size) {
    for (std::size_t bound = 0; bound <= kMaxGroupBound; ++bound) {
      for (std::size_t used = 0; used <= bound; ++used) {
        counts[size][bound] += (used == 0 ? 1 : 2) * counts[size - 1][bound - used];
      }
    }
  }
  return counts;
}

constexpr Counts kCounts = count_keys(false), kSameParityCounts = count_keys(true);
constexpr std::size_t kRandomBytesPerGroup = 24;

/// floor(count·r/2^192) for 192 random bits r. Counts are below 2^42, so this is within 2^−150 of uniform.
std::int64_t random_below(std::int64_t count, const std::uint8_t* random) {
  Wiped<fp::Number<3>> bits{};
  std::memcpy(bits.data(), random, kRandomBytesPerGroup);
  return static_cast<std::int64_t>(fp::times<4>(bits, count).back());
}

/// Writes the group's exponents that have this rank in lexicographic order, in constant time.
void unrank(std::span<std::int8_t> exponents, std::int64_t bound, std::int64_t rank, const Counts& counts) {
  std::int64_t budget = bound;
  for (std::size_t i = 0; i < exponents.size(); ++i) {
    const auto& completions = counts[exponents.size() - 1 - i];
    std::int64_t exponent = 0, spent = 0;
    Mask found;
    for (std::int64_t candidate = -bound; candidate <= bound; ++candidate) {
      const std::int64_t cost = candidate < 0 ? -candidate : candidate;
      std::int64_t count = 0;
      for (std::int64_t left = 0; left <= bound; ++left) {
        count |= Mask::is_zero(opaque(budget) - cost - left).keep(completions[left]);
      }
      const Mask here = Mask::is_negative(rank - count) & ~found;
      found |= here;
      exponent |= here.keep(candidate);
      spent |= here.keep(cost);
      rank -= (~found).keep(count);
    }
    exponents[i] = static_cast<std::int8_t>(exponent);
    budget -= spent;
  }
}

Mask is_outside(const Suite& suite, std::span<const std::int8_t> exponents) {
  Mask outside;
  for (const Group& group : suite.groups) {
    std::int64_t slack = group.bound;
    for (const std::int8_t exponent : exponents.first(group.size)) {
      slack -= exponent - Mask::is_negative(exponent).keep(2 * exponent);
    }
    outside |= Mask::is_negative(slack);
    if (suite.dummy_free) outside |= Mask::from_bit(slack);
    exponents = exponents.subspan(group.size);
  }
  return outside;
}

Mask is_all_zero(const auto& bytes) {
  std::uint64_t any = 0;
  for (const auto byte : bytes) any |= static_cast<std::uint8_t>(byte);
  return Mask::is_zero(any);
}

}  // namespace

Result<PrivateKey> PrivateKey::parse(const Suite& suite, ByteView bytes) {
  const groupaction::DataIndependentTiming timing;
  const std::size_t primes = suite.field->primes.size();
  const auto about = [&](const std::string& text) { return "a private key of " + std::string(suite.name) + text; };
  Exponents exponents(primes);
  if (bytes.size() == primes) {
    std::memcpy(exponents.data(), bytes.data(), primes);
  } else if (bytes.size() == suite.private_key_bytes()) {
    for (std::size_t i = 0; i < primes; ++i) {
      const int nibble = bytes[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15;
      exponents[i] = static_cast<std::int8_t>((nibble ^ 8) - 8);
    }
  } else {
    return Error(Reason::wrong_length, about(" has " + std::to_string(suite.private_key_bytes()) + " bytes, not " +
                                             std::to_string(bytes.size())));
  }
  // Public: the key is refused, and which group broke its bound is not told.
  if (declassify(is_outside(suite, exponents))) {
    return Error(Reason::outside_key_space, about(" cannot have these exponents; is it a key of another suite?"));
  }
  // Public: such a key is never used.
  if (declassify(is_all_zero(exponents)))
    return Error(Reason::zero_key, "the private key is all zeros, like a wiped buffer");
  return PrivateKey(suite, std::move(exponents));
}

Result<PrivateKey> PrivateKey::generate(const Suite& suite, Random& random) {
  const groupaction::DataIndependentTiming timing;
  SecretBytes bits(suite.groups.size() * kRandomBytesPerGroup);
  if (auto filled = random.fill(bits); !filled) return filled.error();

  const Counts& counts = suite.dummy_free ? kSameParityCounts : kCounts;
  Exponents exponents(suite.field->primes.size());
  std::span<std::int8_t> rest = exponents;
  const std::uint8_t* next_bits = bits.data();
  for (const Group& group : suite.groups) {
    unrank(rest.first(group.size), group.bound, random_below(counts[group.size][group.bound], next_bits), counts);
    rest = rest.subspan(group.size);
    next_bits += kRandomBytesPerGroup;
  }
  wipe_stack(1024);
  // Public: a working generator gives neither, but for a chance of 2^−220.
  if (declassify(is_all_zero(bits) | is_all_zero(exponents)))
    return Error{Reason::randomness_failed, "the random generator gave only zeros"};
  return PrivateKey(suite, std::move(exponents));
}

SecretBytes PrivateKey::encode() const {
  if (!suite_->nibbles) return {exponents_.begin(), exponents_.end()};
  SecretBytes bytes(suite_->private_key_bytes());
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = (exponents_[2 * i] & 15) << 4 | (exponents_[2 * i + 1] & 15);
  return bytes;
}

}  // namespace csidh
