// The public parameters of round-3 SIKE, and the sizes that follow from them.
#pragma once

#include "lib/base/bytes.h"

namespace csidh::sike {

/// The prime is 2^twos·3^threes − 1. A *side* is 2 or 3: the prime whose power is an isogeny's degree.
struct Parameters {
  std::string_view name;
  std::size_t index;  ///< In `Primes`.
  std::size_t bits, twos, threes;
  std::span<const std::uint64_t> modulus;
  std::size_t message_bytes;
  Bytes basis2, basis3;  ///< x(P), x(Q) and x(P − Q) on y² = x³ + 6x² + x, encoded as a public key is.

  [[nodiscard]] ByteView basis(unsigned side) const { return side == 2 ? basis2 : basis3; }

  /// On side 3, the most that keeps a scalar below 3^threes.
  [[nodiscard]] std::size_t scalar_bits(unsigned side) const { return side == 2 ? twos : bits - twos - 1; }
  [[nodiscard]] std::size_t scalar_bytes(unsigned side) const { return (scalar_bits(side) + 7) / 8; }
  /// The bits that a scalar may have in its last byte.
  [[nodiscard]] std::uint8_t last_byte_mask(unsigned side) const {
    return 0xff >> (8 * scalar_bytes(side) - scalar_bits(side));
  }

  /// Of an element of F_p²: the real part and then the imaginary part, each little-endian.
  [[nodiscard]] std::size_t element_bytes() const { return 2 * ((bits + 7) / 8); }
  [[nodiscard]] std::size_t public_key_bytes() const { return 3 * element_bytes(); }
  /// A seed is the fallback message and then the scalar. A secret key is its seed and then its public key.
  [[nodiscard]] std::size_t seed_bytes() const { return message_bytes + scalar_bytes(3); }
  [[nodiscard]] std::size_t secret_key_bytes() const { return seed_bytes() + public_key_bytes(); }
  /// A public key of side 2, and then the masked message.
  [[nodiscard]] std::size_t ciphertext_bytes() const { return public_key_bytes() + message_bytes; }
};

std::span<const Parameters> parameter_sets();

}  // namespace csidh::sike
