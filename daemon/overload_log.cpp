#include "daemon/overload_log.h"

#include "lib/base/joined.h"

namespace csidh::daemon {
namespace {

using service::CallerUsage;

constexpr std::chrono::minutes kReminderInterval{1};
constexpr std::size_t kCallersNamed = 3;

/// Such as "user 1000: 900, name proxy.example: 4".
std::string leaders(std::vector<CallerUsage> callers, const auto& count_of) {
  std::erase_if(callers, [&](const CallerUsage& caller) { return count_of(caller) == 0; });
  std::ranges::sort(callers, std::greater(), count_of);
  const std::size_t others = callers.size() - std::min(callers.size(), kCallersNamed);
  callers.resize(callers.size() - others);
  const auto entry = [&](const CallerUsage& caller) { return caller.name + ": " + std::to_string(count_of(caller)); };
  return joined(callers, ", ", entry) + (others > 0 ? ", and " + std::to_string(others) + " more" : "");
}

Fields describe(const service::Overload& overload, const std::vector<CallerUsage>& callers) {
  std::vector<std::string> causes;
  for (std::size_t i = 0; i < overload.refusals.size(); ++i) {
    const std::uint64_t count = overload.refusals[i].count;
    if (count > 0) causes.push_back(std::string(name_of(service::kOverloadReasons[i])) + ": " + std::to_string(count));
  }
  return {
      {"seconds", std::to_string(std::chrono::ceil<std::chrono::seconds>(overload.latest - overload.began).count())},
      {"cause", joined(causes, ", ")},
      {"refused", leaders(callers, [](const CallerUsage& caller) { return caller.refused_in_overload; })},
      {"open_requests", leaders(callers, [](const CallerUsage& caller) { return caller.open_requests; })}};
}

}  // namespace

std::optional<batcher::Time> OverloadLog::update(const service::Service& service, Log& log, batcher::Time now) {
  const std::optional<service::Overload> overload = service.overload();
  if (!overload) return std::nullopt;
  const auto tell = [&](std::string_view event) {
    log.write(Level::warning, event, describe(*overload, service.callers()));
  };
  if (overload->ends() <= now) {
    if (reminder_due_) tell("overload_ended");
    reminder_due_.reset();
    return std::nullopt;
  }
  if (!reminder_due_ || *reminder_due_ <= now) {
    tell(reminder_due_ ? "overload_continues" : "overload_started");
    reminder_due_ = now + kReminderInterval;
  }
  return overload->ends();
}

}  // namespace csidh::daemon
