#include "sdk/core/through_daemon.h"

namespace csidh::sdk {
namespace {

class Asking final : public Pending {
 public:
  Asking(const Route& route, std::span<Operation> operations) : channel(route), asked(without_errors(operations)) {}

  std::optional<Wait> advance(net::Time now) override {
    if (asked.empty()) return std::nullopt;
    if (const std::optional<Wait> wait = channel.advance(now)) return wait;
    settle(asked, channel.take_reply());
    return std::nullopt;
  }

  Channel channel;
  std::vector<Operation*> asked;
};

}  // namespace

std::vector<Operation*> without_errors(std::span<Operation> operations) {
  std::vector<Operation*> chosen;
  for (Operation& operation : operations) {
    if (!operation.error) chosen.push_back(&operation);
  }
  return chosen;
}

void settle(std::span<Operation* const> asked, const Result<SecretBytes>& reply) {
  if (const Status read = reply ? read_reply(*reply, asked) : reply.error(); !read) {
    for (Operation* operation : asked) operation->error = read.error();
  }
}

std::unique_ptr<Pending> ThroughDaemon::begin(std::span<Operation> operations) const {
  auto asking = std::make_unique<Asking>(route_, operations);
  if (!asking->asked.empty()) asking->channel.begin(request_for(asking->asked), timeout_, margin_);
  return asking;
}

}  // namespace csidh::sdk
