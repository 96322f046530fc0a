// The life of a run: boarding, pausing and ending.
#include "daemon/batcher/batcher.h"

#include <algorithm>
#include <utility>

#include "lib/base/invariant.h"

namespace csidh::batcher {
namespace {

/// A linger lasts this part of a batch's time, and never longer than the limit.
constexpr double kLingerShare = 1.0 / 16;
constexpr Seconds kMaxLinger(0.020);

/// The first is when the run is made.
constexpr std::size_t kMaxTopUps = 4;

/// How many jobs that cannot wait for a batch are passed over in the search for eight that can.
constexpr std::size_t kMaxPassedOver = 64;

/// Runs of like length are not interleaved, which would only make both late.
constexpr double kMuchLonger = 2;

}  // namespace

Batcher::Batcher(std::size_t workers, std::size_t queue_limit, const std::vector<Estimate>& estimates)
    : workers_(workers), queue_limit_(queue_limit), costs_(estimates) {
  INVARIANT(workers > 0);
}

void Batcher::remove(JobId id) {
  const auto found = jobs_.find(id);
  if (found == jobs_.end()) return;
  const Job& job = found->second;
  if (job.run == nullptr || job.run->paused_) queue_.erase(*job.flow, id);
  if (job.run == nullptr || !job.run->started_) --depth_;
  if (job.run != nullptr) {
    std::erase(job.run->jobs_, id);
    // Otherwise a client that cancels each job as it runs would never be charged, and would always go first.
    job.run->gone_.push_back(job.flow);
  } else {
    queue_.leave(*job.flow);
  }
  jobs_.erase(found);
}

void Batcher::forget_gone(Run& run) {
  for (FairQueue::Flow* flow : std::exchange(run.gone_, {})) queue_.leave(*flow);
}

std::size_t Batcher::likely_lanes(Kind kind, std::size_t more_jobs) const {
  return costs_.best_lanes(kind, queue_.size(kind) + more_jobs, std::max<std::size_t>(free_workers(), 1));
}

// Without this, ten callers in a closed loop settle into two half-full batches that take turns.
bool Batcher::lingers(Kind kind, Time now) const {
  const Expected& expected = expected_[kind];
  return expected.jobs > 0 && now < expected.until && queue_.size(kind) < kBatchSize &&
         likely_lanes(kind, expected.jobs) > 1;
}

std::optional<Time> Batcher::linger_ends(Time now) const {
  std::optional<Time> first;
  for (Kind kind = 0; kind < costs_.kinds(); ++kind) {
    if (queue_.size(kind) > 0 && lingers(kind, now))
      first = std::min(first.value_or(Time::max()), expected_[kind].until);
  }
  return first;
}

KindSet Batcher::runnable_kinds(Time now) const {
  KindSet kinds;
  for (Kind kind = 0; kind < costs_.kinds(); ++kind) kinds[kind] = queue_.size(kind) > 0 && !lingers(kind, now);
  return kinds;
}

Run* Batcher::paused_run(Kind kind) {
  const auto found = std::ranges::find_if(
      runs_, [&](const Run& run) { return run.paused_ && run.kind_ == kind && !run.jobs_.empty(); });
  return found == runs_.end() ? nullptr : &*found;
}

Run* Batcher::next(Time now) { return next_of(runnable_kinds(now), now); }

Run* Batcher::next_of(KindSet kinds, Time now) {
  while (const std::optional<JobId> first = queue_.front(kinds)) {
    const Job& job = jobs_.at(*first);
    if (Run* paused = job.run != nullptr ? job.run : paused_run(job.kind)) {
      paused->paused_ = false;
      ++running_;
      for (const JobId id : paused->jobs_) queue_.erase(*jobs_.at(id).flow, id);
      return paused;
    }
    if (refuse_if_late(*first, now)) continue;
    Run& run = runs_.emplace_back();
    run.kind_ = job.kind;
    ++running_;
    top_up(run, now);
    return &run;
  }
  return nullptr;
}

std::optional<JobId> Batcher::take(Run& run, Time now) {
  while (const std::optional<JobId> id = queue_.front(KindSet().set(run.kind_))) {
    if (refuse_if_late(*id, now)) continue;
    Job& job = jobs_.at(*id);
    queue_.erase(*job.flow, *id);
    job.run = &run;
    run.jobs_.push_back(*id);
    return id;
  }
  return std::nullopt;
}

void Batcher::send_back(JobId id) {
  Job& job = jobs_.at(id);
  std::erase(job.run->jobs_, id);
  job.run = nullptr;
  queue_.push(*job.flow, id);
}

void Batcher::top_up(Run& run, Time now) {
  INVARIANT(!run.started_);
  const bool may_add = run.top_ups_++ < kMaxTopUps && paused_run(run.kind_) == nullptr;
  for (const JobId id : std::vector(run.jobs_)) refuse_if_late(id, now);
  if (run.jobs_.empty() && may_add) take(run, now);

  const auto needs_single = [&](const Job& job) {
    const Seconds batch_time = costs_.of(job.kind, run.jobs_.size() + queue_.size(job.kind));
    return job.hurried || (!in_time(job, batch_time, now) && may_skip_batch(job));
  };
  const bool batched =
      !run.jobs_.empty() && !needs_single(jobs_.at(run.jobs_.front())) && gather_batch(run, may_add, now);
  while (!batched && run.jobs_.size() > 1) send_back(run.jobs_.back());
  run.lanes_ = costs_.lanes(run.kind_, run.jobs_.size());
  forget_gone(run);
}

bool Batcher::gather_batch(Run& run, bool may_add, Time now) {
  const std::size_t waiting = run.jobs_.size() + queue_.size(run.kind_);
  const std::size_t best = costs_.best_lanes(run.kind_, waiting, free_workers() + 1);
  if (best == 1) return false;

  // A job is left for each free worker. Otherwise callers in a closed loop could all ride together while it idles.
  const Expected& expected = expected_[run.kind_];
  const std::size_t in_sight = waiting + (now < expected.until ? expected.jobs : 0);
  const std::size_t lanes = std::clamp<std::size_t>(in_sight - std::min(in_sight, free_workers()), 2, best);

  // Each job aboard moves its owner back for the moment, so that the lanes are dealt out in turn.
  const Seconds batch_time = costs_.of(run.kind_, std::max(lanes, run.jobs_.size()));
  std::vector<JobId> passed_over;
  const auto consider = [&](JobId id) {
    const Job& job = jobs_.at(id);
    if (!in_time(job, batch_time, now) || (job.hurried && job.found_worker)) passed_over.push_back(id);
    queue_.shift(*job.flow, batch_time / kBatchSize);
  };
  const auto riders = [&] { return run.jobs_.size() - passed_over.size(); };
  std::ranges::for_each(run.jobs_, consider);
  while (may_add && riders() < lanes && passed_over.size() < kMaxPassedOver) {
    const std::optional<JobId> id = take(run, now);
    if (!id) break;
    consider(*id);
  }
  for (const JobId id : run.jobs_) queue_.shift(*jobs_.at(id).flow, -batch_time / kBatchSize);

  if (!costs_.batch_pays(run.kind_, riders(), 1)) return false;
  // To rescue every job that has waited too long by running it singly would halve the throughput in an overload.
  for (const JobId id : passed_over) {
    if (jobs_.at(id).hurried) {
      send_back(id);
    } else {
      refuse(id, Refusal::too_late);
    }
  }
  return true;
}

void Batcher::start(Run& run) {
  INVARIANT(!run.started_ && !run.jobs_.empty());
  run.started_ = true;
  run.lanes_ = costs_.lanes(run.kind_, run.jobs_.size());  // Jobs may have left since it was topped up.
  depth_ -= run.jobs_.size();
}

void Batcher::charge(Run& run, Elapsed elapsed) {
  costs_.record_slice(elapsed);
  if (run.started_) run.cpu_ += elapsed.cpu;
  const std::size_t payers = run.jobs_.size() + run.gone_.size();
  for (const JobId id : run.jobs_) queue_.charge(*jobs_.at(id).flow, elapsed.cpu / payers);
  for (FairQueue::Flow* flow : run.gone_) queue_.charge(*flow, elapsed.cpu / payers);
}

Seconds Batcher::remaining(const Run& run) const {
  return std::max(costs_.of(run.kind_, run.lanes_) - run.cpu_, Seconds::zero());
}

bool Batcher::gives_way(const Run& run, Kind kind) const {
  return kind != run.kind_ && costs_.of(run.kind_, run.lanes_) > kMuchLonger * costs_.of(kind, likely_lanes(kind, 0));
}

Run* Batcher::preempt(Run& run, Time now) {
  INVARIANT(run.started_);
  if (free_workers() > 0) return nullptr;
  KindSet kinds = runnable_kinds(now);
  for (Kind kind = 0; kind < costs_.kinds(); ++kind) kinds[kind] = kinds[kind] && gives_way(run, kind);
  const std::optional<JobId> first = queue_.front(kinds);
  if (!first) return nullptr;
  const FairQueue::Flow& rival = *jobs_.at(*first).flow;
  if (!std::ranges::all_of(run.jobs_, [&](JobId id) { return FairQueue::precedes(rival, *jobs_.at(id).flow); })) {
    return nullptr;
  }

  --running_;
  Run* shorter = next_of(kinds, now);
  if (shorter == nullptr) {
    ++running_;
    return nullptr;
  }
  run.paused_ = true;
  for (const JobId id : run.jobs_) queue_.push(*jobs_.at(id).flow, id);
  return shorter;
}

void Batcher::finish(Run& run, Time now) {
  costs_.record_run(run.kind_, run.lanes_, run.cpu_);
  Expected& expected = expected_[run.kind_];
  expected.jobs = (now < expected.until ? expected.jobs : 0) + run.jobs_.size();
  const Seconds linger = std::min(kLingerShare * costs_.on_the_clock(costs_.of(run.kind_, kBatchSize)), kMaxLinger);
  expected.until = now + std::chrono::duration_cast<Time::duration>(linger);
  abandon(run);
}

void Batcher::abandon(Run& run) {
  while (!run.jobs_.empty()) remove(run.jobs_.back());
  forget_gone(run);
  if (!run.paused_) --running_;
  runs_.remove_if([&](const Run& other) { return &other == &run; });
}

}  // namespace csidh::batcher
