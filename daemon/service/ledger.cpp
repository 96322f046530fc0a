#include "daemon/service/ledger.h"

#include <utility>

#include "daemon/groupaction/exchange.h"
#include "daemon/service/responses.h"

namespace csidh::service {
namespace {

/// How many connections of one client may each hold their fill of DeriveBatch requests.
constexpr std::size_t kFullConnections = 4;

Error error_of(batcher::Refusal why) {
  switch (why) {
    case batcher::Refusal::queue_full:
      return {Code::resource_exhausted, "QUEUE_FULL", "the queue is full, and this caller has its share of it"};
    case batcher::Refusal::too_late:
      return {Code::resource_exhausted, "WOULD_MISS_DEADLINE", "the daemon is too busy to answer before the deadline"};
    case batcher::Refusal::expired:
      break;
  }
  return {Code::deadline_exceeded, "DEADLINE_PASSED", "the deadline passed before the answer was ready"};
}

batcher::Owner owner_of(const Caller& caller) {
  if (caller.user) return {"user " + std::to_string(*caller.user), caller.connection};
  if (!caller.names.empty()) return {"name " + caller.names.front(), caller.connection};
  return {"anonymous", caller.connection};
}

const Suite* common_suite(const Order& order) {
  const auto differs = [](const Item& a, const Item& b) { return a.suite != b.suite; };
  return order.empty() || std::ranges::adjacent_find(order, differs) != order.end() ? nullptr : order.front().suite;
}

}  // namespace

Ledger::Ledger(batcher::Batcher& batcher, std::vector<KeyPool>& pools, Stats& stats, std::size_t queue_limit)
    : batcher_(batcher), pools_(pools), stats_(stats), queue_limit_(queue_limit) {
  // Prometheus sees no rise in a counter that first appears above zero.
  for (const auto why : {batcher::Refusal::queue_full, batcher::Refusal::too_late, batcher::Refusal::expired}) {
    stats_.refusals[error_of(why).reason] = 0;
  }
}

// A DeriveBatch holds all its results and errors until its last job ends, so the queue alone would not bound them.
bool Ledger::holds_too_much(const batcher::Owner& owner, std::size_t more_items) const {
  const auto held = [](const auto& counts, const auto& key) { return counts.contains(key) ? counts.at(key) : 0; };
  const std::size_t limit = queue_limit_ + kMaxBatchRequests;
  return held(batch_items_by_connection_, owner.connection) + more_items > limit ||
         held(batch_items_by_client_, owner.client) + more_items > kFullConnections * limit;
}

void Ledger::count_held_items(const Open& request, std::ptrdiff_t change) {
  if (request.call != Call::derive_batch) return;
  const auto update = [&](auto& counts, const auto& key) {
    counts[key] += change;
    if (counts[key] == 0) counts.erase(key);
  };
  update(batch_items_by_connection_, request.owner.connection);
  update(batch_items_by_client_, request.owner.client);
}

std::vector<Ledger::Goal> Ledger::plan(Open& request, Item& item, Time now) {
  if (item.error) return {};
  if (request.call == Call::validate) return {Goal::verdict};
  if (item.held) item.public_key = item.held->public_key;
  if (request.call == Call::encapsulate) {
    if (auto pooled = pools_[item.suite->index()].take(now)) {
      item.key = std::move(pooled->key);
      item.public_key = std::move(pooled->public_key);
      request.pooled_key_made = pooled->made;
    }
  }
  std::vector<Goal> goals;
  if (!item.peer.empty()) goals.push_back(Goal::shared_curve);
  const bool derives = request.call == Call::derive || request.call == Call::derive_batch;
  if (!derives && item.public_key.empty()) goals.push_back(Goal::public_key);
  return goals;
}

void Ledger::open(const Caller& caller, const Request& request, Order order, Time now) {
  batcher::Owner owner = owner_of(caller);
  if (request.call == Call::derive_batch && holds_too_much(owner, order.size())) {
    return record(request.id, request.call, common_suite(order), error_of(batcher::Refusal::queue_full), {});
  }
  const auto [place, is_new] = open_.emplace(
      request.id, Open{request.id, request.call, std::move(owner), now, request.deadline, std::move(order)});
  INVARIANT(is_new);
  Open& entry = place->second;
  entry.jobs.resize(entry.order.size());
  count_held_items(entry, std::ssize(entry.order));
  if (entry.deadline) {
    if (*entry.deadline <= now) return close(entry, error_of(batcher::Refusal::expired), now);
    deadlines_.emplace(*entry.deadline, entry.id);
  }

  for (std::size_t index = 0; index < entry.order.size(); ++index) {
    Item& item = entry.order[index];
    const std::vector<Goal> goals = plan(entry, item, now);
    if (goals.empty()) continue;
    const auto kind = entry.call == Call::validate ? validation_kind(*item.suite->field) : action_kind(*item.suite);
    JobId id = batcher_.submit(entry.owner, {kind, entry.deadline, goals.size()}, now);
    entry.jobs[index] = {id, goals.size()};
    entry.jobs_left += goals.size();
    for (const Goal goal : goals) jobs_.emplace(id++, Job{&entry, index, goal});
  }
  close_if_done(entry, now);
  settle_refusals(now);
}

void Ledger::answer_at_once(const Request& request, Result<SecretBytes> message) {
  record(request.id, request.call, nullptr, std::move(message), {});
}

void Ledger::cancel(RequestId id, Time now) {
  const auto found = open_.find(id);
  if (found != open_.end()) close(found->second, Error{Code::cancelled, "CANCELLED", "the caller has gone"}, now);
}

void Ledger::expire(Time now) {
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    close(open_.at(deadlines_.begin()->second), error_of(batcher::Refusal::expired), now);
  }
}

std::optional<Time> Ledger::next_deadline() const {
  if (deadlines_.empty()) return std::nullopt;
  return deadlines_.begin()->first;
}

void Ledger::settle_refusals(Time now) {
  for (const auto [job, why] : batcher_.take_refused()) fail(job, error_of(why), now);
}

const Suite& Ledger::suite_of(JobId job) const { return *jobs_.at(job).item().suite; }

std::vector<Lane> Ledger::checks_for(std::span<const JobId> jobs) const {
  std::vector<Lane> lanes;
  for (const JobId id : jobs) {
    const Job& job = jobs_.at(id);
    const Item& item = job.item();
    if (std::ranges::any_of(lanes, [&](const Lane& lane) { return &jobs_.at(*lane.job).item() == &item; })) continue;
    Lane lane{.job = id,
              .peer = item.curve ? Bytes() : item.peer,
              .draws_key = job.goal != Goal::verdict && !item.key && !item.held};
    if (!lane.peer.empty() || lane.draws_key) lanes.push_back(std::move(lane));
  }
  return lanes;
}

void Ledger::settle_check(Lane lane, Time now) {
  const auto found = jobs_.find(*lane.job);
  if (found == jobs_.end()) return;
  if (lane.refusal) return fail(*lane.job, *lane.refusal, now);

  // Two workers may have checked the item's two jobs at once. Both must then use the key that came first.
  const Job& job = found->second;
  Item& item = job.item();
  if (!item.key) item.key = std::move(lane.key);
  if (!item.curve) item.curve = std::move(lane.curve);
  if (job.request->call == Call::encapsulate) pools_[item.suite->index()].note_demand(now);
  if (job.goal == Goal::verdict) finish_job(*lane.job, now);
}

Lane Ledger::start(JobId id, Time now) {
  const Job& job = jobs_.at(id);
  const Item& item = job.item();
  job.request->key_used = true;
  stats_.queue_wait.observe(Seconds(now - job.request->arrived).count());
  return {.job = id,
          .key = item.held ? item.held->unlock() : *item.key,
          .curve = job.goal == Goal::shared_curve ? *item.curve : ValidCurve::base(*item.suite->field)};
}

void Ledger::settle_action(Lane lane, Time now) {
  const auto found = jobs_.find(*lane.job);
  if (found == jobs_.end()) return;
  Item& item = found->second.item();
  if (found->second.goal == Goal::shared_curve) {
    item.shared_curve = std::move(lane.result);
  } else {
    item.public_key = publish(lane.result);
    if (item.held) item.held->public_key = item.public_key;
  }
  finish_job(*lane.job, now);
}

void Ledger::finish_job(JobId id, Time now) {
  const Job job = jobs_.extract(id).mapped();
  --job.request->jobs_left;
  close_if_done(*job.request, now);
}

void Ledger::fail(JobId id, const Error& error, Time now) {
  const auto found = jobs_.find(id);
  if (found == jobs_.end()) return;
  const Job job = found->second;
  job.item().error = error;
  withdraw_jobs(*job.request, job.index);
  close_if_done(*job.request, now);
}

void Ledger::withdraw_jobs(Open& request, std::size_t index) {
  const auto [first, count] = request.jobs[index];
  for (JobId id = first; id < first + count; ++id) {
    request.jobs_left -= jobs_.erase(id);
    batcher_.remove(id);
  }
}

void Ledger::close_if_done(Open& request, Time now) {
  if (request.jobs_left > 0) return;
  if (request.call == Call::derive_batch) {
    for (const Item& item : request.order) {
      if (item.error) ++stats_.refusals[item.error->reason];
    }
  }
  close(request, respond(request.call, request.order), now);
}

void Ledger::close(Open& request, Result<SecretBytes> message, Time now) {
  for (std::size_t index = 0; index < request.order.size(); ++index) withdraw_jobs(request, index);
  if (request.deadline) deadlines_.erase({*request.deadline, request.id});
  count_held_items(request, -std::ssize(request.order));

  const Suite* suite = common_suite(request.order);
  if (request.call == Call::encapsulate && message) {
    SuiteStats& counts = stats_.by_suite[suite->index()];
    ++(request.pooled_key_made ? counts.pool_hits : counts.pool_misses);
  }
  // This key has met no peer and nobody has seen it. If it were lost, bad requests could drain the pool for nothing.
  if (request.pooled_key_made && !request.key_used) {
    Item& item = request.order.front();
    pools_[suite->index()].put({*std::move(item.key), std::move(item.public_key), *request.pooled_key_made});
  }
  const RequestId id = request.id;
  record(id, request.call, suite, std::move(message), now - request.arrived);
  open_.erase(id);
}

void Ledger::record(RequestId id, Call call, const Suite* suite, Result<SecretBytes> message, Seconds duration) {
  CallStats& counts = stats_.calls[{call, suite}];
  const Code code = message ? Code::ok : message.error().code;
  ++counts.results[code];
  if (message) counts.duration.observe(duration.count());
  if (!message && code != Code::cancelled) ++stats_.refusals[message.error().reason];
  replies_.push_back({id, std::move(message)});
}

std::vector<Reply> Ledger::take_replies() { return std::exchange(replies_, {}); }

}  // namespace csidh::service
