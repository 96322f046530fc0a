#include "tools/csidhctl/commands.h"

#include <unistd.h>

#include "lib/keyfile/file.h"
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
  return written ? written : Error{written.error().code, "", "standard output: " + written.error().message};
}

Status KeyCommands::keygen() {
  const auto key = calculator_->generate(arguments_.suite ? *arguments_.suite : suites().front());
  if (!key) return key.error();
  return output(keyfile::format_private_key(*key, arguments_.format), kSecretMode);
}

Status KeyCommands::pubkey() {
  const auto own = own_key();
  if (!own) return own.error();
  const auto key = calculator_->public_key(*own);
  if (!key) return key.error();
  return output(keyfile::format_public_key(*key->field, key->bytes, arguments_.format), kPublicMode);
}

Status KeyCommands::derive() {
  const auto own = own_key();
  if (!own) return own.error();
  const auto peer = peer_key(suite_of(*own));
  if (!peer) return peer.error();
  const auto curve = calculator_->derive(*own, *peer);
  if (!curve) return explain(curve.error(), *peer);
  return output(arguments_.format == keyfile::Format::raw ? *curve : keyfile::hex_line(*curve), kSecretMode);
}

Status KeyCommands::validate() {
  const auto key = peer_key(arguments_.suite);
  if (!key) return key.error();
  if (const Status valid = calculator_->validate(*key, arguments_.suite); !valid) return explain(valid.error(), *key);
  return output(bytes_of("valid\n"), kPublicMode);
}

Result<OwnKey> KeyCommands::own_key() const {
  if (!arguments_.key_name.empty()) return {HeldKey{arguments_.key_name, arguments_.suite}};
  const auto content = keyfile::read_file(arguments_.private_file);
  auto key = content ? keyfile::parse_private_key(*content, arguments_.suite) : content.error();
  if (!key) return about(arguments_.private_file, key.error());
  return {std::move(*key)};
}

Result<keyfile::PublicKey> KeyCommands::peer_key(const Suite* suite) const {
  const auto content = keyfile::read_file(arguments_.public_file);
  auto key = content ? keyfile::parse_public_key(*content, suite ? suite->field : nullptr) : content.error();
  if (!key) return about(arguments_.public_file, key.error());
  return key;
}

Error KeyCommands::explain(Error error, const keyfile::PublicKey& peer) const {
  if (!refuses_public_key(error)) return error;
  if (error.reason == "NOT_REDUCED" || error.reason == "NOT_SUPERSINGULAR") {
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
