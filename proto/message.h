// Packs and unpacks protobuf-c messages, in memory that is wiped.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include <memory>

#include "lib/base/bytes.h"
#include "lib/base/result.h"
#include "lib/base/secret.h"

namespace csidh::proto {

struct FreeMessage {
  void operator()(void* message) const;
};

template <class Message>
using Unpacked = std::unique_ptr<Message, FreeMessage>;

Result<Unpacked<ProtobufCMessage>> unpack_any(const ProtobufCMessageDescriptor& descriptor, ByteView bytes);

/// Refuses with MALFORMED_MESSAGE. `descriptor` must be that of `Message`. Throws std::bad_alloc.
template <class Message>
Result<Unpacked<Message>> unpack(const ProtobufCMessageDescriptor& descriptor, ByteView bytes) {
  auto message = unpack_any(descriptor, bytes);
  if (!message) return message.error();
  return Unpacked<Message>(reinterpret_cast<Message*>(message->release()));
}

/// Takes a message's `base`.
SecretBytes pack(const ProtobufCMessage& message);

inline ByteView view(const ProtobufCBinaryData& field) { return {field.data, field.len}; }

/// A field of a message that is about to be packed. It points into `bytes`, and never changes them.
inline ProtobufCBinaryData borrow(ByteView bytes) { return {bytes.size(), const_cast<std::uint8_t*>(bytes.data())}; }
inline char* borrow(const std::string& text) { return const_cast<char*>(text.c_str()); }
inline char* borrow(Reason reason) { return const_cast<char*>(name_of(reason).data()); }
char* borrow(std::string&& text) = delete;

}  // namespace csidh::proto
