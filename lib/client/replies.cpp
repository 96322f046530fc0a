// Reads the reply of each call.
#include <algorithm>

#include "csidh/v1/key_exchange.pb-c.h"
#include "lib/client/calls.h"
#include "proto/message.h"

namespace csidh::client {
namespace {

constexpr std::size_t kLongestReason = 64;
constexpr std::size_t kLongestMessage = 1024;

template <class Container>
Container copy(const ProtobufCBinaryData& field) {
  return Container(field.data, field.data + field.len);
}

std::string printable(std::string_view text, std::size_t limit) {
  std::string result(text.substr(0, limit));
  std::ranges::replace_if(result, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return result;
}

template <class Message>
Result<proto::Unpacked<Message>> unpack(const ProtobufCMessageDescriptor& descriptor, ByteView bytes) {
  auto message = proto::unpack<Message>(descriptor, bytes);
  if (!message) return bad_reply(message.error().message);
  return message;
}

Result<SecretBytes> secret_in(const ProtobufCBinaryData& field) {
  if (field.len == 0) return bad_reply("the reply holds no secret");
  return copy<SecretBytes>(field);
}

Result<SecretBytes> outcome_of(const Csidh__V1__DeriveResult& result) {
  if (result.result_case == CSIDH__V1__DERIVE_RESULT__RESULT_SHARED_CURVE) return secret_in(result.shared_curve);
  if (result.result_case == CSIDH__V1__DERIVE_RESULT__RESULT_ERROR) {
    return daemon_error(result.error->code, result.error->reason, result.error->message);
  }
  return bad_reply("a result is neither a curve nor an error");
}

}  // namespace

Error daemon_error(long code, std::string_view reason, std::string_view message) {
  return {code == 0 ? Code::unknown : code_from_number(code), printable(reason, kLongestReason),
          printable(message, kLongestMessage)};
}

Status Verdict::status() const {
  if (valid) return Ok{};
  return daemon_error(static_cast<long>(Code::invalid_argument), reason, message);
}

Result<KeyPair> parse_key_pair(ByteView message) {
  const auto reply =
      unpack<Csidh__V1__GenerateKeyPairResponse>(csidh__v1__generate_key_pair_response__descriptor, message);
  if (!reply) return reply.error();
  const auto& pair = **reply;
  if (pair.private_key.len == 0 || pair.public_key.len == 0) return bad_reply("the reply holds no key pair");
  return KeyPair{copy<SecretBytes>(pair.private_key), copy<Bytes>(pair.public_key)};
}

Result<PublicKey> parse_public_key(ByteView message) {
  const auto reply = unpack<Csidh__V1__GetPublicKeyResponse>(csidh__v1__get_public_key_response__descriptor, message);
  if (!reply) return reply.error();
  if ((*reply)->public_key.len == 0) return bad_reply("the reply holds no public key");
  return PublicKey{copy<Bytes>((*reply)->public_key), (*reply)->suite};
}

Result<SecretBytes> parse_shared_curve(ByteView message) {
  const auto reply = unpack<Csidh__V1__DeriveResponse>(csidh__v1__derive_response__descriptor, message);
  if (!reply) return reply.error();
  return secret_in((*reply)->shared_curve);
}

Result<BatchResults> parse_batch_results(ByteView message) {
  const auto reply = unpack<Csidh__V1__DeriveBatchResponse>(csidh__v1__derive_batch_response__descriptor, message);
  if (!reply) return reply.error();
  BatchResults results;
  for (const auto* result : std::span((*reply)->results, (*reply)->n_results)) results.push_back(outcome_of(*result));
  return results;
}

Result<Verdict> parse_verdict(ByteView message) {
  const auto reply = unpack<Csidh__V1__ValidateResponse>(csidh__v1__validate_response__descriptor, message);
  if (!reply) return reply.error();
  return Verdict{(*reply)->valid != 0, (*reply)->reason, (*reply)->message};
}

Result<Encapsulated> parse_encapsulated(ByteView message) {
  const auto reply = unpack<Csidh__V1__EncapsulateResponse>(csidh__v1__encapsulate_response__descriptor, message);
  if (!reply) return reply.error();
  if ((*reply)->ciphertext.len == 0) return bad_reply("the reply holds no ciphertext");
  auto secret = secret_in((*reply)->shared_secret);
  if (!secret) return secret.error();
  return Encapsulated{copy<Bytes>((*reply)->ciphertext), std::move(*secret)};
}

Result<SecretBytes> parse_shared_secret(ByteView message) {
  const auto reply = unpack<Csidh__V1__DecapsulateResponse>(csidh__v1__decapsulate_response__descriptor, message);
  if (!reply) return reply.error();
  return secret_in((*reply)->shared_secret);
}

Result<DaemonStatus> parse_status(ByteView message) {
  const auto reply = unpack<Csidh__V1__GetStatusResponse>(csidh__v1__get_status_response__descriptor, message);
  if (!reply) return reply.error();
  const auto& status = **reply;
  return DaemonStatus{.backend = status.backend,
                      .io = status.io,
                      .version = status.version,
                      .suites = std::vector<std::string>(status.suites, status.suites + status.n_suites),
                      .workers = status.workers,
                      .queue_depth = status.queue_depth,
                      .queue_limit = status.queue_limit,
                      .pooled_keys = status.pooled_keys,
                      .batched_actions = status.batched_actions,
                      .single_actions = status.single_actions,
                      .batches = status.batches,
                      .pool_hits = status.pool_hits,
                      .pool_misses = status.pool_misses,
                      .encapsulations = status.encapsulations,
                      .uptime_seconds = status.uptime_seconds,
                      .busy_seconds = status.busy_seconds,
                      .draining = status.draining != 0};
}

}  // namespace csidh::client
