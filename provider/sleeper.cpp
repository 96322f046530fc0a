#include "provider/sleeper.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <vector>

#include "lib/base/shared.h"

namespace csidh::provider {
namespace {

static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT);

/// A timer rouses all who share it, and Linux lets a descriptor lie in only 500 sets that are themselves watched.
constexpr std::size_t kSleepersPerAlarm = 64;

/// The process has run out of descriptors or memory.
Error shortage() { return {Code::resource_exhausted, net::system_error("cannot set up a wait").message}; }

}  // namespace

/// The timer lies in the set of each of its sleepers, and `always_ready` in the sets of those that are woken.
struct Sleeper::Alarm {
  DescriptorClaim claim;
  net::Descriptor timer, always_ready;
  std::vector<Sleeper*> sleepers;
  std::optional<net::Time> set_for;

  /// Wakes those who are due, and sets the timer for the next.
  void ring() {
    const net::Time now = std::chrono::steady_clock::now();
    std::optional<net::Time> next;
    for (Sleeper* sleeper : sleepers) {
      if (sleeper->until_ && *sleeper->until_ <= now) sleeper->wake();
      if (sleeper->until_) next = std::min(next.value_or(net::Time::max()), *sleeper->until_);
    }
    if (std::exchange(set_for, next) == next) return;
    const itimerspec time{.it_value = net::as_timespec(next.value_or(net::Time()).time_since_epoch())};
    timerfd_settime(timer.get(), TFD_TIMER_ABSTIME, &time, nullptr);
  }
};

struct Sleeper::Alarms : std::vector<std::weak_ptr<Alarm>> {
  void forked() { clear(); }
};

Result<WaitSet> WaitSet::open(std::size_t max_descriptors) {
  auto claim = DescriptorClaim::make(1, max_descriptors);
  if (!claim) return claim.error();
  net::Descriptor set(epoll_create1(EPOLL_CLOEXEC));
  if (!set) return shortage();
  return WaitSet{*std::move(claim), std::move(set)};
}

Status Sleeper::join_alarm() {
  const Shared<Alarms> alarms;
  std::erase_if(*alarms, [](const auto& alarm) { return alarm.expired(); });
  const auto roomy =
      std::ranges::find_if(*alarms, [](const auto& each) { return each.lock()->sleepers.size() < kSleepersPerAlarm; });
  std::shared_ptr<Alarm> alarm = roomy != alarms->end() ? roomy->lock() : nullptr;
  if (!alarm) {
    auto claim = DescriptorClaim::make(2, max_descriptors_);
    if (!claim) return claim.error();
    alarm =
        std::make_shared<Alarm>(Alarm{*std::move(claim), net::Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)),
                                      net::Descriptor(eventfd(1, EFD_CLOEXEC))});
    if (!alarm->timer || !alarm->always_ready) return shortage();
    alarms->push_back(alarm);
  }
  alarm->sleepers.push_back(this);
  alarm_ = std::move(alarm);
  // `always_ready` is added now, and not yet watched, so that waking cannot fail.
  if (!control(EPOLL_CTL_ADD, alarm_->timer.get()) || !control(EPOLL_CTL_ADD, alarm_->always_ready.get(), 0))
    return shortage();
  return Ok{};
}

Status Sleeper::lie_down(const WaitSet& set, const sdk::Wait& wait) {
  set_ = set.descriptor.get();
  if (Status joined = alarm_ ? Ok{} : join_alarm(); !joined) return joined;
  if (socket_ != wait.descriptor) control(EPOLL_CTL_DEL, std::exchange(socket_, wait.descriptor));
  // The same number may be a new socket's.
  if (!control(EPOLL_CTL_MOD, socket_, wait.events) && !control(EPOLL_CTL_ADD, socket_, wait.events)) return shortage();

  const ProcessLock lock;
  until_ = woken_ ? net::Time() : wait.until;
  alarm_->ring();
  return Ok{};
}

void Sleeper::get_up() {
  const ProcessLock lock;
  until_.reset();
  if (std::exchange(woken_, false)) control(EPOLL_CTL_MOD, alarm_->always_ready.get(), 0);
  alarm_->ring();
}

void Sleeper::wake() {
  const ProcessLock lock;
  woken_ = true;
  if (std::exchange(until_, std::nullopt)) control(EPOLL_CTL_MOD, alarm_->always_ready.get());
}

Sleeper::~Sleeper() {
  if (!alarm_) return;
  for (const int descriptor : {socket_, alarm_->timer.get(), alarm_->always_ready.get()})
    control(EPOLL_CTL_DEL, descriptor);
  const ProcessLock lock;
  std::erase(alarm_->sleepers, this);
  alarm_->ring();
  alarm_.reset();
}

bool Sleeper::control(int operation, int descriptor, short events) const {
  epoll_event event{.events = static_cast<std::uint32_t>(events)};
  return descriptor < 0 || epoll_ctl(set_, operation, descriptor, &event) == 0;
}

}  // namespace csidh::provider
