#include "proto/untrusted.h"

#include <algorithm>
#include <optional>

namespace csidh::proto {
namespace {

using Rest = std::span<std::uint8_t>;

constexpr std::uint8_t kSubstitute = 0x1a;

std::optional<std::uint64_t> take_varint(Rest& rest) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const std::uint8_t byte = rest.front();
    rest = rest.subspan(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

/// Moves to a value's contents, and gives their length.
std::optional<std::uint64_t> take_length(std::uint64_t wire_type, Rest& rest) {
  switch (wire_type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
      return take_varint(rest) ? std::optional<std::uint64_t>(0) : std::nullopt;
    case PROTOBUF_C_WIRE_TYPE_64BIT:
      return 8;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
      return take_varint(rest);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
      return 4;
    default:
      return std::nullopt;
  }
}

/// Counts the fields. The schema bounds the recursion.
std::size_t visit_fields(const ProtobufCMessageDescriptor& descriptor, Rest rest) {
  std::size_t fields = 0;
  while (fields <= kMaxFields) {
    const auto tag = take_varint(rest);
    const auto length = tag ? take_length(*tag & 7, rest) : std::nullopt;
    if (!length || *length > rest.size()) break;
    const Rest contents = rest.first(*length);
    rest = rest.subspan(*length);
    ++fields;

    const auto* field = protobuf_c_message_descriptor_get_field(&descriptor, static_cast<unsigned>(*tag >> 3));
    if (field == nullptr) continue;
    if (field->type == PROTOBUF_C_TYPE_STRING) std::ranges::replace(contents, std::uint8_t{0}, kSubstitute);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
      fields += visit_fields(*static_cast<const ProtobufCMessageDescriptor*>(field->descriptor), contents);
    }
  }
  return fields;
}

}  // namespace

bool sanitise(const ProtobufCMessageDescriptor& descriptor, std::span<std::uint8_t> message) {
  return visit_fields(descriptor, message) <= kMaxFields;
}

Error too_many_fields() {
  return {Reason::malformed_message, "the message has more than " + std::to_string(kMaxFields) + " fields"};
}

}  // namespace csidh::proto
