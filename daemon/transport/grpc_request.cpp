#include "daemon/transport/grpc_request.h"

#include <algorithm>
#include <utility>

#include "lib/base/bytes.h"
#include "lib/grpc/headers.h"

namespace csidh::transport {
namespace {

constexpr std::size_t kHeaderOverheadBytes = 32;

std::optional<Route> find_route(std::string_view path) {
  if (path == "/grpc.health.v1.Health/Check") return Route{Method::health_check};
  if (path == "/grpc.health.v1.Health/Watch") return Route{Method::health_watch};
  if (path == "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo" ||
      path == "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo") {
    return Route{Method::reflection};
  }
  static const std::string prefix = "/" + std::string(kServiceName) + "/";
  if (!path.starts_with(prefix)) return std::nullopt;
  const auto index = std::ranges::find(kCallNames, path.substr(prefix.size())) - kCallNames.begin();
  const std::optional<Call> call = call_from_number(index + 1);
  return call ? std::optional(Route{Method::key_exchange, *call}) : std::nullopt;
}

}  // namespace

void RequestHeaders::add(std::string_view name, std::string_view value) {
  bytes_ += name.size() + value.size() + kHeaderOverheadBytes;
  // A proxy in front of us may have gone by the other one.
  if ((name == ":method" && std::exchange(has_method_, true)) || (name == ":path" && std::exchange(has_path_, true))) {
    error_ = {Reason::malformed_header, std::string(name) + " is given twice"};
  } else if (name == ":method") {
    post_ = value == "POST";
  } else if (name == "content-type") {
    grpc_ = grpc::is_content_type(value);
  } else if (name == ":path") {
    route_ = find_route(value);
    if (!route_) error_ = {Reason::unknown_call, "there is no method " + in_quotes(value, 128)};
  } else if (name == "grpc-timeout") {
    timeout_ = grpc::parse_timeout(value);
    if (!timeout_) error_ = {Reason::malformed_header, in_quotes(value) + " is not a grpc-timeout"};
  }
}

std::string_view RequestHeaders::http_status() const {
  if (!grpc_) return "415";
  return post_ ? "200" : "405";
}

Result<Route> RequestHeaders::route(Time now) const {
  if (!grpc_ || !post_) {
    return Error{Reason::not_grpc, "this server takes only POST requests of type application/grpc"};
  }
  if (bytes_ > kMaxHeaderBytes) {
    return Error{Reason::headers_too_large,
                 "the headers are over the limit of " + std::to_string(kMaxHeaderBytes) + " bytes"};
  }
  if (error_) return *error_;
  if (!route_) return Error{Reason::unknown_call, "the request has no path"};
  Route route = *route_;
  if (timeout_) route.deadline = now + *timeout_;
  return route;
}

}  // namespace csidh::transport
