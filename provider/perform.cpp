#include "provider/perform.h"

#include <openssl/async.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <algorithm>

#include "lib/net/poll.h"
#include "provider/handles.h"

namespace csidh::provider {
namespace {

static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT);

/// The process has run out of descriptors or memory.
Error shortage(std::string_view attempt) { return {Code::resource_exhausted, "", net::system_error(attempt).message}; }

Status block(const Wait& wait) {
  pollfd watched{wait.descriptor, wait.events, 0};
  if (net::poll_until({&watched, 1}, wait.until) < 0 && errno != EINTR) return shortage("cannot wait");
  return Ok{};
}

Result<Answer> drive(Job& job, bool on_event_loop, auto&& wait) {
  for (;;) {
    Progress progress = job.advance(Clock::now(), on_event_loop);
    if (auto* answer = std::get_if<Answer>(&progress)) return std::move(*answer);
    if (auto* error = std::get_if<Error>(&progress)) return std::move(*error);
    if (Status waited = wait(std::get<Wait>(progress)); !waited) return waited.error();
  }
}

/// Lives as long as its wait context, since HAProxy crashes if the descriptor that it polls is closed any sooner.
/// That descriptor is an epoll set, which stays the same while the timer and the sockets inside it come and go.
class Waiter {
 public:
  static Result<Answer> perform(ASYNC_WAIT_CTX* context, std::unique_ptr<Job> job, InUse in_use) {
    Waiter* waiter = nullptr;
    void* known = nullptr;
    if (int descriptor = -1; ASYNC_WAIT_CTX_get_fd(context, &kName, &descriptor, &known) == 1) {
      waiter = static_cast<Waiter*>(known);
    } else {
      waiter = new Waiter(context);
    }
    const std::unique_ptr<Waiter, void (*)(Waiter*)> lease(waiter, end_job);
    waiter->job_ = std::move(job);
    waiter->in_use_ = in_use;
    return drive(*waiter->job_, true, [waiter](const Wait& wait) { return waiter->pause(wait); });
  }

 private:
  explicit Waiter(ASYNC_WAIT_CTX* context) : context_(context) {}

  static void end_job(Waiter* waiter) {
    waiter->job_.reset();
    waiter->timer_ = {};
    waiter->in_use_ = {};
    if (!waiter->announced_) delete waiter;
  }

  static void clean_up(ASYNC_WAIT_CTX* /*context*/, const void* /*name*/, int /*descriptor*/, void* data) {
    const std::unique_ptr<Waiter> waiter(static_cast<Waiter*>(data));
    release_handle(waiter->in_use_.operation);
    release_handle(waiter->in_use_.key);
  }

  Status pause(const Wait& wait) {
    if (!set_) set_ = net::Descriptor(epoll_create1(EPOLL_CLOEXEC));
    if (set_ && !timer_) timer_ = net::Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
    const itimerspec alarm{.it_value = net::as_timespec(wait.until.time_since_epoch())};
    const bool watching = timer_ && timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &alarm, nullptr) == 0 &&
                          control(EPOLL_CTL_ADD, timer_.get(), POLLIN) &&
                          control(EPOLL_CTL_ADD, wait.descriptor, wait.events);
    // A host learns of the descriptor only from a pause, so it is announced last.
    if (watching && !announced_) {
      announced_ = ASYNC_WAIT_CTX_set_wait_fd(context_, &kName, set_.get(), this, clean_up) == 1;
    }
    if (!watching || !announced_) return shortage("cannot set up a wait");

    const bool paused = ASYNC_pause_job() == 1;
    // Closing would not take them out of the set while a forked child has a copy.
    control(EPOLL_CTL_DEL, timer_.get(), 0);
    control(EPOLL_CTL_DEL, wait.descriptor, 0);
    return paused ? Status(Ok{}) : Error{Code::internal, "", "OpenSSL could not pause the job"};
  }

  bool control(int operation, int descriptor, short events) {
    epoll_event event{.events = static_cast<std::uint32_t>(events)};
    return descriptor < 0 || epoll_ctl(set_.get(), operation, descriptor, &event) == 0;
  }

  static constexpr char kName = 0;  ///< Its address names our entry in a wait context.

  ASYNC_WAIT_CTX* context_;
  net::Descriptor set_, timer_;
  bool announced_ = false;  ///< From then on the wait context owns this.
  std::unique_ptr<Job> job_;
  InUse in_use_{};
};

}  // namespace

Result<Answer> perform(std::unique_ptr<Job> job, InUse in_use) {
  ASYNC_JOB* current = ASYNC_get_current_job();
  ASYNC_WAIT_CTX* context = current != nullptr ? ASYNC_get_wait_ctx(current) : nullptr;
  if (context != nullptr) return Waiter::perform(context, std::move(job), in_use);
  return drive(*job, false, block);
}

}  // namespace csidh::provider
