// Errors as values: a function returns either its result or an Error that names the cause.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "lib/base/invariant.h"
#include "lib/base/reason.h"

namespace csidh {

struct Error {
  Error(Reason why, std::string text) : Error(row_of(why).code, why, std::move(text)) {}
  Error(Code status, std::string text) : Error(status, Reason::none, std::move(text)) {}
  Error(Code status, Reason why, std::string text) : code(status), reason(why), message(std::move(text)) {}

  /// As another program sent it. A reason that this release does not know stays at the front of the message.
  static Error received(Code status, std::string_view reason_name, std::string text);

  /// "REASON: message", or the message alone.
  [[nodiscard]] std::string text() const;

  Code code;
  Reason reason;
  std::string message;  ///< The explanation for people. It never holds a secret.
};

/// For a client: the server's answer makes no sense.
inline Error bad_reply(std::string explanation) { return {Reason::bad_reply, std::move(explanation)}; }

struct Ok {};

template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() & { return held<0>(state_); }
  const T& operator*() const& { return held<0>(state_); }
  T operator*() && { return std::move(held<0>(state_)); }
  T* operator->() { return &held<0>(state_); }
  const T* operator->() const { return &held<0>(state_); }
  [[nodiscard]] const Error& error() const { return held<1>(state_); }
  Result<Ok> status() const { return *this ? Result<Ok>(Ok{}) : error(); }

 private:
  template <std::size_t kIndex>
  static auto& held(auto& state) {
    INVARIANT(state.index() == kIndex);
    return *std::get_if<kIndex>(&state);
  }

  std::variant<T, Error> state_;
};

/// The result of a function that has nothing to return but success.
using Status = Result<Ok>;

}  // namespace csidh
