#include "daemon/groupaction/action.h"

#include <optional>
#include <ranges>

#include "daemon/groupaction/backend.h"
#include "daemon/groupaction/timing_mode.h"
#include "daemon/groupaction/walk.h"

namespace csidh::groupaction {
namespace {

/// Far more rounds than a working generator ever needs. One that is stuck could fail the same step for ever.
constexpr std::size_t kMaxRounds = 4096;

/// A suite's threshold is for eight lanes.
unsigned threshold_of(Method method, const Suite& suite, std::size_t lanes) {
  if (method == Method::combined) return (suite.combined_threshold * lanes + kLanes - 1) / kLanes;
  return method == Method::extra_dummy ? lanes : 0;
}

/// All lanes walk together while that pays. Those that are not done then go on in narrower batches, or singly.
class HybridAction final : public Action {
 public:
  HybridAction(const Backend& backend, std::span<const Task> tasks, Path path, Method method)
      : backend_(backend),
        suite_(tasks[0].key->suite()),
        plan_(Plan::of(suite_)),
        method_(method),
        all_(walk_on(backend.on(path, *suite_.field, tasks.size()))),
        unbatched_up_to_(path == Path::batched && method == Method::extra_infinity ? suite_.largest_unbatched_prime
                                                                                   : 0) {
    std::vector<ByteView> curves;
    for (const Task& task : tasks) {
      progress_.emplace_back(*task.key);
      curves.push_back(task.curve->bytes());
    }
    all_.begin(progress_, curves);
    const auto is_zero = [](std::uint8_t byte) { return byte == 0; };
    if (std::ranges::all_of(curves | std::views::join, is_zero)) all_.use_base_point();
  }

  Status step(Random& random) override {
    const DataIndependentTiming timing;
    const StackWiper wiper{wiped_stack_bytes(*suite_.field)};
    const std::size_t limit = products() + products_per_step(*suite_.field);
    while (!done() && products() < limit) {
      if (auto advanced = advance(random); !advanced) return advanced;
    }
    return Ok{};
  }

  [[nodiscard]] bool done() const override { return !results_.empty(); }
  [[nodiscard]] SecretBytes result(std::size_t task) const override { return results_.at(task); }

 private:
  struct StackWiper {
    std::size_t bytes;
    ~StackWiper() { wipe_stack(bytes); }
  };

  /// Some of the lanes, taken out of `all_` to go on by themselves.
  struct Stragglers {
    Stragglers(const HybridAction& action, const fp::Arithmetic& arithmetic) : walk(action.walk_on(arithmetic)) {}
    Walk walk;
    std::vector<std::size_t> lanes;
    std::vector<Progress> progress;
  };

  [[nodiscard]] Walk walk_on(const fp::Arithmetic& arithmetic) const {
    return {arithmetic, *plan_, threshold_of(method_, suite_, arithmetic.lanes)};
  }

  [[nodiscard]] std::size_t products() const {
    return all_.products() + earlier_products_ + (stragglers_ ? stragglers_->walk.products() : 0);
  }

  [[gnu::noinline]] Status advance(Random& random) {
    Walk& walk = stragglers_ ? stragglers_->walk : all_;
    const unsigned above_prime = stragglers_ ? 0 : unbatched_up_to_;
    if (walk.in_round()) {
      walk.advance();
      return Ok{};
    }
    const std::size_t busy = walk.lanes_needing_more_than(above_prime);
    const bool suits =
        busy == walk.jobs() || (busy > 0 && backend_.best_for(*suite_.field, busy).lanes == walk.width());
    if (!suits) {
      regroup();
      return Ok{};
    }
    if (++rounds_ > kMaxRounds) return Error{Reason::randomness_failed, "the random points keep failing"};
    return walk.begin_round(above_prime, random);
  }

  void regroup() {
    if (stragglers_) {
      for (std::size_t i = 0; i < stragglers_->lanes.size(); ++i) {
        all_.take_curve(stragglers_->lanes[i], stragglers_->walk, i);
        progress_[stragglers_->lanes[i]] = std::move(stragglers_->progress[i]);
      }
      earlier_products_ += stragglers_->walk.products();
    }
    std::vector<std::size_t> busy;
    for (std::size_t lane = 0; lane < progress_.size(); ++lane) {
      if (!progress_[lane].done()) busy.push_back(lane);
    }
    if (busy.empty()) {
      stragglers_.reset();
      results_ = all_.curves();
      return;
    }
    // The extra-infinity method leaves all that remains to the single path.
    const fp::Arithmetic& arithmetic = backend_.best_for(*suite_.field, unbatched_up_to_ > 0 ? 1 : busy.size());
    busy.resize(std::min(busy.size(), arithmetic.lanes));
    Stragglers& next = stragglers_.emplace(*this, arithmetic);
    next.lanes = std::move(busy);
    for (const std::size_t lane : next.lanes) next.progress.push_back(std::move(progress_[lane]));
    next.walk.begin(next.progress, {});
    for (std::size_t i = 0; i < next.lanes.size(); ++i) next.walk.take_curve(i, all_, next.lanes[i]);
  }

  const Backend& backend_;
  const Suite& suite_;
  std::shared_ptr<const Plan> plan_;
  Method method_;
  std::vector<Progress> progress_;
  Walk all_;
  unsigned unbatched_up_to_;
  std::optional<Stragglers> stragglers_;
  std::size_t earlier_products_ = 0;
  std::size_t rounds_ = 0;
  std::vector<SecretBytes> results_;
};

}  // namespace

std::unique_ptr<Action> start_action(const Backend& backend, std::span<const Task> tasks, Path path, Method method) {
  INVARIANT(!tasks.empty() && tasks.size() <= (path == Path::batched ? kLanes : 1));
  INVARIANT(path == Path::single || backend.batches());
  const Suite& suite = tasks[0].key->suite();
  for (const Task& task : tasks) INVARIANT(&task.key->suite() == &suite && &task.curve->field() == suite.field);
  const DataIndependentTiming timing;
  return std::make_unique<HybridAction>(backend, tasks, path, method);
}

}  // namespace csidh::groupaction
