#include "daemon/batcher/fair_queue.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace csidh::batcher {
namespace {

/// A flow without jobs is remembered, so that a pause does not clear its account. This bounds their number.
constexpr std::size_t kMaxIdleFlows = 1024;

/// A proxy may open a connection for each job. The first flows then stand for the rest, so that admission stays cheap.
constexpr std::size_t kMaxFlowsExamined = 64;

/// A member whose jobs all run may be making up for a pause, so a new job leaves it this much of its claim.
constexpr Seconds kRunningCredit(0.5);

/// The time after which work counts 1/e as much towards what its owner is thought to want.
constexpr Seconds kShareMemory(1);

/// A rival that is held back, or has just begun, wants more than it has had.
constexpr double kUnseenDemand = 1.25;

/// Shedding outlasts the last refusal by this at most. HAProxy tries again after a second, so its starts come in waves.
constexpr Seconds kLongestShedding(2);

/// How much of its `backlog` a member that has `used` so much gets done before another reaches `target`.
Seconds served_before(Seconds target, Seconds used, Seconds backlog) {
  return std::clamp(target - used, Seconds::zero(), backlog);
}

}  // namespace

FairQueue::Share& FairQueue::Flow::share() const { return client_->shares[kind_]; }

std::optional<JobId> FairQueue::Flow::newest_starting() const {
  return starting_ > 0 ? std::optional(waiting_.rbegin()->first) : std::nullopt;
}

void FairQueue::Flow::prolong_shedding(Seconds work, Time now) {
  const Seconds left = std::max(sheds_until_, now) - now;
  sheds_until_ = now + std::chrono::duration_cast<Time::duration>(std::min(left + work, kLongestShedding));
}

Seconds FairQueue::Share::recent_by(Time now) const {
  return recent > Seconds::zero() ? recent * std::exp(std::min(0.0, (recent_at - now) / kShareMemory)) : recent;
}

const FairQueue::Share* FairQueue::Client::best(KindSet kinds) const {
  const auto claim = [](const Share& share) { return std::pair(share.used, std::get<JobId>(*share.by_rank.begin())); };
  const Share* found = nullptr;
  for (Kind kind = 0; kind < kMaxKinds; ++kind) {
    if (kinds[kind] && !shares[kind].by_rank.empty() && (found == nullptr || claim(shares[kind]) < claim(*found))) {
      found = &shares[kind];
    }
  }
  return found;
}

FairQueue::Flow& FairQueue::join(const Owner& owner, Kind kind) {
  if (idle_flows_ > kMaxIdleFlows) forget_idle_flows();
  Client& client = clients_[owner.client];
  Share& share = client.shares[kind];
  const auto [place, is_new] = share.flows.try_emplace(owner.connection);
  Flow& flow = place->second;
  flow.client_ = &client;
  flow.kind_ = kind;

  const auto catch_up = [](Seconds& used, Seconds clock, bool is_running) {
    used = std::max(used, is_running ? clock - kRunningCredit : clock);
  };
  if (!waiting_clients_.contains(&client)) catch_up(client.used, all_.clock, client.busy > 0);
  if (share.by_rank.empty()) catch_up(share.used, client.clock, share.busy > 0);
  if (flow.waiting_.empty()) catch_up(flow.used_, share.clock, flow.jobs_ > 0);
  if (flow.jobs_++ > 0) return flow;
  if (!is_new) --idle_flows_;
  if (share.busy++ > 0) return flow;
  if (client.busy++ == 0) ++all_.busy;
  return flow;
}

void FairQueue::leave(Flow& flow) {
  if (--flow.jobs_ > 0) return;
  ++idle_flows_;
  if (--flow.share().busy > 0) return;
  if (--flow.client_->busy == 0) --all_.busy;
}

void FairQueue::forget_idle_flows() {
  std::erase_if(clients_, [](const auto& entry) { return entry.second.busy == 0; });
  for (auto& [name, client] : clients_) {
    for (Share& share : client.shares)
      std::erase_if(share.flows, [](const auto& entry) { return entry.second.jobs_ == 0; });
  }
  idle_flows_ = 0;
}

void FairQueue::unlist(Flow& flow) {
  if (flow.waiting_.empty()) return;
  Share& share = flow.share();
  share.by_rank.erase({flow.used_, flow.waiting_.begin()->first, &flow});
  share.by_length.erase({flow.size_, flow.waiting_.rbegin()->first});
  for (std::size_t* size : {&share.size, &flow.client_->size, &size_by_kind_[flow.kind_]}) *size -= flow.size_;
  --flows_by_kind_[flow.kind_];
  if (flow.client_->best(KindSet().set()) == nullptr) waiting_clients_.erase(flow.client_);
}

void FairQueue::list(Flow& flow) {
  if (flow.waiting_.empty()) return;
  Share& share = flow.share();
  share.by_rank.emplace(flow.used_, flow.waiting_.begin()->first, &flow);
  share.by_length.emplace(flow.size_, flow.waiting_.rbegin()->first);
  for (std::size_t* size : {&share.size, &flow.client_->size, &size_by_kind_[flow.kind_]}) *size += flow.size_;
  ++flows_by_kind_[flow.kind_];
  waiting_clients_.insert(flow.client_);
}

void FairQueue::push(Flow& flow, JobId job, std::size_t lanes) {
  unlist(flow);
  flow.waiting_.emplace(job, lanes);
  flow.size_ += lanes;
  if (is_starting(job)) flow.starting_ += lanes;
  list(flow);
}

void FairQueue::erase(Flow& flow, JobId job) {
  unlist(flow);
  const std::size_t lanes = flow.waiting_.extract(job).mapped();
  flow.size_ -= lanes;
  if (is_starting(job)) flow.starting_ -= lanes;
  if (flow.starting_ == 0) flow.sheds_ = false;
  list(flow);
}

std::optional<JobId> FairQueue::front(KindSet kinds) const {
  std::optional<std::pair<Seconds, JobId>> first;
  for (const Client* client : waiting_clients_) {
    const Share* share = client->best(kinds);
    if (share == nullptr) continue;
    const std::pair candidate(client->used, std::get<JobId>(*share->by_rank.begin()));
    if (!first || candidate < *first) first = candidate;
  }
  if (!first) return std::nullopt;
  return first->second;
}

bool FairQueue::precedes(const Flow& flow, const Flow& other) {
  if (!same_client(flow, other)) return flow.client_->used <= other.client_->used;
  return flow.kind_ != other.kind_ ? flow.share().used <= other.share().used : flow.used_ <= other.used_;
}

void FairQueue::shift(Flow& flow, Seconds cpu) {
  unlist(flow);
  for (Seconds* used : {&flow.used_, &flow.share().used, &flow.client_->used}) *used += cpu;
  list(flow);
}

void FairQueue::charge(Flow& flow, Seconds cpu, Time now) {
  shift(flow, cpu);
  Share& share = flow.share();
  Client& client = *flow.client_;
  share.recent = share.recent_by(now) + cpu;
  share.recent_at = now;

  // A clock gains an equal share of all work, and never lags behind all who wait (as in WF²Q+).
  for (Account* account : std::initializer_list<Account*>{&share, &client, &all_})
    account->clock += cpu / account->busy;
  if (!share.by_rank.empty()) share.clock = std::max(share.clock, std::get<Seconds>(*share.by_rank.begin()));
  if (const Share* first = client.best(KindSet().set())) client.clock = std::max(client.clock, first->used);
  if (!empty()) all_.clock = std::max(all_.clock, std::ranges::min(waiting_clients_, {}, &Client::used)->used);
}

double FairQueue::lanes_ahead(const Flow& flow, std::size_t lanes, Seconds price, Step step) const {
  const Share& share = flow.share();
  const std::size_t own_ahead = flow.size_ - (step == Step::finish ? flow.starting_ : 0);
  const Seconds own = price * (own_ahead + lanes);
  Seconds others{};
  std::size_t seen = 0;
  for (const auto& [used, oldest, other] : share.by_rank) {
    if (used >= flow.used_ + own || seen == kMaxFlowsExamined) break;
    ++seen;
    if (other != &flow) others += served_before(flow.used_ + own, used, price * other->size_);
  }
  if (seen == kMaxFlowsExamined) others = others / seen * share.by_rank.size();

  const Seconds target = flow.client_->used + own + others;
  for (const Client* other : waiting_clients_) {
    if (other != flow.client_) others += served_before(target, other->used, price * other->shares[flow.kind_].size);
  }
  return others / price + static_cast<double>(own_ahead);
}

// Each rival takes what it wants, but no more than we get at its level. So our part is found by bisection.
double FairQueue::workers_left_by(KindSet rivals, const Flow& flow, double workers, Time now) const {
  std::vector<double> own_kinds, other_clients;
  for (const auto& [name, client] : clients_) {
    double wanted = 0;
    for (Kind kind = 0; kind < kMaxKinds; ++kind) {
      if (!rivals[kind]) continue;
      const double rate = kUnseenDemand * (client.shares[kind].recent_by(now) / kShareMemory);
      if (rate > 0 && &client == flow.client_) own_kinds.push_back(rate);
      wanted += rate;
    }
    if (wanted > 0 && &client != flow.client_) other_clients.push_back(wanted);
  }
  const auto with = [](const std::vector<double>& rates, double ours) {
    double total = ours;
    for (const double rate : rates) total += std::min(rate, ours);
    return total;
  };
  double least = 0, most = workers;
  for (int halving = 0; halving < 16; ++halving) {
    const double middle = (least + most) / 2;
    (with(other_clients, with(own_kinds, middle)) <= workers ? least : most) = middle;
  }
  return most;
}

std::optional<JobId> FairQueue::surplus_job(const Flow& flow, std::size_t lanes) const {
  if (empty()) return std::nullopt;
  const auto fullest = [](const Client& client) { return &*std::ranges::max_element(client.shares, {}, &Share::size); };
  const Client& longest = *std::ranges::max(waiting_clients_, {}, &Client::size);
  const Share* share = fullest(longest);
  if (longest.size <= flow.client_->size + lanes) {
    share = fullest(*flow.client_);
    if (share->size <= flow.share().size + lanes) {
      share = &flow.share();
      if (share->size == 0 || std::get<0>(*share->by_length.rbegin()) <= flow.size_ + lanes) return std::nullopt;
    }
  }
  return std::get<1>(*share->by_length.rbegin());
}

}  // namespace csidh::batcher
