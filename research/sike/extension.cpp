// Memory, encodings and inversion in F_p².
#include "research/sike/extension.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "lib/fp/number.h"

namespace csidh::sike {
namespace {

static_assert(std::endian::native == std::endian::little, "encodings are copied into words");

/// Room for p751.
using Words = fp::Number<16>;

/// An inversion takes this many bits of its exponent at a time.
constexpr unsigned kWindowBits = 4;

}  // namespace

Extension::Extension(const fp::Arithmetic& arithmetic, const Parameters& parameters)
    : fp_(arithmetic),
      parameters_(parameters),
      zero_(take_parts(1)[0]),
      one_(take_parts(1)[0]),
      r_squared_(take_parts(1)[0]),
      scratch_(take_parts(1U << kWindowBits)) {
  INVARIANT(parameters.modulus.size() <= Words().size());
  load_part(zero_, 0);
  load_part(one_, 1);
  invert_part(r_squared_, one_);
}

fp::Elements Extension::take_parts(std::size_t count) {
  const std::size_t words = count * fp_.element_words;
  auto& block = memory_.emplace_back(words + fp::kElementAlignment / sizeof(std::uint64_t));
  void* first = block.data();
  std::size_t room = std::span(block).size_bytes();
  std::align(fp::kElementAlignment, words * sizeof(std::uint64_t), first, room);
  return {static_cast<std::uint64_t*>(first), static_cast<std::ptrdiff_t>(fp_.element_words)};
}

Fp2 Extension::take() {
  const fp::Elements parts = take_parts(3);
  return {parts[0], parts[1], parts[2]};
}

void Extension::load_part(fp::Element out, std::uint64_t number) const {
  for (std::size_t lane = 0; lane < fp_.lanes; ++lane) fp_.load(out, lane, Words{number}.data());
}

void Extension::load(const Fp2& out, std::uint16_t number) {
  load_part(out.re, number);
  multiply_parts({{out.re, out.re, r_squared_}});
  fp_.copy(out.im, zero_);
}

void Extension::load(const Fp2& out, std::span<const ByteView> lanes, std::size_t offset) {
  const std::size_t part_bytes = parameters_.element_bytes() / 2;
  const std::span modulus = parameters_.modulus;
  for (const fp::Element part : {out.re, out.im}) {
    for (std::size_t lane = 0; lane < fp_.lanes; ++lane) {
      const ByteView bytes = lanes[std::min(lane, lanes.size() - 1)];
      INVARIANT(offset + part_bytes <= bytes.size());
      Words value{}, excess;
      std::memcpy(value.data(), &bytes[offset], part_bytes);
      if (fp::subtract_words(excess.data(), value.data(), modulus.data(), modulus.size()) == 0) value = {};
      fp_.load(part, lane, value.data());
    }
    offset += part_bytes;
  }
  multiply_parts({{out.re, out.re, r_squared_}, {out.im, out.im, r_squared_}});
}

void Extension::store(std::span<SecretBytes> lanes, const Fp2& a) {
  multiply_parts({{scratch_[0], a.re, one_}, {scratch_[1], a.im, one_}});
  Wiped<Words> value;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(value.data());
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    for (const fp::Element part : {scratch_[0], scratch_[1]}) {
      fp_.store(value.data(), part, lane);
      lanes[lane].insert(lanes[lane].end(), bytes, bytes + parameters_.element_bytes() / 2);
    }
  }
}

// Fermat's a^(p − 2), whose exponent is public. In Montgomery's products that is R²/a.
void Extension::invert_part(fp::Element out, fp::Element a) const {
  const fp::Elements powers = scratch_;
  fp_.copy(powers[1], a);
  for (std::size_t i = 2; i < 1U << kWindowBits; ++i) multiply_parts({{powers[i], powers[i - 1], powers[1]}});

  Words exponent{};
  std::ranges::copy(parameters_.modulus, exponent.begin());
  exponent[0] -= 2;
  const auto digit = [&](std::size_t i) {
    return fp::bits_at(exponent.data(), exponent.size(), i * kWindowBits, kWindowBits);
  };
  std::size_t place = (parameters_.bits - 1) / kWindowBits;
  fp_.copy(out, powers[digit(place)]);
  while (place-- > 0) {
    for (unsigned i = 0; i < kWindowBits; ++i) multiply_parts({{out, out, out}});
    if (digit(place) != 0) multiply_parts({{out, out, powers[digit(place)]}});
  }
}

// (re − im·i)/(re² + im²).
void Extension::invert(const Fp2& out, const Fp2& a) {
  const fp::Elements parts{a.im.words, a.re.words - a.im.words};
  fp_.multiply(std::array{fp::SumOfProducts{out.spare, parts, parts, 2}});
  invert_part(out.spare, out.spare);
  fp_.subtract(out.im, zero_, a.im);
  multiply_parts({{out.re, a.re, out.spare}, {out.im, out.im, out.spare}});
}

void Extension::run() {
  // A backend takes up to four entries in a pass, so an odd square joins an odd product.
  if (products_.size % 4 != 0 && sums_.size % 4 != 0) {
    products_.size -= 2;
    for (const auto& [out, a, b] : std::span(products_.entries).subspan(products_.size, 2)) {
      sums_.push({out, {a.words, 0}, {b.words, 0}, 1});
    }
  }
  if (products_.size > 0) fp_.multiply(std::span(products_.entries).first(std::exchange(products_.size, 0)));
  if (sums_.size > 0) fp_.multiply(std::span(sums_.entries).first(std::exchange(sums_.size, 0)));
}

}  // namespace csidh::sike
