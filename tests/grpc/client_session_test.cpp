// The gRPC client's reading of replies.
#include "lib/grpc/client_session.h"

#include "tests/grpc/frames.h"
#include "tests/support/catch.h"

using namespace csidh;
using namespace std::chrono_literals;

namespace {

using test::http2_frame;
using test::literal_header;

std::string headers(const std::string& fields) {
  return http2_frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 1, fields);
}

std::string trailers(const std::string& fields) {
  return http2_frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS | NGHTTP2_FLAG_END_STREAM, 1, fields);
}

std::string data(const std::string& bytes) { return http2_frame(NGHTTP2_DATA, 0, 1, bytes); }

const std::string kAccepted = headers(literal_header(":status", "200"));
const std::string kMessage = std::string{0, 0, 0, 0, 2} + "hi";
const std::string kSuccess = trailers(literal_header("grpc-status", "0"));

/// The outcome of one call, whose reply comes a byte at a time.
Result<SecretBytes> outcome_of(const std::string& reply) {
  grpc::ClientSession session("localhost", false);
  net::ByteQueue sent;
  REQUIRE(session.start("/a.B/C", bytes_of("request"), 1s));
  REQUIRE(session.send(sent));
  const std::string input = http2_frame(NGHTTP2_SETTINGS, 0, 0, "") + reply;
  for (const std::uint8_t byte : bytes_of(input)) REQUIRE(session.receive({&byte, 1}));
  auto outcomes = session.take_outcomes();
  REQUIRE(outcomes.size() == 1);
  return std::move(outcomes.front().message);
}

}  // namespace

TEST_CASE("a message may be split across frames") {
  CHECK(text_of(*outcome_of(kAccepted + data(kMessage.substr(0, 3)) + data(kMessage.substr(3)) + kSuccess)) == "hi");
}

TEST_CASE("an error keeps its code, reason and message") {
  const Error error = outcome_of(trailers(literal_header(":status", "200") + literal_header("grpc-status", "3") +
                                          literal_header("grpc-message", "SINGULAR: 100%25")))
                          .error();
  CHECK(error.code == Code::invalid_argument);
  CHECK(error.reason == Reason::singular);
  CHECK(error.message == "100%");
}

TEST_CASE("a reply that is not one whole message with a status is an error") {
  CHECK(outcome_of(kAccepted + kSuccess).error().reason == Reason::bad_reply);
  CHECK(outcome_of(kAccepted + data(kMessage.substr(0, 6)) + kSuccess).error().reason == Reason::bad_reply);
  CHECK(outcome_of(kAccepted + data(kMessage + kMessage) + kSuccess).error().reason == Reason::bad_reply);
  CHECK(outcome_of(kAccepted + data(kMessage) + trailers(literal_header("other", "0"))).error().reason ==
        Reason::bad_reply);
  CHECK(outcome_of(kAccepted + data(kMessage) + trailers(literal_header("grpc-status", ""))).error().code ==
        Code::unknown);
}

TEST_CASE("a proxy's error page, and a call that a departing server never took, are UNAVAILABLE") {
  const std::string page = http2_frame(NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, 1, "<html>");
  CHECK(outcome_of(headers(literal_header(":status", "503")) + page).error().code == Code::unavailable);
  CHECK(outcome_of(http2_frame(NGHTTP2_GOAWAY, 0, 0, std::string(8, '\0'))).error().code == Code::unavailable);
}
