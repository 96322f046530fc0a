// Looks over a serialised request for what protobuf-c would mishandle.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include <cstdint>
#include <span>

#include "proto/message.h"

namespace csidh::proto {

/// protobuf-c spends some 100 bytes on a field that takes two on the wire. The largest sound request has 4,096.
inline constexpr std::size_t kMaxFields = 8192;

/// False if there are more than kMaxFields, nested ones included. Also replaces each NUL in a string by ASCII's
/// substitute character, since protobuf-c would cut the string there, and "alice\0x" would name the key "alice".
/// It never reads the contents of a bytes field, and leaves a garbled message for protobuf-c to refuse.
bool sanitise(const ProtobufCMessageDescriptor& descriptor, std::span<std::uint8_t> message);

Error too_many_fields();

/// For a stranger's message. Otherwise as `unpack`.
template <class Message>
Result<Unpacked<Message>> unpack_untrusted(const ProtobufCMessageDescriptor& descriptor, SecretBytes bytes,
                                           Error (*if_too_many_fields)() = too_many_fields) {
  if (!sanitise(descriptor, bytes)) return if_too_many_fields();
  return unpack<Message>(descriptor, bytes);
}

}  // namespace csidh::proto
