#include "tools/load/flight.h"

namespace csidh::load {
namespace {

enum RecordType : std::uint8_t { change_cipher_spec = 20, alert = 21, handshake = 22, encrypted = 23 };

constexpr std::size_t kHeaderBytes = 5;

/// An alert's two bytes, its true type and the tag. No handshake message is so short.
constexpr std::size_t kEncryptedAlertBytes = 2 + 1 + 16;

/// Explains those that a server sends about a key share (RFC 8446, section 6).
Error alerted(std::uint8_t number) {
  std::string message = "the server sent TLS alert " + std::to_string(number);
  if (number == 40) message += ": it may not offer this group";
  if (number == 47) message += ": it refused the key share, or could not encapsulate";
  if (number == 70) message += ": it does not speak TLS 1.3";
  return {Reason::tls_alert, message};
}

}  // namespace

Result<Flight> read_flight(ByteView received, std::size_t most_encrypted) {
  if (received.size() > kMaxFlightBytes) return bad_reply("the server's flight is too long");
  Flight flight;
  while (received.size() >= kHeaderBytes && flight.encrypted_records < most_encrypted) {
    const std::uint8_t type = received[0];
    if (type < change_cipher_spec || type > encrypted || received[1] != 3)
      return bad_reply("the server does not speak TLS");
    const std::size_t size = received[3] << 8 | received[4];
    if (received.size() < kHeaderBytes + size) break;
    if (type == alert) return alerted(size == 2 ? received[kHeaderBytes + 1] : 0);
    if (type == encrypted && size == kEncryptedAlertBytes)
      return Error{Reason::tls_alert, "the server sent an encrypted alert"};
    if (type == handshake) flight.hello_bytes += size;
    if (type == encrypted) ++flight.encrypted_records;
    flight.bytes += kHeaderBytes + size;
    received = received.subspan(kHeaderBytes + size);
  }
  return flight;
}

Result<bool> is_complete(ByteView received, const Flight& model) {
  const auto flight = read_flight(received, model.encrypted_records);
  if (!flight) return flight.error();
  if (flight->encrypted_records < model.encrypted_records) return false;
  if (flight->hello_bytes != model.hello_bytes) return bad_reply("the ServerHello is not for the same group");
  return true;
}

}  // namespace csidh::load
