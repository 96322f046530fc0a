// OpenSSL's BIGNUM as a value, for a second opinion on field arithmetic.
#pragma once

#include <openssl/bn.h>

#include <memory>
#include <span>
#include <vector>

namespace csidh::test {

using Words = std::vector<std::uint64_t>;

class Modulus {
 public:
  explicit Modulus(std::span<const std::uint64_t> words) : size_(words.size()), p_(big(words)) {}

  [[nodiscard]] Words add(const Words& a, const Words& b) const { return apply(BN_mod_add, a, b); }
  [[nodiscard]] Words subtract(const Words& a, const Words& b) const { return apply(BN_mod_sub, a, b); }
  [[nodiscard]] Words multiply(const Words& a, const Words& b) const { return apply(BN_mod_mul, a, b); }
  [[nodiscard]] Words reduce(const Words& a) const { return add(a, {0}); }
  [[nodiscard]] bool is_square(const Words& a) const {
    return BN_kronecker(big(a).get(), p_.get(), context_.get()) == 1;
  }
  [[nodiscard]] bool is_prime() const { return BN_check_prime(p_.get(), context_.get(), nullptr) == 1; }

 private:
  using Big = std::unique_ptr<BIGNUM, decltype(&BN_free)>;

  static Big big(std::span<const std::uint64_t> words) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(words.data());
    return {BN_lebin2bn(bytes, static_cast<int>(words.size_bytes()), nullptr), BN_free};
  }

  [[nodiscard]] Words apply(decltype(&BN_mod_add) operation, const Words& a, const Words& b) const {
    const Big result(BN_new(), BN_free);
    operation(result.get(), big(a).get(), big(b).get(), p_.get(), context_.get());
    Words words(size_);
    BN_bn2lebinpad(result.get(), reinterpret_cast<unsigned char*>(words.data()), static_cast<int>(8 * size_));
    return words;
  }

  std::size_t size_;
  Big p_;
  std::unique_ptr<BN_CTX, decltype(&BN_CTX_free)> context_{BN_CTX_new(), BN_CTX_free};
};

}  // namespace csidh::test
