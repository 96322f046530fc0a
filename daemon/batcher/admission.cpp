// The batcher's refusals: which jobs enter the queue, and which leave it unserved.
#include <algorithm>
#include <utility>

#include "daemon/batcher/batcher.h"

namespace csidh::batcher {
namespace {

/// Room for the scatter of run times, the check of the keys and the reply's way back.
constexpr double kSafety = 1.1;

/// A timeout of fewer batch times than this would mostly pass in a batch and the wait for it.
constexpr double kBatchesInTimeout = 1.25;

/// A caller is light if another has more than this many more jobs waiting.
constexpr std::size_t kLightMargin = 2;

}  // namespace

JobId Batcher::submit(const Owner& owner, const Submission& submission, Time now) {
  const auto [kind, deadline, count] = submission;
  const JobId first = std::exchange(next_id_, next_id_ + count);
  expected_[kind].jobs -= std::min(expected_[kind].jobs, count);

  const Job job{
      .flow = &queue_.join(owner, kind),
      .kind = kind,
      .deadline = deadline,
      .hurried = deadline && *deadline - now < kBatchesInTimeout * costs_.on_the_clock(costs_.of(kind, kBatchSize)),
      .found_worker = queue_.size() < free_workers(),
  };
  const std::optional<Refusal> refusal = admit(job, count, now);
  for (JobId id = first; id < first + count; ++id) {
    if (refusal) {
      refused_.push_back({id, *refusal});
      continue;
    }
    jobs_.emplace(id, job);
    queue_.push(queue_.join(owner, kind), id);
    ++depth_;
  }
  queue_.leave(*job.flow);
  return first;
}

std::optional<Refusal> Batcher::admit(const Job& job, std::size_t count, Time now) {
  if (job.deadline && *job.deadline <= now) return Refusal::expired;
  if (job.deadline && !fits_deadline(job, count, now)) return Refusal::too_late;

  // Anyone may fill the queue, but must then make room for those who hold less of it.
  while (depth_ > 0 && depth_ + count > queue_limit_) {
    const std::optional<JobId> surplus = queue_.surplus_job(*job.flow, count);
    if (!surplus || jobs_.at(*surplus).run != nullptr) return Refusal::queue_full;
    refuse(*surplus, Refusal::queue_full);
  }
  return std::nullopt;
}

bool Batcher::fits_deadline(const Job& job, std::size_t count, Time now) {
  const auto fits = [&](std::size_t lanes) { return in_time(job, time_to_finish(job, count, lanes), now); };
  const std::size_t batch = likely_lanes(job.kind, count);
  if (job.hurried || batch == 1) return fits(1);

  // Jobs that were let in to run singly may be too old for the batch that has formed since. They make way.
  const Seconds next_batch = workers_free_in(job.kind, batch).front() + costs_.of(job.kind, batch);
  // A job that would wait for a second narrow batch may still fit a full one, with those that come after it.
  while (!fits(batch) && !(queue_.size(job.kind) + count > batch && fits(kBatchSize))) {
    const std::optional<JobId> first = queue_.front(KindSet().set(job.kind));
    if (!first || !in_time(job, next_batch, now)) return may_skip_batch(job) && fits(1);
    const Job& older = jobs_.at(*first);
    if (older.run != nullptr || may_skip_batch(older) || in_time(older, next_batch, now)) return false;
    refuse(*first, Refusal::too_late);
  }
  return true;
}

std::vector<Seconds> Batcher::workers_free_in(Kind kind, std::size_t lanes) const {
  std::vector<Seconds> waits(free_workers());
  for (const Run& run : runs_) {
    if (run.paused_) continue;
    waits.push_back(gives_way(run, kind) ? std::min(remaining(run), costs_.of(kind, lanes)) : remaining(run));
  }
  std::ranges::sort(waits);
  return waits;
}

Seconds Batcher::time_to_finish(const Job& job, std::size_t count, std::size_t lanes) const {
  Prices prices{};
  for (Kind kind = 0; kind < costs_.kinds(); ++kind) {
    const std::size_t sharers = kind == job.kind ? lanes : likely_lanes(kind, 0);
    prices[kind] = costs_.of(kind, sharers) / sharers;
  }
  const Seconds run_time = costs_.of(job.kind, lanes);
  const std::vector<Seconds> waits = workers_free_in(job.kind, lanes);

  // Less than a whole run of work ahead shares the job's own batch. The 0.01 guards against rounding.
  const auto runs_ahead = static_cast<std::size_t>(queue_.work_ahead(*job.flow, count, prices) / run_time + 0.01);
  const std::size_t rounds = runs_ahead / waits.size() + 1;
  return waits[runs_ahead % waits.size()] + run_time * rounds;
}

bool Batcher::may_skip_batch(const Job& job) const {
  return job.hurried || queue_.surplus_job(*job.flow, kLightMargin).has_value();
}

bool Batcher::in_time(const Job& job, Seconds cpu, Time now) const {
  if (!job.deadline) return true;
  return *job.deadline - now > (job.found_worker ? Seconds::zero() : kSafety * costs_.on_the_clock(cpu));
}

bool Batcher::refuse_if_late(JobId id, Time now) {
  const Job& job = jobs_.at(id);
  if (in_time(job, costs_.of(job.kind, 1), now)) return false;
  refuse(id, *job.deadline <= now ? Refusal::expired : Refusal::too_late);
  return true;
}

void Batcher::refuse(JobId id, Refusal why) {
  remove(id);
  refused_.push_back({id, why});
}

std::vector<Refused> Batcher::take_refused() { return std::exchange(refused_, {}); }

}  // namespace csidh::batcher
