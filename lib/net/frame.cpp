#include "lib/net/frame.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>

namespace csidh::net {

void append_frame(ByteQueue& out, ByteView body) {
  INVARIANT(body.size() <= UINT32_MAX);
  out.append(std::bit_cast<std::array<std::uint8_t, kFramePrefixBytes>>(htobe32(body.size())));
  out.append(body);
}

Result<std::optional<SecretBytes>> FrameReader::read(ByteView& input) {
  for (; prefix_bytes_ < kFramePrefixBytes; ++prefix_bytes_) {
    if (input.empty()) return {std::nullopt};
    length_ = length_ << 8 | input.front();
    input = input.subspan(1);
  }
  if (length_ > max_body_bytes_) {
    return Error{Reason::message_too_large, "a message of " + std::to_string(length_) + " bytes is over the limit of " +
                                                std::to_string(max_body_bytes_)};
  }

  const ByteView part = input.first(std::min(input.size(), length_ - body_.size()));
  const std::size_t needed = body_.size() + part.size();
  if (needed > body_.capacity()) body_.reserve(std::min(2 * needed, length_));
  body_.insert(body_.end(), part.begin(), part.end());
  input = input.subspan(part.size());
  if (body_.size() < length_) return {std::nullopt};

  prefix_bytes_ = length_ = 0;
  return {std::exchange(body_, {})};
}

}  // namespace csidh::net
