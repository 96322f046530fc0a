// Builds the request and reads the reply of each call, whichever protocol carries them. No I/O.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "lib/base/bytes.h"
#include "lib/base/result.h"
#include "lib/base/secret.h"
#include "proto/call.h"

namespace csidh::client {

struct Request {
  Call call;
  SecretBytes message;  ///< Serialised.
};

/// A request that knows how to read its reply.
template <class Reply>
struct RequestFor : Request {
  Result<Reply> (*parse)(ByteView message);
};

/// The key that the daemon holds under `name`, or `private_key` if the name is empty.
struct Key {
  ByteView private_key;
  std::string name;
};

struct Derivation {
  std::string suite;
  Key key;
  ByteView peer_public_key;
};

struct KeyPair {
  SecretBytes private_key;
  Bytes public_key;
};

struct PublicKey {
  Bytes public_key;
  std::string suite;
};

struct Verdict {
  bool valid;
  std::string reason, message;  ///< Why not.

  /// The refusal as an error, made fit to print.
  [[nodiscard]] Status status() const;
};

struct Encapsulated {
  Bytes ciphertext;
  SecretBytes shared_secret;
};

/// GetStatusResponse.
struct DaemonStatus {
  std::string backend, io, version;
  std::vector<std::string> suites;
  std::uint32_t workers, queue_depth, queue_limit, pooled_keys;
  std::uint64_t batched_actions, single_actions, batches, pool_hits, pool_misses, encapsulations;
  double uptime_seconds, busy_seconds;
  bool draining;
};

using BatchResults = std::vector<Result<SecretBytes>>;

// The empty suite is the default one.
RequestFor<KeyPair> generate_key_pair(const std::string& suite);
RequestFor<PublicKey> get_public_key(const std::string& suite, const Key& key);
RequestFor<SecretBytes> derive(const std::string& suite, const Key& key, ByteView peer_public_key);
RequestFor<BatchResults> derive_batch(std::span<const Derivation> derivations);
RequestFor<Verdict> validate(const std::string& suite, ByteView public_key);
RequestFor<Encapsulated> encapsulate(const std::string& suite, ByteView public_key);
RequestFor<SecretBytes> decapsulate(const std::string& suite, const Key& key, ByteView public_key, ByteView ciphertext);
RequestFor<DaemonStatus> get_status();

// Each fails with Code::internal and BAD_REPLY if the message is garbled or lacks a key. The caller knows the field,
// so it checks the lengths. Text from the daemon is given as it came, except in an Error.
Result<KeyPair> parse_key_pair(ByteView message);
Result<PublicKey> parse_public_key(ByteView message);
Result<SecretBytes> parse_shared_curve(ByteView message);
Result<BatchResults> parse_batch_results(ByteView message);
Result<Verdict> parse_verdict(ByteView message);
Result<Encapsulated> parse_encapsulated(ByteView message);
Result<SecretBytes> parse_shared_secret(ByteView message);
Result<DaemonStatus> parse_status(ByteView message);

/// An error as the daemon sent it, made fit to print: never Code::ok, cut short, and without control characters.
Error daemon_error(long code, std::string_view reason, std::string_view message);

/// A way to the daemon for callers that simply wait.
class Channel {
 public:
  virtual ~Channel() = default;

  /// The serialised reply, or the daemon's refusal. Code::deadline_exceeded after `timeout`, and Code::unavailable
  /// if the daemon cannot be reached.
  virtual Result<SecretBytes> exchange(const Request& request, std::chrono::milliseconds timeout) = 0;

  template <class Reply>
  Result<Reply> call(const RequestFor<Reply>& request, std::chrono::milliseconds timeout) {
    const auto message = exchange(request, timeout);
    if (!message) return message.error();
    return request.parse(*message);
  }
};

}  // namespace csidh::client
