// Reading, writing and classifying addresses.
#include "lib/net/address.h"

#include "tests/support/catch.h"

namespace csidh::net {
namespace {

TEST_CASE("An address is written as it was read") {
  const std::string text =
      GENERATE("unix:/run/a b.sock", "unix:relative:80", "127.0.0.1:0", "[::1]:65535", "a.example:1");
  const Result<Address> address = parse_address(text);
  REQUIRE(address);
  CHECK(address->text() == text);
  CHECK(address->is_unix() == text.starts_with("unix:"));
}

TEST_CASE("A bad address is refused with advice") {
  const auto [text, advice] = GENERATE(table<std::string, std::string>({
      {"", "neither"},
      {"50051", "neither"},
      {"[::1]", "neither"},
      {"unix:", "no path"},
      {std::string("unix:a\0b", 8), "NUL"},
      {"/run/csidhd.sock", "write unix:PATH"},
      {"http://localhost:1", "URL"},
      {"::1:80", "brackets"},
      {"[unix]:0", "only for an IPv6 host"},
      {":80", "no host"},
      {"a b:80", "malformed host"},
      {"a:", "port"},
      {"a:65536", "port"},
      {"a:-1", "port"},
      {"a:80x", "port"},
  }));
  const Result<Address> address = parse_address(text);
  REQUIRE(!address);
  CHECK(address.error().reason == Reason::bad_address);
  CHECK(address.error().message.find(advice) != std::string::npos);
}

TEST_CASE("A socket's path may have 107 bytes") {
  const Address longest = *parse_address("unix:" + std::string(107, 'a'));
  CHECK(resolve(longest)->at(0).address() == longest);
  CHECK(!parse_address("unix:" + std::string(108, 'a')));
}

TEST_CASE("Only loopback is loopback") {
  const auto is_loopback = [](std::string_view text) { return resolve(*parse_address(text))->at(0).is_loopback(); };
  for (const char* text : {"127.0.0.1:1", "127.255.0.9:1", "[::1]:1", "[::ffff:127.0.0.1]:1"}) CHECK(is_loopback(text));
  for (const char* text : {"0.0.0.0:1", "128.0.0.1:1", "1.0.0.127:1", "[::]:1", "[::2]:1", "[::ffff:192.0.2.127]:1"}) {
    CHECK(!is_loopback(text));
  }
}

}  // namespace
}  // namespace csidh::net
