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

/// With this many, a light caller makes the next batch but one.
constexpr double kBatchesInAmpleTimeout = 3.5;

/// A caller is light if another has more than this many more lanes waiting.
constexpr std::size_t kLightMargin = 2;

/// A client's handshakes share one flow, whatever their connections, so that those that finish go first.
constexpr std::uint64_t kConnectionOfHandshakes = ~std::uint64_t{0};

/// While starts are shed, this many batches of them wait for each worker: the next, and one to show that load goes on.
constexpr std::size_t kStartingBatches = 2;

}  // namespace

JobId Batcher::submit(const Owner& owner, const Submission& submission, Time now) {
  const auto [kind, deadline, lanes, step] = submission;
  const JobId id = (step == Step::start ? kFirstStartingJob : 0) + next_id_++;
  expected_[kind].lanes -= std::min(expected_[kind].lanes, lanes);

  const Seconds batch_time = costs_.on_the_clock(costs_.of(kind, kBatchSize));
  Job job{
      .flow = &queue_.join(step == Step::none ? owner : Owner{owner.client, kConnectionOfHandshakes}, kind),
      .kind = kind,
      .deadline = deadline,
      .lanes = lanes,
      .step = step,
      .short_timeout = deadline && *deadline - now < kBatchesInAmpleTimeout * batch_time,
      .very_short_timeout = deadline && *deadline - now < kBatchesInTimeout * batch_time,
  };
  job.found_worker =
      deadline && depth_ < free_workers() && paused_run(kind) == nullptr && crowding(job, now).running < kSafety;
  if (const std::optional<Refusal> refusal = admit(job, now)) {
    refused_.push_back({id, *refusal});
    if (step == Step::start && *refusal != Refusal::expired) {
      job.flow->begin_shedding();
      job.flow->prolong_shedding(batch_time * lanes / (kBatchSize * workers_), now);
    }
    queue_.leave(*job.flow);
  } else {
    if (deadline) {
      job.last_start = *deadline - std::chrono::duration_cast<Time::duration>(costs_.on_the_clock(cost_alone(job)));
      last_starts_.emplace(job.last_start, id);
    }
    jobs_.emplace(id, job);
    queue_.push(*job.flow, id, lanes);
    depth_ += lanes;
  }
  return id;
}

std::optional<Refusal> Batcher::admit(const Job& job, Time now) {
  if (job.deadline && *job.deadline <= now) return Refusal::expired;
  // A long wait for a key leaves its handshake too little time for the rest.
  if (job.step == Step::start && job.flow->sheds(now) &&
      job.flow->starting() >= kStartingBatches * kBatchSize * workers_) {
    return Refusal::shed;
  }
  if (job.deadline && !make_room_before_deadline(job, now)) return Refusal::too_late;

  // Anyone may fill the queue, but must then make room for those who hold less of it.
  while (depth_ > 0 && depth_ + job.lanes > queue_limit_) {
    std::optional<JobId> surplus = queue_.surplus_job(*job.flow, job.lanes);
    if (!surplus && job.step == Step::finish) surplus = job.flow->newest_starting();
    if (!surplus || jobs_.at(*surplus).run != nullptr) return Refusal::queue_full;
    refuse(*surplus, Refusal::queue_full);
  }
  return std::nullopt;
}

/// Gives whether the job can end in time, after refusing those ahead of it that no longer can.
bool Batcher::make_room_before_deadline(const Job& job, Time now) {
  const Crowding crowd = crowding(job, now);
  const auto fits = [&](std::size_t lanes) { return in_time(job, time_to_finish(job, lanes, crowd), now); };
  const std::size_t batch = likely_lanes(job.kind, job.lanes);
  if (job.very_short_timeout || batch == 1) return fits(1);

  // Jobs that were let in to run singly may be too old for the batch that has formed since. They make way.
  const Seconds next_batch =
      workers_free_in(job.kind, batch, crowd).front() + costs_.of(job.kind, batch) * crowd.running;
  // A job that would wait for a second narrow batch may still fit a full one, with those that come after it.
  while (!fits(batch) && !(queue_.size(job.kind) + job.lanes > batch && fits(kBatchSize))) {
    const std::optional<JobId> first = queue_.front(KindSet().set(job.kind));
    if (!first || !in_time(job, next_batch, now)) return may_skip_batch(job) && fits(1);
    const Job& older = jobs_.at(*first);
    if (older.run != nullptr || may_skip_batch(older) || in_time(older, next_batch, now)) return false;
    refuse(*first, Refusal::too_late);
  }
  return true;
}

Batcher::Crowding Batcher::crowding(const Job& job, Time now) const {
  KindSet others, shorter;
  const std::size_t lanes = job.run != nullptr
                                ? std::max(job.run->lanes_, likely_lanes(job.kind, lanes_of(job.run->jobs_)))
                                : likely_lanes(job.kind, job.lanes);
  for (Kind kind = 0; kind < costs_.kinds(); ++kind) {
    others[kind] = kind != job.kind;
    shorter[kind] = gives_way(job.kind, lanes, kind);
  }
  const auto workers = static_cast<double>(workers_);
  const auto slowed_by = [&](KindSet rivals) {
    return workers / queue_.workers_left_by(rivals, *job.flow, workers, now);
  };
  return {slowed_by(others), slowed_by(shorter)};
}

std::vector<Seconds> Batcher::workers_free_in(Kind kind, std::size_t lanes, Crowding crowding) const {
  // After a run of this kind, the others get the time that they could not take from it by pausing it.
  const auto done_with = [&](const Run& run) {
    return remaining(run) * crowding.running + (remaining(run) + run.cpu_) * (crowding.waiting / crowding.running - 1);
  };
  std::vector<Seconds> waits(free_workers());
  for (const Run& run : runs_) {
    if (run.paused_) continue;
    const Seconds until_paused = gives_way(run.kind_, run.lanes_, kind) ? costs_.of(kind, lanes) : Seconds::max();
    waits.push_back(run.kind_ == kind ? done_with(run) : std::min(remaining(run), until_paused));
  }
  for (const Run& run : runs_) {
    if (run.paused_ && run.kind_ == kind) *std::ranges::min_element(waits) += done_with(run);
  }
  std::ranges::sort(waits);
  return waits;
}

Seconds Batcher::time_to_finish(const Job& job, std::size_t lanes, Crowding crowding) const {
  const Seconds run_time = lanes == 1 ? cost_alone(job) : costs_.of(job.kind, lanes);
  const std::size_t room = std::max(lanes, job.lanes);
  const std::vector<Seconds> waits = workers_free_in(job.kind, lanes, crowding);

  // Less than a whole run of work ahead shares the job's own batch. The 0.01 guards against rounding.
  const double ahead = queue_.lanes_ahead(*job.flow, job.lanes, run_time / room, job.step);
  const auto runs_ahead = (static_cast<std::size_t>(ahead + 0.01) + job.lanes - 1) / room;
  const std::size_t rounds_ahead = runs_ahead / waits.size();
  return waits[runs_ahead % waits.size()] + run_time * rounds_ahead * crowding.waiting + run_time * crowding.running;
}

bool Batcher::may_skip_batch(const Job& job) const {
  return job.very_short_timeout || (job.short_timeout && queue_.surplus_job(*job.flow, kLightMargin).has_value());
}

bool Batcher::in_time(const Job& job, Seconds cpu, Time now) const {
  if (!job.deadline) return true;
  return *job.deadline - now > (job.found_worker ? Seconds::zero() : kSafety * costs_.on_the_clock(cpu));
}

bool Batcher::can_start(const Job& job, Seconds run_time, Time now) const {
  return !job.deadline || in_time(job, run_time * crowding(job, now).running, now);
}

bool Batcher::refuse_if_late(JobId id, Time now) {
  const Job& job = jobs_.at(id);
  if (can_start(job, cost_alone(job), now)) return false;
  refuse(id, *job.deadline <= now ? Refusal::expired : Refusal::too_late);
  return true;
}

// Others may have overtaken a job since it was admitted. Its caller is better off knowing now.
void Batcher::refuse_the_hopeless(Time now) {
  while (!last_starts_.empty() && last_starts_.begin()->first <= now) {
    const JobId id = last_starts_.extract(last_starts_.begin()).value().second;
    if (jobs_.at(id).run == nullptr) refuse_if_late(id, now);
  }
}

void Batcher::refuse(JobId id, Refusal why) {
  if (is_starting(id)) jobs_.at(id).flow->begin_shedding();
  forget(id, false);
  refused_.push_back({id, why});
}

std::vector<Refused> Batcher::take_refused() { return std::exchange(refused_, {}); }

}  // namespace csidh::batcher
