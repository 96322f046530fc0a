#include "lib/grpc/headers.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "lib/base/parse_number.h"

namespace csidh::grpc {
namespace {

using std::chrono::nanoseconds;
using namespace std::chrono_literals;

struct Unit {
  char letter;
  nanoseconds length;
};
constexpr auto kUnits = std::to_array<Unit>({{'n', 1ns}, {'u', 1us}, {'m', 1ms}, {'S', 1s}, {'M', 1min}, {'H', 1h}});
constexpr std::size_t kMaxTimeoutDigits = 8;

}  // namespace

bool is_content_type(std::string_view value) {
  value = value.substr(0, value.find(';'));
  return value == kContentType || value == "application/grpc+proto";
}

std::optional<nanoseconds> parse_timeout(std::string_view value) {
  if (value.empty() || value.size() > kMaxTimeoutDigits + 1) return std::nullopt;
  const auto* unit = std::ranges::find(kUnits, value.back(), &Unit::letter);
  const auto count = parse_number<std::uint32_t>(value.substr(0, value.size() - 1));
  if (unit == kUnits.end() || !count) return std::nullopt;
  return std::min<std::int64_t>(*count, kMaxTimeout / unit->length) * unit->length;
}

std::string format_timeout(nanoseconds timeout) {
  timeout = std::clamp<nanoseconds>(timeout, 0ns, kMaxTimeout);
  std::string text;
  for (const Unit& unit : kUnits) {
    text = std::to_string((timeout + unit.length - 1ns) / unit.length) + unit.letter;
    if (text.size() <= kMaxTimeoutDigits + 1) break;
  }
  return text;
}

std::string percent_encode(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string value;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<std::uint8_t>(text[i]);
    // HTTP/2 forbids a value that begins or ends with a space.
    const bool inner_space = byte == ' ' && i > 0 && i + 1 < text.size();
    if (inner_space || (byte > ' ' && byte <= '~' && byte != '%')) {
      value += text[i];
    } else {
      value += {'%', kDigits[byte >> 4], kDigits[byte & 15]};
    }
  }
  return value;
}

std::string percent_decode(std::string_view value) {
  std::string text;
  while (!value.empty()) {
    const bool escape = value.size() >= 3 && value.front() == '%';
    const auto byte = escape ? parse_number<std::uint8_t>(value.substr(1, 2), 16) : std::nullopt;
    text += byte ? static_cast<char>(*byte) : value.front();
    value.remove_prefix(byte ? 3 : 1);
  }
  return text;
}

std::string status_message(const Error& error) { return percent_encode(error.text()); }

Error error_from_status(Code code, std::string_view message) {
  const std::string text = percent_decode(message);
  const std::size_t word = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
  if (word == 0 || word != text.find(": ") || word == text.npos) return {code, text};
  return Error::received(code, text.substr(0, word), text.substr(word + 2));
}

}  // namespace csidh::grpc
