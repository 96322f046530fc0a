// Keys from the content of a file, and back. No I/O: see file.h.
#pragma once

#include "daemon/groupaction/private_key.h"

namespace csidh::keyfile {

enum class Format { pem, hex, raw };

/// Of the right length, but not yet validated.
struct PublicKey {
  const Field* field;
  Bytes bytes;
};

/// Without a suite only PEM is read. With one, so are hex, base64 and raw bytes, and PEM must name that suite.
/// A refusal never quotes the key.
Result<PrivateKey> parse_private_key(ByteView content, const Suite* suite = nullptr);

/// The same for a public key and its field.
Result<PublicKey> parse_public_key(ByteView content, const Field* field = nullptr);

SecretBytes format_private_key(const PrivateKey& key, Format format);
SecretBytes format_public_key(const Field& field, ByteView key, Format format);

/// A line of hex, in constant time.
SecretBytes hex_line(ByteView bytes);

}  // namespace csidh::keyfile
