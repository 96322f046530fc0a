// The metrics listener's pages and bounds, on loopback.
#include <array>

#include "daemon/monitor/metrics_listener.h"
#include "lib/net/address.h"
#include "tests/support/catch.h"

namespace csidh::test {
namespace {

using Catch::Matchers::EndsWith;
using Catch::Matchers::StartsWith;
using monitor::MetricsListener;

const monitor::PageSources page_sources{[] { return "figures\n"; }, [] { return false; }};

net::Descriptor visit(const MetricsListener& listener, std::string_view request) {
  const net::SocketAddress address = net::resolve({.host = "127.0.0.1", .port = listener.port()})->front();
  net::Descriptor connection(socket(AF_INET, SOCK_STREAM, 0));
  REQUIRE(connect(connection.get(), address.get(), address.size) == 0);
  REQUIRE(send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request));
  return connection;
}

std::string read_to_end(const net::Descriptor& connection) {
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0; (count = recv(connection.get(), buffer.data(), buffer.size(), 0)) > 0;) {
    text.append(buffer.data(), count);
  }
  return text;
}

}  // namespace

TEST_CASE("the listener serves its pages, and nothing else") {
  const auto response = [](std::string_view line) { return monitor::http_response(line, page_sources); };
  CHECK_THAT(response("GET /metrics?x=1 HTTP/1.1"), StartsWith("HTTP/1.1 200") && EndsWith("\r\n\r\nfigures\n"));
  CHECK_THAT(response("HEAD /metrics HTTP/1.0"), StartsWith("HTTP/1.1 200") && EndsWith("\r\n\r\n"));
  CHECK_THAT(response("GET /healthz HTTP/1.1"), StartsWith("HTTP/1.1 200"));
  CHECK_THAT(response("GET /readyz HTTP/1.1"), StartsWith("HTTP/1.1 503"));
  CHECK_THAT(response("GET / HTTP/1.1"), EndsWith("</html>\n"));
  CHECK_THAT(response("GET /index.php HTTP/1.1"), StartsWith("HTTP/1.1 404"));
  CHECK_THAT(response("POST /metrics HTTP/1.1"), StartsWith("HTTP/1.1 405"));
  CHECK_THAT(response("rubbish"), StartsWith("HTTP/1.1 400"));
  CHECK_THAT(response(""), StartsWith("HTTP/1.1 400"));
}

TEST_CASE("silent and long-winded visitors keep nobody else from the metrics") {
  const auto listener = *MetricsListener::start("127.0.0.1", 0, page_sources);
  std::vector<net::Descriptor> silent;
  for (std::size_t i = 0; i < 32; ++i) silent.push_back(visit(*listener, "GET /met"));
  const std::string headers = "\r\nRange: bytes=0-0\r\nCookie: " + std::string(20'000, 'x') + "\r\n\r\n";
  CHECK_THAT(read_to_end(visit(*listener, "GET /metrics HTTP/1.1" + headers)), EndsWith("figures\n"));
  CHECK(read_to_end(silent[0]).empty());

  const std::string_view rest = "rics HTTP/1.1\r\n\r\n";
  REQUIRE(send(silent[1].get(), rest.data(), rest.size(), MSG_NOSIGNAL) == std::ssize(rest));
  CHECK_THAT(read_to_end(silent[1]), EndsWith("figures\n"));

  const auto line_of = [](std::size_t size) { return "GET /" + std::string(size - 14, 'x') + " HTTP/1.1\r\n\r\n"; };
  CHECK_THAT(read_to_end(visit(*listener, line_of(2048))), StartsWith("HTTP/1.1 404"));
  CHECK(read_to_end(visit(*listener, line_of(2049))).empty());
}

TEST_CASE("a metrics port that is taken is an error that names it") {
  const auto first = *MetricsListener::start("127.0.0.1", 0, page_sources);
  CHECK_THAT(MetricsListener::start("127.0.0.1", first->port(), page_sources).error().message,
             StartsWith("cannot serve metrics on 127.0.0.1:" + std::to_string(first->port())));
}

}  // namespace csidh::test
