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

// Sutherland's test: p + 1 kills a random point. An ordinary curve has p + 1 − t points with 0 < |t| ≤ 2√p. Its group
// is a product of two cyclic ones, the smaller of an order that divides p − 1. So p + 1 kills at most 2·|t| ≤ 4√p
// points.
std::vector<Status> check_curves(const fp::Arithmetic& arithmetic, const Field& field, std::span<const ByteView> curves,
                                 Random& random) {
  Bytes bytes(arithmetic.lanes * field.modulus.size_bytes());
  if (const Status filled = random.fill(bytes); !filled) return {curves.size(), filled};
  Workspace work(arithmetic, field);
  const Curve curve(work);
  decode(work, curve, curves);
  const Point point(work);
  work.load_random(point.x, bytes);
  work.fp.copy(point.z, work.scale());
  // x = 0 has order 2, and would pass on any curve. Public: a working generator never gives it.
  if ((declassify(work.fp.is_zero(point.x)) & ((1U << curves.size()) - 1)) != 0) {
    return {curves.size(), Error{Reason::randomness_failed, "the random generator gave only zeros"}};
  }

  // Each call leaves a true multiple of the point, by the prime or by 1. So only an order that divides p + 1 ends in
  // infinity, and on a supersingular curve every order does.
  double_repeatedly(work, {&point, 1}, field.power_of_two, curve);
  for (const SmallPrime& prime : field.small_primes()) remove_prime(work, {&point, 1}, prime, curve);
  // Public: these are the verdicts on public keys.
  const LaneSet supersingular = declassify(work.fp.is_zero(point.z) & ~work.fp.is_zero(point.x));
  // If a·d = A² − 4 is a square, x² + Ax + 1 has roots, so all points of order 2 are rational: the curve is on the
  // surface, where the action is another one. It or its twist then has a multiple of 8 points, which needs f > 2.
  LaneSet on_surface = 0;
  if (field.power_of_two > 2) {
    work.multiply({{point.x, curve.a, curve.d}});
    on_surface = declassify(work.is_square(point.x));
  }
  std::vector<Status> verdicts(curves.size(), Ok{});
  for (std::size_t lane = 0; lane < curves.size(); ++lane) {
    if ((supersingular >> lane & 1) == 0) {
      verdicts[lane] =
          refusal(Reason::not_supersingular, "is not a supersingular curve, so no private key leads to it");
    } else if ((on_surface >> lane & 1) != 0) {
      verdicts[lane] = refusal(Reason::on_surface, "has a square A^2 - 4, so no private key leads to it");
    }
  }
  return verdicts;
}

}  // namespace csidh::groupaction
