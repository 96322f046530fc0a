// The log's quoting and rate limit.
#include "daemon/log.h"

#include <algorithm>

#include "tests/support/catch.h"

namespace csidh::daemon {
namespace {

TEST_CASE("A value can forge no field and no line") {
  CHECK(format_fields({{"a", "unix:/s"}, {"b", ""}, {"c", "x y=z"}}) == R"( a=unix:/s b="" c="x y=z")");
  for (int byte = 0; byte < 256; ++byte) {
    const std::string line = format_fields({{"a", std::string(1, static_cast<char>(byte))}});
    CHECK(std::ranges::all_of(line, [](char c) { return c >= ' ' && c <= '~'; }));
  }
  CHECK(format_fields({{"a", "\""}}) != R"( a=""")");
}

TEST_CASE("A value is cut after 512 bytes") {
  const std::string longest(512, 'x');
  CHECK(format_fields({{"a", longest}}) == " a=" + longest);
  CHECK(format_fields({{"a", longest + "y"}}) == " a=\"" + longest + "\"...");
}

TEST_CASE("A burst of lines passes, then one a second, which counts the lost ones") {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::time_point() + 1h;
  RateLimit limit;
  for (int i = 0; i < 10; ++i) CHECK(limit.admit(start) == 0);
  CHECK(!limit.admit(start));
  CHECK(!limit.admit(start + 999ms));
  CHECK(limit.admit(start + 1s) == 2);
  CHECK(!limit.admit(start + 1s));
}

}  // namespace
}  // namespace csidh::daemon
