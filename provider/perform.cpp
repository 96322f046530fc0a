#include "provider/perform.h"

#include <openssl/async.h>

#include "provider/handles.h"

namespace csidh::provider {
namespace {

/// `set` is opened when the job first has to sleep. `sleep` returns when it is readable, or sooner.
Result<Operation> drive(Job& job, bool on_event_loop, std::optional<WaitSet>& set, auto&& sleep) {
  const auto open_set = [&]() -> Status {
    if (set) return Ok{};
    auto opened = WaitSet::open(job.sleeper.max_descriptors());
    if (!opened) return opened.error();
    set.emplace(*std::move(opened));
    return Ok{};
  };
  // On an event loop it is sure to sleep, and no daemon should work for a handshake that cannot.
  if (const Status opened = on_event_loop ? open_set() : Ok{}; !opened) return opened.error();
  for (;;) {
    const net::Time now = std::chrono::steady_clock::now();
    const std::optional<sdk::Wait> wait = job.advance(now, on_event_loop);
    if (!wait) break;
    if (!on_event_loop && wait->until <= now) continue;
    Status slept = open_set();
    if (slept) slept = job.sleeper.lie_down(*set, *wait);
    if (slept) slept = sleep(set->descriptor.get());
    if (!slept) return slept.error();
    job.sleeper.get_up();
  }
  if (job.operation.error) return *job.operation.error;
  return std::move(job.operation);
}

/// Lives as long as its wait context, since HAProxy crashes if the descriptor that it polls is closed any sooner.
class Waiter {
 public:
  static Result<Operation> perform(ASYNC_WAIT_CTX* context, std::unique_ptr<Job> job, InUse in_use) {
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
    return drive(*waiter->job_, true, waiter->set_, [waiter](int set) { return waiter->pause(set); });
  }

 private:
  explicit Waiter(ASYNC_WAIT_CTX* context) : context_(context) {}

  static void end_job(Waiter* waiter) {
    waiter->job_.reset();
    waiter->in_use_ = {};
    if (!waiter->announced_) delete waiter;
  }

  static void clean_up(ASYNC_WAIT_CTX* /*context*/, const void* /*name*/, int /*descriptor*/, void* data) {
    const std::unique_ptr<Waiter> waiter(static_cast<Waiter*>(data));
    release_handle(waiter->in_use_.operation);
    release_handle(waiter->in_use_.key);
  }

  /// A host learns of the descriptor only from a pause, so it is announced last.
  Status pause(int set) {
    announced_ = announced_ || ASYNC_WAIT_CTX_set_wait_fd(context_, &kName, set, this, clean_up) == 1;
    if (announced_ && ASYNC_pause_job() == 1) return Ok{};
    return Error{Code::internal, "OpenSSL could not pause the job"};
  }

  static constexpr char kName = 0;  ///< Its address names our entry in a wait context.

  ASYNC_WAIT_CTX* context_;
  std::optional<WaitSet> set_;
  bool announced_ = false;  ///< From then on the wait context owns this.
  std::unique_ptr<Job> job_;
  InUse in_use_{};
};

Status block(int set) {
  pollfd watched{set, POLLIN, 0};
  if (net::poll_until({&watched, 1}, std::nullopt) >= 0 || errno == EINTR) return Ok{};
  return Error{Code::resource_exhausted, net::system_error("cannot wait").message};
}

}  // namespace

Result<Operation> perform(std::unique_ptr<Job> job, InUse in_use) {
  ASYNC_JOB* current = ASYNC_get_current_job();
  ASYNC_WAIT_CTX* context = current != nullptr ? ASYNC_get_wait_ctx(current) : nullptr;
  if (context != nullptr) return Waiter::perform(context, std::move(job), in_use);
  std::optional<WaitSet> set;
  const std::unique_ptr<Job> ends_before_its_set = std::move(job);
  return drive(*ends_before_its_set, false, set, block);
}

}  // namespace csidh::provider
