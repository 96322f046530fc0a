// What the tests of libcsidh share.
#pragma once

#include <csidh.h>

#include <memory>

#include "tests/support/catch.h"
#include "tests/support/data.h"

namespace csidh::test {

using Context = std::unique_ptr<csidh_context, decltype(&csidh_close)>;

/// The quickest suite.
inline constexpr const char* kQuick = "ctidh-511";

inline Context open_context(const char* suite = kQuick) {
  csidh_context* context = nullptr;
  REQUIRE(csidh_open(&context, suite, nullptr) == CSIDH_OK);
  return {context, csidh_close};
}

inline csidh_key key_in(ByteView bytes) { return {bytes.data(), bytes.size(), nullptr}; }

inline csidh_status derive_into(std::span<std::uint8_t> out, const Context& context, ByteView private_key,
                                ByteView peer) {
  const csidh_key key = key_in(private_key);
  return csidh_derive(context.get(), &key, peer.data(), peer.size(), out.data(), out.size());
}

}  // namespace csidh::test
