// Bernstein and Yang's division steps take (f, g) from (p, value) to (±1, 0). A step may swap them to (g, −f), adds f
// to an odd g, and halves g. The Jacobi symbol (g / |f|) changes sign
//   at a halving, if f ≡ ±3 mod 8;
//   at a swap, if f ≡ 1 and g ≡ 3 mod 4;
//   and again at each swap that turns f from positive to negative.
// The lowest bits show all but the last. For that, as Hamburg found, the steps' matrix serves: it turns the plane one
// way only, so f changes sign as often as the matrix entry that takes g to f, or once more.
#include "lib/fp/legendre.h"

#include "lib/base/invariant.h"
#include "lib/base/secret.h"
#include "lib/fp/number.h"

namespace csidh::fp {
namespace {

__extension__ using SignedDoubleWord = __int128;

/// As many steps as the lowest word decides, with three bits to spare for the last.
constexpr unsigned kSteps = 62;
constexpr std::int64_t kLimbMask = (std::int64_t{1} << kSteps) - 1;

/// Limbs of kSteps bits. The last one has the sign.
using Signed = SecretVector<std::int64_t>;

/// 2^kSteps·(f, g) becomes (u·f + v·g, q·f + r·g).
struct Matrix {
  std::uint64_t u = 1, v = 0, q = 0, r = 1;
};

struct Tally {
  std::uint64_t delta = 1;
  std::uint64_t flips = 0;         ///< Of the symbol, in bit 1.
  std::uint64_t sign_changes = 0;  ///< Of f.
};

Matrix take_steps(std::uint64_t f, std::uint64_t g, Tally& tally) {
  Matrix m;
  for (unsigned step = 0; step < kSteps; ++step) {
    const std::uint64_t odd = Mask::from_bit(g).word();
    const std::uint64_t positive = Mask::is_negative(static_cast<std::int64_t>(0 - tally.delta)).word();
    const std::uint64_t swap = odd & positive, old_v = m.v;
    tally.flips ^= swap & g & ~f;
    tally.delta = (tally.delta ^ swap) - swap + 1;
    // With a swap, `second` becomes second − first, and `first` the old second.
    const auto mix = [&](std::uint64_t& first, std::uint64_t& second) {
      second += ((first ^ positive) - positive) & odd;
      first += second & swap;
    };
    mix(f, g);
    mix(m.u, m.q);
    mix(m.v, m.r);
    tally.sign_changes += (m.v ^ old_v) >> 63;
    tally.flips ^= f ^ (f >> 1);
    g >>= 1;
    m.u <<= 1;
    m.v <<= 1;
  }
  return m;
}

void apply(const Matrix& m, std::int64_t* f, std::int64_t* g, std::size_t limbs) {
  const auto times = [](std::uint64_t entry, std::int64_t limb) {
    return SignedDoubleWord{static_cast<std::int64_t>(entry)} * limb;
  };
  SignedDoubleWord next_f = 0, next_g = 0;
  for (std::size_t i = 0; i < limbs; ++i, next_f >>= kSteps, next_g >>= kSteps) {
    next_f += times(m.u, f[i]) + times(m.v, g[i]);
    next_g += times(m.q, f[i]) + times(m.r, g[i]);
    if (i == 0) continue;  // The steps made these bits zero.
    f[i - 1] = static_cast<std::int64_t>(next_f) & kLimbMask;
    g[i - 1] = static_cast<std::int64_t>(next_g) & kLimbMask;
  }
  f[limbs - 1] = static_cast<std::int64_t>(next_f);
  g[limbs - 1] = static_cast<std::int64_t>(next_g);
}

}  // namespace

Mask is_square(std::span<const std::uint64_t> value, std::span<const std::uint64_t> prime) {
  INVARIANT(value.size() == prime.size());
  const std::size_t bits = 64 * prime.size(), limbs = bits / kSteps + 1;
  Signed f(limbs), g(limbs);
  for (std::size_t i = 0; i < limbs; ++i) {
    f[i] = static_cast<std::int64_t>(bits_at(prime.data(), prime.size(), i * kSteps, kSteps));
    g[i] = static_cast<std::int64_t>(bits_at(value.data(), value.size(), i * kSteps, kSteps));
  }
  const auto lowest_word = [](const Signed& number) {
    return static_cast<std::uint64_t>(number[0]) | static_cast<std::uint64_t>(number[1]) << kSteps;
  };

  // Bernstein and Yang prove that this many steps are enough for any input. More change nothing.
  const std::size_t steps = (49 * bits + 57) / 17;
  Tally tally;
  for (std::size_t taken = 0; taken < steps; taken += kSteps) {
    apply(take_steps(lowest_word(f), lowest_word(g), tally), f.data(), g.data(), limbs);
    tally.sign_changes += (tally.sign_changes ^ static_cast<std::uint64_t>(f[limbs - 1]) >> 63) & 1;
  }
  // Every second change, from the first on, was to negative.
  return ~Mask::from_bit((tally.flips ^ (tally.sign_changes + 1)) >> 1);
}

}  // namespace csidh::fp
