#include "tools/csidhctl/commands.h"

#include <unistd.h>

#include "daemon/keyfile/file.h"
#include "tools/csidhctl/encoding_hint.h"

namespace csidh::ctl {
namespace {

constexpr mode_t kSecretMode = 0600;
constexpr mode_t kPublicMode = 0644;

Error about(const std::string& path, Error error) {
  error.message = (path == "-" ? "standard input" : in_quotes(path, 256)) + ": " + error.message;
  return error;
}

}  // namespace

Status print(ByteView content) {
  const Status written = keyfile::write_all(STDOUT_FILENO, content);
  return written ? written : Error{written.error().code, "standard output: " + written.error().message};
}

Status KeyCommands::keygen() {
  Operation pair{Operation::Kind::generate_key_pair, arguments_.suite ? arguments_.suite : &suites().front()};
  if (exchanger_->holds_keys()) {
    exchanger_->begin({&pair, 1})->finish();
  } else {
    SystemRandom random;
    Computation(engine_, {&pair, 1}).prepare(random);  // With no peer, that is one step. The public key is not wanted.
  }
  return pair.error ? *pair.error : output(keyfile::format_private_key(*pair.key, arguments_.format), kSecretMode);
}

Status KeyCommands::pubkey() {
  auto own = with_own_key(Operation::Kind::get_public_key);
  const auto done = own ? exchanger_->perform(*std::move(own)) : own.error();
  if (!done) return done.error();
  return output(keyfile::format_public_key(*done->suite->field, done->public_key, arguments_.format), kPublicMode);
}

Status KeyCommands::derive() {
  auto own = with_own_key(Operation::Kind::derive);
  if (!own) return own.error();
  const auto peer = peer_key(own->suite);
  if (!peer) return peer.error();
  own->peer = peer->bytes;
  const auto done = exchanger_->perform(*std::move(own));
  if (!done) return explain(done.error(), *peer);
  return output(arguments_.format == keyfile::Format::raw ? done->secret : keyfile::hex_line(done->secret),
                kSecretMode);
}

Status KeyCommands::validate() {
  const auto key = peer_key(arguments_.suite);
  if (!key) return key.error();
  // Any suite of the key's field will do, but a daemon may not serve them all.
  Status valid = Ok{};
  for (const Suite& suite : suites()) {
    if (arguments_.suite ? arguments_.suite != &suite : suite.field != key->field) continue;
    valid = exchanger_->perform({.kind = Operation::Kind::validate, .suite = &suite, .peer = key->bytes}).status();
    if (valid || valid.error().reason != Reason::unknown_suite) break;
  }
  return valid ? output(bytes_of("valid\n"), kPublicMode) : explain(valid.error(), *key);
}

Result<Operation> KeyCommands::with_own_key(Operation::Kind kind) const {
  if (!arguments_.key_name.empty())
    return Operation{.kind = kind, .suite = arguments_.suite, .key_name = arguments_.key_name};
  const auto content = keyfile::read_file(arguments_.private_file);
  auto key = content ? keyfile::parse_private_key(*content, arguments_.suite) : content.error();
  if (!key) return about(arguments_.private_file, key.error());
  return Operation{kind, &key->suite(), *std::move(key)};
}

Result<keyfile::PublicKey> KeyCommands::peer_key(const Suite* suite) const {
  const auto content = keyfile::read_file(arguments_.public_file);
  auto key = content ? keyfile::parse_public_key(*content, suite ? suite->field : nullptr) : content.error();
  if (!key) return about(arguments_.public_file, key.error());
  return key;
}

Error KeyCommands::explain(Error error, const keyfile::PublicKey& peer) const {
  if (!refuses_public_key(error)) return error;
  if (error.reason == Reason::not_reduced || error.reason == Reason::not_supersingular) {
    SystemRandom random;
    if (const auto hint = encoding_hint(engine_, *peer.field, peer.bytes, random)) error.message += "\n" + *hint;
  }
  return about(arguments_.public_file, std::move(error));
}

Status KeyCommands::output(ByteView content, mode_t mode) const {
  if (arguments_.out == "-") return print(content);
  const Status written = keyfile::write_new_file(arguments_.out, content, mode);
  return written ? written : about(arguments_.out, written.error());
}

}  // namespace csidh::ctl
