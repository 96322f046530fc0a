// What the headers of an HTTP/2 request ask for.
#pragma once

#include "daemon/transport/limits.h"
#include "lib/base/result.h"
#include "proto/call.h"

namespace csidh::transport {

enum class Method { key_exchange, health_check, health_watch, reflection };

struct Route {
  Method method = Method::key_exchange;
  Call call{};  ///< For Method::key_exchange.
  std::optional<Time> deadline;
};

/// Takes the headers one by one, and keeps only what matters.
class RequestHeaders {
 public:
  void add(std::string_view name, std::string_view value);

  /// "200", unless this is no gRPC request at all.
  [[nodiscard]] std::string_view http_status() const;

  [[nodiscard]] Result<Route> route(Time now) const;

 private:
  std::size_t bytes_ = 0;
  bool has_method_ = false, has_path_ = false;
  bool post_ = false;
  bool grpc_ = false;
  std::optional<Route> route_;
  std::optional<std::chrono::nanoseconds> timeout_;
  std::optional<Error> error_;
};

}  // namespace csidh::transport
