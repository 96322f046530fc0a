#include "proto/message.h"

#include <malloc.h>

#include <cstdlib>

namespace csidh::proto {
namespace {

void* allocate(void* out_of_memory, std::size_t size) {
  void* memory = std::malloc(size);
  if (memory == nullptr) *static_cast<bool*>(out_of_memory) = true;
  return memory;
}

void wipe_and_free(void* /*context*/, void* memory) {
  wipe(memory, malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

void FreeMessage::operator()(void* message) const {
  ProtobufCAllocator allocator{.free = wipe_and_free};
  protobuf_c_message_free_unpacked(static_cast<ProtobufCMessage*>(message), &allocator);
}

Result<Unpacked<ProtobufCMessage>> unpack_any(const ProtobufCMessageDescriptor& descriptor, ByteView bytes) {
  bool out_of_memory = false;
  ProtobufCAllocator allocator{allocate, wipe_and_free, &out_of_memory};
  Unpacked<ProtobufCMessage> message(protobuf_c_message_unpack(&descriptor, &allocator, bytes.size(), bytes.data()));
  if (message) return message;
  if (out_of_memory) throw std::bad_alloc();
  return Error{Reason::malformed_message, std::string("the bytes are not a ") + descriptor.name};
}

SecretBytes pack(const ProtobufCMessage& message) {
  SecretBytes bytes(protobuf_c_message_get_packed_size(&message));
  if (!bytes.empty()) protobuf_c_message_pack(&message, bytes.data());
  return bytes;
}

}  // namespace csidh::proto
