// Frames of the native protocol: a length as 4 big-endian bytes, then that many bytes. No I/O.
#pragma once

#include <optional>

#include "lib/base/bytes.h"
#include "lib/base/result.h"
#include "lib/base/secret.h"
#include "lib/net/byte_queue.h"

namespace csidh::net {

inline constexpr std::size_t kFramePrefixBytes = 4;

/// The longest request or reply, in either protocol. A full DeriveBatch of the largest keys fits.
inline constexpr std::size_t kMaxMessageBytes = 1 << 20;

/// Needs a body of less than 4 GiB.
void append_frame(ByteQueue& out, ByteView body);

/// Puts frames together from bytes that may be split anywhere. Its memory grows with the bytes that arrive, never with
/// the length that a frame claims.
class FrameReader {
 public:
  explicit FrameReader(std::size_t max_body_bytes = kMaxMessageBytes) : max_body_bytes_(max_body_bytes) {}

  /// Takes bytes off the front of `input` until it has a whole body, or `input` is empty. A longer frame than the limit
  /// gives Code::resource_exhausted and MESSAGE_TOO_LARGE, then and ever after.
  Result<std::optional<SecretBytes>> read(ByteView& input);

  [[nodiscard]] std::size_t memory() const { return body_.capacity(); }

 private:
  std::size_t max_body_bytes_;
  std::size_t prefix_bytes_ = 0;
  std::size_t length_ = 0;
  SecretBytes body_;
};

}  // namespace csidh::net
