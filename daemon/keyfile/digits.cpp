#include "daemon/keyfile/digits.h"

#include "lib/base/declassify.h"
#include "lib/base/mask.h"

namespace csidh::keyfile {
namespace {

/// All ones or all zeros.
using Flag = std::uint32_t;

/// The 37 bytes of the shortest key, in base64.
constexpr std::uint32_t kFewestDigits = 50;

/// Needs arguments below 2^31.
Flag in_range(std::uint32_t value, std::uint32_t low, std::uint32_t high) {
  return opaque((((value - low) | (high - value)) >> 31) - 1);
}

Flag is_one_of(std::uint32_t character, std::string_view set) {
  Flag mask = 0;
  for (const std::uint8_t member : bytes_of(set)) mask |= in_range(character, member, member);
  return mask;
}

std::uint32_t lower_case(std::uint32_t character) { return character | (in_range(character, 'A', 'Z') & 0x20); }

/// What one character of a text means.
struct Symbol {
  Flag is_digit;
  Flag is_separator;
  std::uint32_t value;
};

Symbol hex_symbol(std::uint32_t before, std::uint32_t character, std::uint32_t after) {
  const std::uint32_t lower = lower_case(character);
  const Flag decimal = in_range(lower, '0', '9');
  const Flag letter = in_range(lower, 'a', 'f');
  const Flag prefix =
      (is_one_of(lower, "0") & is_one_of(after, "xX")) | (is_one_of(before, "0\\") & is_one_of(lower, "x"));
  return {(decimal | letter) & ~prefix, prefix | is_one_of(lower, ":,;-_.\"'[]{}\\"),
          (decimal & (lower - '0')) | (letter & (lower - 'a' + 10))};
}

Symbol base64_symbol(std::uint32_t before, std::uint32_t character, std::uint32_t /*after*/) {
  const Flag upper = in_range(character, 'A', 'Z');
  const Flag lower = in_range(character, 'a', 'z');
  const Flag decimal = in_range(character, '0', '9');
  const Flag plus = is_one_of(character, "+-");
  const Flag slash = is_one_of(character, "/_");
  const Flag escaped = is_one_of(before, "\\") & is_one_of(character, "nr");
  return {(upper | lower | decimal | plus | slash) & ~escaped, escaped | is_one_of(character, "=>#,;\"'\\"),
          (upper & (character - 'A')) | (lower & (character - 'a' + 26)) | (decimal & (character - '0' + 52)) |
              (plus & 62) | (slash & 63)};
}

std::optional<SecretBytes> decode(ByteView text, unsigned digit_bits, decltype(hex_symbol) classify) {
  const auto symbol_at = [&](std::size_t i) {
    return classify(i > 0 ? text[i - 1] : 0, text[i], i + 1 < text.size() ? text[i + 1] : 0);
  };
  Flag well_formed = ~Flag{0};
  for (std::size_t i = 0; i < text.size(); ++i) {
    const Symbol symbol = symbol_at(i);
    well_formed &= symbol.is_digit | symbol.is_separator;
  }
  // The file's encoding is public. Which digits of base64 happen to be hex digits too is not, hence the two passes.
  if (declassify(well_formed) == 0) return std::nullopt;

  SecretBytes bytes;
  std::uint32_t pending = 0;
  unsigned pending_bits = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const Symbol symbol = symbol_at(i);
    // In a well-formed text this is the layout.
    if (declassify(symbol.is_digit) == 0) continue;
    pending = pending << digit_bits | symbol.value;
    pending_bits += digit_bits;
    if (pending_bits >= 8) {
      pending_bits -= 8;
      bytes.push_back(static_cast<std::uint8_t>(pending >> pending_bits));
    }
  }
  if (pending_bits >= digit_bits) return std::nullopt;
  return bytes;
}

std::uint8_t hex_digit(std::uint32_t value) {
  return static_cast<std::uint8_t>(value + '0' + (in_range(value, 10, 15) & ('a' - '0' - 10)));
}

std::uint8_t base64_digit(std::uint32_t value) {
  return static_cast<std::uint8_t>((in_range(value, 0, 25) & (value + 'A')) |
                                   (in_range(value, 26, 51) & (value - 26 + 'a')) |
                                   (in_range(value, 52, 61) & (value - 52 + '0')) | (in_range(value, 62, 62) & '+') |
                                   (in_range(value, 63, 63) & '/'));
}

}  // namespace

SecretBytes encode_hex(ByteView bytes) {
  SecretBytes text;
  for (const std::uint8_t byte : bytes) {
    text.push_back(hex_digit(byte >> 4));
    text.push_back(hex_digit(byte & 15));
  }
  return text;
}

SecretBytes encode_base64(ByteView bytes) {
  SecretBytes text;
  for (std::size_t bit = 0; bit < 8 * bytes.size(); bit += 6) {
    const std::size_t i = bit / 8;
    const std::uint32_t window = bytes[i] << 8 | (i + 1 < bytes.size() ? bytes[i + 1] : 0);
    text.push_back(base64_digit(window >> (10 - bit % 8) & 63));
  }
  while (text.size() % 4 != 0) text.push_back('=');
  return text;
}

std::optional<SecretBytes> visible_text(ByteView content) {
  std::uint32_t visible = 0;
  for (const std::uint8_t byte : content) visible += in_range(byte, '!', '~') & 1;
  // False for every raw private key: its bytes are small exponents, or there are only 37 of them.
  if (declassify(in_range(visible, 0, kFewestDigits - 1)) != 0) return std::nullopt;

  SecretBytes text;
  for (const std::uint8_t byte : content) {
    // Every digit is visible, so this is the layout.
    if (declassify(in_range(byte, '!', '~')) != 0) text.push_back(byte);
  }
  return text;
}

bool starts_with_words(ByteView text, std::string_view words) {
  if (text.size() < words.size()) return false;
  Flag same = ~Flag{0};
  for (std::size_t i = 0; i < words.size(); ++i) same &= is_one_of(lower_case(text[i]), words.substr(i, 1));
  // Callers look for PEM's markers, which are layout.
  return declassify(same) != 0;
}

std::optional<SecretBytes> decode_hex(ByteView text) { return decode(text, 4, hex_symbol); }

std::optional<SecretBytes> decode_base64(ByteView text) { return decode(text, 6, base64_symbol); }

}  // namespace csidh::keyfile
