// The values of gRPC's headers.
#include "lib/grpc/headers.h"

#include <algorithm>
#include <random>

#include "tests/support/catch.h"

namespace csidh::grpc {
namespace {

using namespace std::chrono_literals;

TEST_CASE("Timeouts are read in every unit, and never overflow") {
  CHECK(parse_timeout("0n") == 0ns);
  CHECK(parse_timeout("7u") == 7us);
  CHECK(parse_timeout("99999999m") == 99'999'999ms);
  CHECK(parse_timeout("007S") == 7s);
  CHECK(parse_timeout("7M") == 7min);
  CHECK(parse_timeout("7H") == 7h);
  for (const char* text : {"31536000S", "31536001S", "99999999H"}) CHECK(parse_timeout(text) == 365 * 24h);
  CHECK(parse_timeout("31535999S") == 365 * 24h - 1s);
  for (const char* text : {"", "S", "7", "7s", "-7S", "+7S", " 7S", "7.5S", "100000000n"}) CHECK(!parse_timeout(text));
}

TEST_CASE("A written timeout is never shorter, and barely longer") {
  std::mt19937_64 chance(1);
  for (int i = 0; i < 1000; ++i) {
    const std::chrono::nanoseconds timeout(chance() >> (10 + chance() % 54));
    const std::chrono::nanoseconds read = parse_timeout(format_timeout(timeout)).value();
    CHECK(read >= timeout);
    CHECK(read - timeout <= timeout / 99'999);
  }
}

TEST_CASE("Any text survives as a valid header value") {
  std::mt19937 chance(1);
  for (int i = 0; i < 300; ++i) {
    std::string text(1 + chance() % 12, ' ');
    for (char& c : text) c = chance() % 2 == 0 ? " %41"[chance() % 4] : static_cast<char>(chance());
    const std::string value = percent_encode(text);
    CHECK(std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; }));
    CHECK((value.front() != ' ' && value.back() != ' '));
    CHECK(percent_decode(value) == text);
  }
  CHECK(percent_decode("100% %zz %e2 %4") == "100% %zz \xe2 %4");
}

TEST_CASE("An error keeps its reason through a status") {
  const Error error = error_from_status(Code::not_found, status_message({Reason::unknown_key, "no: 5%"}));
  CHECK((error.reason == Reason::unknown_key && error.message == "no: 5%"));
  for (const char* text : {"", "EOF", "upstream: gone", ": x"})
    CHECK(error_from_status(Code::unknown, text).message == text);
}

TEST_CASE("Only protocol buffers over gRPC are our content type") {
  for (const char* type : {"application/grpc", "application/grpc+proto", "application/grpc;a=b"})
    CHECK(is_content_type(type));
  for (const char* type : {"", "application/grpc-web", "application/grpc+json"}) CHECK(!is_content_type(type));
}

}  // namespace
}  // namespace csidh::grpc
