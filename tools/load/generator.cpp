#include "tools/load/generator.h"

#include <algorithm>
#include <ctime>

#include "lib/base/cpu.h"

namespace csidh::load {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestWait = 100ms;
constexpr auto kProgressInterval = 250ms;

/// Keeps a closed loop from spinning against a server that is down.
constexpr auto kPauseWhenUnavailable = 50ms;

/// A generator that has fallen behind must still read its answers.
constexpr int kStartsAtOnce = 256;

}  // namespace

Generator::Generator(Driver& driver, const Settings& settings, Level level, Ticket& next_ticket)
    : driver_(driver),
      level_(level),
      next_ticket_(next_ticket),
      timeout_(std::chrono::milliseconds(settings.timeout_ms)),
      end_(start_ + from_seconds(settings.duration_seconds)),
      recorder_(start_, end_ - start_) {
  if (!level.rate) return;
  arrivals_.emplace(start_, *level.rate,
                    settings.arrivals == "poisson" ? std::optional(std::random_device()()) : std::nullopt);
}

Stage Generator::run(const std::atomic<bool>& interrupted, const Progress& progress) {
  const Duration used_before = thread_cpu_time();
  Time now = start_;
  for (Time next_progress = now; !interrupted && (now < end_ || next_due(now) || !in_flight_.empty());) {
    const Time pass_began = now;
    start_due_requests();
    now = Clock::now();
    const std::vector<Completion> completions = driver_.wait(next_event(now));
    now = Clock::now();
    for (const Completion& completion : completions) {
      const auto request = in_flight_.extract(completion.ticket);
      if (request && completion.error) fail(*completion.error, request.mapped(), now);
      if (request && !completion.error) recorder_.answered(request.mapped(), now);
    }
    expire(now);
    if (held_back_) {
      time_held_back_ += now - pass_began;
      last_held_back_ = now;
    }
    if (progress && now >= next_progress) {
      progress(figures(now), in_flight_.size());
      next_progress = now + kProgressInterval;
    }
  }

  for (const auto& [ticket, due] : in_flight_) driver_.abandon(ticket);
  Stage stage = figures(now);
  stage.unfinished = in_flight_.size();
  const double elapsed = in_seconds(Clock::now() - start_);
  stage.generator = {in_seconds(thread_cpu_time() - used_before) / elapsed, in_seconds(time_held_back_) / elapsed,
                     in_milliseconds(lateness_.percentile(99))};
  return stage;
}

std::optional<Time> Generator::next_due(Time now) const {
  if (!arrivals_ && in_flight_.size() >= *level_.concurrency) return std::nullopt;
  const Time due = arrivals_ ? arrivals_->due() : std::max(now, paused_until_);
  return due < end_ ? std::optional(due) : std::nullopt;
}

bool Generator::has_room() const { return driver_.ready() && (!arrivals_ || in_flight_.size() < driver_.capacity()); }

Time Generator::next_event(Time now) const {
  Time next = now + kLongestWait;
  if (!in_flight_.empty()) next = std::min(next, in_flight_.begin()->second + timeout_);
  const auto due = next_due(now);
  if (due) return std::min(next, held_back_ ? *due + timeout_ : *due);
  return now < end_ || in_flight_.empty() ? std::min(next, end_) : next;
}

Stage Generator::figures(Time now) {
  Stage stage = recorder_.figures(now);
  stage.rate = level_.rate;
  stage.concurrency = level_.concurrency;
  return stage;
}

void Generator::start_due_requests() {
  held_back_ = false;
  for (int started = 0; started < kStartsAtOnce; ++started) {
    const Time now = Clock::now();
    const auto due = next_due(now);
    if (!due || *due > now) return;
    const Duration left = *due + timeout_ - now;
    const bool expired = left <= Duration::zero();
    held_back_ = !expired && !has_room();
    if (held_back_) return;

    if (arrivals_) arrivals_->advance();
    if (arrivals_ && *due > last_held_back_) lateness_.add(now - *due);
    const Ticket ticket = next_ticket_++;
    const Status sent =
        expired ? Error{Reason::not_sent, "the deadline passed before it could be sent"} : driver_.start(ticket, left);
    if (sent) {
      in_flight_.emplace_hint(in_flight_.end(), ticket, *due);
    } else {
      fail(sent.error(), *due, now);
      paused_until_ = now + kPauseWhenUnavailable;
    }
  }
}

void Generator::expire(Time now) {
  while (!in_flight_.empty() && in_flight_.begin()->second + timeout_ <= now) {
    const auto request = in_flight_.extract(in_flight_.begin());
    driver_.abandon(request.key());
    fail({Reason::timed_out, "no answer came within --timeout-ms"}, request.mapped(), now);
  }
}

void Generator::fail(const Error& error, Time due, Time now) {
  recorder_.failed(error, due, now);
  if (error.code == Code::unavailable) paused_until_ = now + kPauseWhenUnavailable;
}

}  // namespace csidh::load
