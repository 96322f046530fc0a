// Waiting jobs, in the order that shares CPU time equally: between clients, each client's between its kinds of job, and
// each kind's between the client's connections.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "daemon/batcher/types.h"

namespace csidh::batcher {

/// Whoever has used the least CPU time goes next: deficit round-robin with a vanishing quantum. Each of the three
/// levels has a clock, which shows what a member that was always busy would have used by now. A member that has
/// been idle is moved up to the clock, so nobody can save up a claim. Sizes are counted in lanes.
class FairQueue {
  struct Client;
  struct Share;

 public:
  /// One connection's jobs of one kind. They go in the order of their ids.
  class Flow {
   public:
    /// The lanes of its waiting jobs that start a handshake.
    [[nodiscard]] std::size_t starting() const { return starting_; }
    [[nodiscard]] std::optional<JobId> newest_starting() const;

    /// It lasts until no such job waits.
    void begin_shedding() { sheds_ = starting_ > 0; }
    /// Makes it last until the `work` of a refused job could have been done too.
    void prolong_shedding(Seconds work, Time now);
    [[nodiscard]] bool sheds(Time now) const { return sheds_ || now < sheds_until_; }

   private:
    friend FairQueue;
    Client* client_ = nullptr;
    Kind kind_ = 0;
    Seconds used_{};
    std::map<JobId, std::size_t> waiting_;  ///< With their lanes.
    std::size_t size_ = 0, starting_ = 0;
    std::size_t jobs_ = 0;  ///< Waiting or not.
    bool sheds_ = false;
    Time sheds_until_;

    [[nodiscard]] Share& share() const;
  };

  /// The flow for one new job. It stays valid until that job's `leave`.
  Flow& join(const Owner& owner, Kind kind);
  void leave(Flow& flow);

  /// A job of no lanes only keeps its owner's claim.
  void push(Flow& flow, JobId job, std::size_t lanes);
  void erase(Flow& flow, JobId job);

  [[nodiscard]] bool empty() const { return waiting_clients_.empty(); }
  [[nodiscard]] bool has(Kind kind) const { return flows_by_kind_[kind] > 0; }
  [[nodiscard]] std::size_t size(Kind kind) const { return size_by_kind_[kind]; }

  /// The job that is next, among these kinds.
  [[nodiscard]] std::optional<JobId> front(KindSet kinds) const;

  /// Whether `flow` has at least as good a claim as `other`.
  static bool precedes(const Flow& flow, const Flow& other);
  static bool same_client(const Flow& flow, const Flow& other) { return flow.client_ == other.client_; }

  /// Accounts for work that was done.
  void charge(Flow& flow, Seconds cpu, Time now);

  /// Moves a flow back in the order, or forward again, while the lanes of a batch are dealt out.
  void shift(Flow& flow, Seconds cpu);

  /// The lanes of its kind that would go before a new job of `flow` with `lanes`, if each costs `price`.
  [[nodiscard]] double lanes_ahead(const Flow& flow, std::size_t lanes, Seconds price, Step step) const;

  /// How many of `workers` the kind of `flow` would get for its client, if the `rivals` go on wanting what they did.
  [[nodiscard]] double workers_left_by(KindSet rivals, const Flow& flow, double workers, Time now) const;

  /// The newest job of whoever has most waiting, if that is more than `flow` would have with `lanes` more.
  [[nodiscard]] std::optional<JobId> surplus_job(const Flow& flow, std::size_t lanes) const;

 private:
  using Rank = std::tuple<Seconds, JobId, const Flow*>;  ///< Time used, then the oldest job.

  struct Account {
    Seconds used{};
    Seconds clock{};       ///< For its members.
    std::size_t busy = 0;  ///< Members that have jobs.
    std::size_t size = 0;
  };

  /// One client's jobs of one kind.
  struct Share : Account {
    std::map<std::uint64_t, Flow> flows;
    // Only flows with waiting jobs are in the sets.
    std::set<Rank> by_rank;
    std::set<std::tuple<std::size_t, JobId>> by_length;  ///< With each flow's newest job.
    Seconds recent{};                                    ///< CPU time, in which older work counts for less and less.
    Time recent_at;

    [[nodiscard]] Seconds recent_by(Time now) const;
  };

  struct Client : Account {
    std::array<Share, kMaxKinds> shares;

    [[nodiscard]] const Share* best(KindSet kinds) const;
  };

  void unlist(Flow& flow);
  void list(Flow& flow);
  void forget_idle_flows();

  std::map<std::string, Client> clients_;
  std::set<const Client*> waiting_clients_;
  Account all_;
  std::size_t idle_flows_ = 0;
  std::array<std::size_t, kMaxKinds> size_by_kind_{}, flows_by_kind_{};
};

}  // namespace csidh::batcher
