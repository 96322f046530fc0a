// HTTP/2 frames, written without the code under test.
#pragma once

#include <nghttp2/nghttp2.h>

#include <string>

namespace csidh::test {

/// Needs a payload of under 256 bytes.
inline std::string http2_frame(char type, char flags, char stream, const std::string& payload) {
  return std::string{0, 0, static_cast<char>(payload.size()), type, flags, 0, 0, 0, stream} + payload;
}

/// In HPACK. Needs a name and a value of under 127 bytes.
inline std::string literal_header(const std::string& name, const std::string& value) {
  return std::string{0, static_cast<char>(name.size())} + name + static_cast<char>(value.size()) + value;
}

}  // namespace csidh::test
