#include "daemon/groupaction/validation.h"

#include <algorithm>
#include <cstring>

#include "daemon/groupaction/curve.h"
#include "lib/fp/number.h"

namespace csidh::groupaction {
namespace {

using Words = std::vector<std::uint64_t>;

/// (a − b) mod p.
Words minus(const Field& field, std::span<const std::uint64_t> a, std::span<const std::uint64_t> b) {
  Words difference(a.size()), rest(a.size());
  if (fp::subtract_words(difference.data(), a.data(), b.data(), a.size()) == 0) return difference;
  fp::subtract_words(rest.data(), b.data(), a.data(), a.size());
  return minus(field, field.modulus, rest);
}

Error refusal(Reason reason, const std::string& why) { return {reason, "the public key " + why}; }

}  // namespace

Status check_encoding(const Field& field, ByteView public_key) {
  if (public_key.size() != field.key_bytes) {
    return refusal(Reason::wrong_length, "has " + std::to_string(public_key.size()) + " bytes, but a key of " +
                                             std::string(field.name) + " has " + std::to_string(field.key_bytes));
  }
  const Words zero(field.modulus.size());
  Words a = zero, scratch = zero;
  std::memcpy(a.data(), public_key.data(), field.key_bytes);
  if (fp::subtract_words(scratch.data(), a.data(), field.modulus.data(), a.size()) == 0) {
    return refusal(Reason::not_reduced, "is not below the prime " + std::string(field.name));
  }
  if (a == zero)
    return refusal(Reason::base_curve, "is A = 0, with which the shared curve would be our own public key");
  const Words minus_two = minus(field, minus(field, zero, field.encoded_one), field.encoded_one);
  if (a == minus_two || a == minus(field, zero, minus_two)) {
    return refusal(Reason::singular, "is A = 2 or A = -2, which is not an elliptic curve");
  }
  return Ok{};
}

Result<LaneSet> supersingular_lanes(const fp::Arithmetic& arithmetic, const Field& field,
                                    std::span<const ByteView> curves, Random& random) {
  Bytes bytes(arithmetic.lanes * field.key_bytes);
  if (auto filled = random.fill(bytes); !filled) return filled.error();
  Workspace work(arithmetic, field);
  const Curve curve(work);
  decode(work, curve, curves);
  const Point point(work);
  work.load_random(point.x, bytes);
  work.fp.copy(point.z, work.scale());
  // x = 0 has order 2, and would pass on any curve. Public: a working generator never gives it.
  if ((declassify(work.fp.is_zero(point.x)) & ((1U << curves.size()) - 1)) != 0) {
    return Error{Reason::randomness_failed, "the random generator gave only zeros"};
  }

  // Each call leaves a true multiple of the point, by the prime or by 1. So only an order that divides p + 1 ends in
  // infinity, and on a supersingular curve every order does.
  multiply_by_four(work, point, curve);
  for (const SmallPrime& prime : small_primes(field)) remove_prime(work, {&point, 1}, prime, curve);
  // Public: this is the verdict on a public key.
  return declassify(work.fp.is_zero(point.z) & ~work.fp.is_zero(point.x));
}

}  // namespace csidh::groupaction
