// Length-prefixed frames, and the queue of bytes under them.
#include "lib/net/frame.h"

#include <random>

#include "tests/support/catch.h"

namespace csidh::net {
namespace {

TEST_CASE("Frames come out as they went in, however the bytes are split") {
  std::mt19937 chance(GENERATE(range(0, 20)));
  std::vector<SecretBytes> sent(30), received;
  ByteQueue wire;
  for (SecretBytes& body : sent) {
    body.resize(chance() % 3 == 0 ? 0 : chance() % 600);
    for (std::uint8_t& byte : body) byte = chance();
    append_frame(wire, body);
  }
  FrameReader reader;
  while (!wire.empty()) {
    const std::size_t size = std::min<std::size_t>(wire.size(), chance() % (chance() % 2 == 0 ? 4 : 900));
    for (ByteView input = wire.view().first(size); !input.empty();) {
      if (const auto body = *reader.read(input)) received.push_back(*body);
    }
    wire.consume(size);
  }
  CHECK(received == sent);
  CHECK(wire.memory() + reader.memory() == 0);
}

TEST_CASE("A frame's claimed length costs no memory, and may not pass the limit") {
  const Bytes at_limit{0, 0x10, 0, 0, 'x'}, over_limit{0, 0x10, 0, 1, 'x'};
  FrameReader reader;
  ByteView input = at_limit;
  CHECK(!*reader.read(input));
  CHECK(reader.memory() < 16);

  reader = FrameReader();
  input = over_limit;
  CHECK(reader.read(input).error().reason == Reason::message_too_large);
  CHECK(!reader.read(input));
}

TEST_CASE("A queue wipes the bytes that leave it") {
  ByteQueue queue;
  queue.append(bytes_of("secret and the rest"));
  const ByteView front = queue.view().first(6);
  queue.consume(6);
  CHECK(text_of(front) == std::string(6, '\0'));
  CHECK(text_of(queue.view()) == " and the rest");
}

}  // namespace
}  // namespace csidh::net
