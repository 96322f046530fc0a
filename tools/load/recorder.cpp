#include "tools/load/recorder.h"

#include <algorithm>

namespace csidh::load {

using namespace std::chrono_literals;

Duration interval_for(Duration duration) { return std::clamp<Duration>(1s, duration / 300, duration / 10); }

Recorder::Recorder(Time start, Duration duration)
    : start_(start),
      duration_(duration),
      interval_(interval_for(duration)),
      interval_end_(start + interval_),
      last_answer_(start) {}

void Recorder::answered(Time due, Time now) {
  close_intervals(now);
  ++stage_.completed;
  ++recently_completed_;
  last_answer_ = now;
  measure(due, now);
}

void Recorder::failed(const Error& error, Time due, Time now) {
  close_intervals(now);
  ++stage_.failed;
  ++recently_failed_;
  if (error.code == Code::deadline_exceeded) measure(due, now);

  auto& errors = stage_.errors;
  std::string kind = std::string(name_of(error.code));
  if (error.reason != Reason::none) kind.append(" ").append(name_of(error.reason));
  // The server chooses the codes and reasons, which make hundreds of pairs.
  if (errors.size() >= kMaxErrorKinds && std::ranges::count(errors, kind, &ErrorCount::kind) == 0) kind = "OTHER";
  const auto known = std::ranges::find(errors, kind, &ErrorCount::kind);
  if (known == errors.end()) {
    errors.push_back({kind, 1, error.message});
  } else {
    ++known->count;
  }
}

Stage Recorder::figures(Time now) {
  close_intervals(now);
  Stage stage = stage_;
  if (recently_completed_ + recently_failed_ > 0 && stage.timeline.size() < kMaxIntervals)
    stage.timeline.push_back(open_interval());
  // Answers that come after the load has stopped took time too.
  stage.seconds = in_seconds(std::max(std::min(now - start_, duration_), last_answer_ - start_));
  stage.per_second = stage.seconds > 0 ? static_cast<double>(stage.completed) / stage.seconds : 0;
  stage.latency_ms = whole_.summary();
  return stage;
}

void Recorder::measure(Time due, Time now) {
  whole_.add(now - due);
  recent_.add(now - due);
}

void Recorder::close_intervals(Time now) {
  for (; interval_end_ <= now && stage_.timeline.size() < kMaxIntervals; interval_end_ += interval_) {
    stage_.timeline.push_back(open_interval());
    recent_ = {};
    recently_completed_ = recently_failed_ = 0;
  }
}

Interval Recorder::open_interval() const {
  const auto rate = [this](std::uint64_t count) { return static_cast<double>(count) / in_seconds(interval_); };
  return {in_seconds(interval_end_ - start_), rate(recently_completed_), rate(recently_failed_),
          recent_.empty() ? std::nullopt : std::optional(recent_.summary())};
}

}  // namespace csidh::load
