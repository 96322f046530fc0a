// Telling that a server's flight is complete from the headers of its records.
#include "tools/load/flight.h"

#include "tests/support/catch.h"

using namespace csidh;
using namespace csidh::load;

namespace {

/// Each is a type and a length. Every byte of every body is 47.
Bytes records(std::initializer_list<std::pair<std::uint8_t, unsigned>> shapes) {
  Bytes bytes;
  for (const auto& [type, size] : shapes) {
    bytes.insert(bytes.end(), {type, 3, 3, static_cast<std::uint8_t>(size >> 8), static_cast<std::uint8_t>(size)});
    bytes.resize(bytes.size() + size, 47);
  }
  return bytes;
}

constexpr Flight kModel{.hello_bytes = 186, .encrypted_records = 4};

}  // namespace

TEST_CASE("a flight is complete with its last byte, and no sooner") {
  const Bytes flight = records({{22, 186}, {20, 1}, {23, 23}, {23, 700}, {23, 96}, {23, 69}});
  for (std::size_t size = 0; size <= flight.size(); ++size) {
    CHECK(*is_complete(ByteView(flight).first(size), kModel) == (size == flight.size()));
  }
}

TEST_CASE("what is not the same flight is refused") {
  CHECK(is_complete(records({{21, 2}}), kModel).error().message.find("alert 47") != std::string::npos);
  CHECK(is_complete(records({{22, 186}, {23, 23}, {23, 700}, {23, 96}, {23, 19}}), kModel).error().reason ==
        Reason::tls_alert);
  CHECK_FALSE(is_complete(records({{22, 122}, {23, 23}, {23, 700}, {23, 96}, {23, 69}}), kModel));
  CHECK_FALSE(is_complete(bytes_of("HTTP/1.1 400 Bad Request"), kModel));
}

TEST_CASE("a flight may have 128 KiB") {
  CHECK(read_flight(records({{23, 65'531}, {23, 65'531}}), 2)->bytes == 128 * 1024);
  CHECK_FALSE(read_flight(records({{23, 65'531}, {23, 65'532}}), 2));
}
