// Hex and base64 for secrets: no branch or address depends on the value of a digit.
//
// The layout of a text, which is where its digits and separators stand, is public. Nothing else is.
#pragma once

#include <optional>

#include "lib/base/bytes.h"
#include "lib/base/secret.h"

namespace csidh::keyfile {

/// Lower case.
SecretBytes encode_hex(ByteView bytes);

/// Padded, on one line.
SecretBytes encode_base64(ByteView bytes);

/// The visible ASCII characters of a file, or nothing if there are too few to spell any key.
/// What is left of a key is the same in UTF-8, UTF-16 and Latin-1, whatever the marks, spaces and line ends.
std::optional<SecretBytes> visible_text(ByteView content);

/// Whether `text` starts with `words`, which must be in lower case. `text` may be in either.
bool starts_with_words(ByteView text, std::string_view words);

/// Reads visible text in either case, past punctuation and the prefixes 0x and \x.
std::optional<SecretBytes> decode_hex(ByteView text);

/// Reads visible text in either alphabet, padded or not, past quotes, comment signs and a spelled-out \n.
std::optional<SecretBytes> decode_base64(ByteView text);

}  // namespace csidh::keyfile
