#include "lib/grpc/message.h"

namespace csidh::grpc {
namespace {

constexpr std::uint8_t kPlain = 0;
constexpr std::uint8_t kCompressed = 1;

}  // namespace

void append_message(net::ByteQueue& out, ByteView body) {
  out.append({&kPlain, 1});
  net::append_frame(out, body);
}

Result<std::optional<SecretBytes>> MessageReader::read(ByteView& input) {
  if (!in_message_) {
    if (input.empty()) return {std::nullopt};
    if (input.front() == kCompressed) {
      return Error{Reason::compressed, "compressed messages are not supported; keys do not compress"};
    }
    if (input.front() != kPlain) return Error{Reason::malformed_frame, "the bytes are not a gRPC message"};
    input = input.subspan(1);
    in_message_ = true;
  }
  auto message = frames_.read(input);
  if (message && *message) in_message_ = false;
  return message;
}

}  // namespace csidh::grpc
