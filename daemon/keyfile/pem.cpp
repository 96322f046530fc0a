#include "daemon/keyfile/pem.h"

#include <algorithm>
#include <cctype>

#include "daemon/keyfile/digits.h"
#include "lib/base/declassify.h"

namespace csidh::keyfile {
namespace {

constexpr std::size_t kLineDigits = 64;

/// Shorter than any key's digits, so that a name never takes in a body.
constexpr std::size_t kLongestName = 24;

// Visible text has no spaces.
constexpr std::string_view kBeginPrivate = "-begincsidhprivatekey";
constexpr std::string_view kBeginPublic = "-begincsidhpublickey";

Error damaged(const std::string& how) { return {Code::invalid_argument, "the PEM block is damaged: " + how}; }

/// The size of `text` if the words are not in it.
std::size_t find_words(ByteView text, std::string_view words) {
  std::size_t at = 0;
  while (at < text.size() && !starts_with_words(text.subspan(at), words)) ++at;
  return at;
}

/// `text` starts after the words of the BEGIN line, and is left at the END line.
Result<PemBlock> take_block(Kind kind, ByteView& text) {
  const std::size_t name_size = find_words(text, "--");
  if (name_size > kLongestName || name_size == text.size()) return damaged("its BEGIN line does not end in -----");
  std::string name(text_of(text.first(name_size)));
  // It stands on the BEGIN line, and is no part of the key.
  declassify_memory(name.data(), name.size());
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });

  text = text.subspan(name_size);
  while (starts_with_words(text, "-")) text = text.subspan(1);
  const ByteView digits = text.first(find_words(text, "-"));
  text = text.subspan(digits.size());
  while (starts_with_words(text, "--")) text = text.subspan(1);
  if (!starts_with_words(text, "-endcsidh")) return damaged("it is cut short, or has a dash before its END line");

  auto body = decode_base64(digits);
  if (!body) return damaged("what stands between BEGIN and END is not base64");
  return PemBlock{kind, std::move(name), std::move(*body)};
}

void append(SecretBytes& out, ByteView line) {
  out.insert(out.end(), line.begin(), line.end());
  out.push_back('\n');
}

}  // namespace

Result<std::vector<PemBlock>> decode_pem(ByteView text) {
  const bool is_pem = find_words(text, "---begin") < text.size();
  std::vector<PemBlock> blocks;
  while (!text.empty()) {
    const bool is_private = starts_with_words(text, kBeginPrivate);
    if (!is_private && !starts_with_words(text, kBeginPublic)) {
      text = text.subspan(1);
      continue;
    }
    text = text.subspan((is_private ? kBeginPrivate : kBeginPublic).size());
    auto block = take_block(is_private ? Kind::private_key : Kind::public_key, text);
    if (!block) return block.error();
    blocks.push_back(std::move(*block));
  }
  if (is_pem && blocks.empty()) {
    return Error{Code::invalid_argument, "this PEM file holds no CSIDH PRIVATE KEY or CSIDH PUBLIC KEY block"};
  }
  return blocks;
}

SecretBytes encode_pem(Kind kind, std::string_view name, ByteView body) {
  const std::string label =
      (kind == Kind::private_key ? "CSIDH PRIVATE KEY " : "CSIDH PUBLIC KEY ") + std::string(name);
  const SecretBytes digits = encode_base64(body);
  SecretBytes text;
  append(text, bytes_of("-----BEGIN " + label + "-----"));
  for (std::size_t at = 0; at < digits.size(); at += kLineDigits) {
    append(text, ByteView(digits).subspan(at, std::min(kLineDigits, digits.size() - at)));
  }
  append(text, bytes_of("-----END " + label + "-----"));
  return text;
}

}  // namespace csidh::keyfile
