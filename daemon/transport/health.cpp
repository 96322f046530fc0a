#include "daemon/transport/health.h"

#include "grpc/health/v1/health.pb-c.h"
#include "proto/call.h"
#include "proto/untrusted.h"

namespace csidh::transport {

Result<bool> asks_about_us(SecretBytes request) {
  const auto message = proto::unpack_untrusted<Grpc__Health__V1__HealthCheckRequest>(
      grpc__health__v1__health_check_request__descriptor, std::move(request));
  if (!message) return message.error();
  const std::string_view service = (*message)->service;
  return service.empty() || service == kServiceName;
}

SecretBytes health_response(bool known_service, bool ready) {
  Grpc__Health__V1__HealthCheckResponse response = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
  response.status = ready ? GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING
                          : GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__NOT_SERVING;
  if (!known_service) response.status = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVICE_UNKNOWN;
  return proto::pack(response.base);
}

}  // namespace csidh::transport
