// Asks a daemon, on a new connection for each request. So threads and forked children share nothing.
#include "lib/client/waiting_channel.h"
#include "lib/csidh/exchanger.h"

namespace csidh::library {
namespace {

SecretBytes encode(const OwnKey& key) { return key.own ? key.own->encode() : SecretBytes(); }

class ThroughDaemon final : public Exchanger {
 public:
  ThroughDaemon(const Suite& suite, net::Address address, std::chrono::milliseconds timeout)
      : suite_(suite.name), address_(std::move(address)), timeout_(timeout) {}

  [[nodiscard]] bool holds_keys() const override { return true; }

  Result<KeyPair> generate() const override {
    auto pair = call(client::generate_key_pair(suite_));
    if (!pair) return pair.error();
    return KeyPair{std::move(pair->private_key), std::move(pair->public_key)};
  }

  Result<Bytes> public_key(const OwnKey& key) const override {
    auto reply = call(client::get_public_key(suite_, {encode(key), key.name}));
    if (!reply) return reply.error();
    return std::move(reply->public_key);
  }

  Status validate(ByteView public_key) const override {
    const auto verdict = call(client::validate(suite_, public_key));
    return verdict ? verdict->status() : verdict.error();
  }

  Result<Encapsulation> encapsulate(ByteView public_key) const override {
    auto reply = call(client::encapsulate(suite_, public_key));
    if (!reply) return reply.error();
    return Encapsulation{std::move(reply->ciphertext), std::move(reply->shared_secret)};
  }

  Result<SecretBytes> decapsulate(const OwnKey& key, ByteView public_key, ByteView ciphertext) const override {
    return call(client::decapsulate(suite_, {encode(key), key.name}, public_key, ciphertext));
  }

  Result<client::BatchResults> derive(std::span<const Derivation> derivations) const override {
    std::vector<SecretBytes> encoded;
    std::vector<client::Derivation> requests;
    for (const auto& [key, peer] : derivations) {
      requests.push_back({suite_, {encoded.emplace_back(encode(key)), key.name}, peer});
    }
    auto results = call(client::derive_batch(requests));
    if (results && results->size() != requests.size()) return bad_reply("the number of results is wrong");
    return results;
  }

 private:
  template <class Reply>
  Result<Reply> call(const client::RequestFor<Reply>& request) const {
    return client::WaitingChannel(address_).call(request, timeout_);
  }

  std::string suite_;
  net::Address address_;
  std::chrono::milliseconds timeout_;
};

}  // namespace

Result<std::unique_ptr<Exchanger>> through_daemon(const Suite& suite, std::string_view address,
                                                  std::chrono::milliseconds timeout) {
  const auto parsed = net::parse_address(address);
  if (!parsed) return parsed.error();
  if (!parsed->is_unix()) {
    return Error{Code::invalid_argument, "", in_quotes(address) + " is not unix:PATH; on TCP, use a gRPC library"};
  }
  return std::unique_ptr<Exchanger>(std::make_unique<ThroughDaemon>(suite, *parsed, timeout));
}

}  // namespace csidh::library
