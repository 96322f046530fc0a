#include "sdk/core/envelope.h"

#include <algorithm>

#include "csidh/v1/native.pb-c.h"
#include "proto/message.h"

namespace csidh::sdk {

SecretBytes seal(RequestId id, const Request& request, std::chrono::milliseconds timeout) {
  Csidh__V1__NativeRequest envelope = CSIDH__V1__NATIVE_REQUEST__INIT;
  envelope.id = id;
  envelope.timeout_ms = std::clamp<std::int64_t>(timeout.count(), 0, UINT32_MAX);
  envelope.call = static_cast<Csidh__V1__Call>(request.call);
  envelope.message = proto::borrow(request.message);
  return proto::pack(envelope.base);
}

Result<Reply> unseal(ByteView body) {
  const auto unpacked = proto::unpack<Csidh__V1__NativeResponse>(csidh__v1__native_response__descriptor, body);
  if (!unpacked) return bad_reply(unpacked.error().message);
  const auto& envelope = **unpacked;
  if (envelope.error != nullptr) {
    Error error = daemon_error(envelope.error->code, envelope.error->reason, envelope.error->message);
    if (envelope.id == 0) return error;
    return Reply{envelope.id, std::move(error)};
  }
  if (envelope.id == 0) return bad_reply("the reply names no request");
  const ByteView message = proto::view(envelope.message);
  return Reply{envelope.id, SecretBytes(message.begin(), message.end())};
}

}  // namespace csidh::sdk
