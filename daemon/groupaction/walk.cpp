#include "daemon/groupaction/walk.h"

#include <bit>

#include "daemon/groupaction/isogeny.h"

namespace csidh::groupaction {

// A waiting node has no more points than groups.
static_assert(kMaxRoundGroups - 1 <= kMaxMappedPoints);

Walk::Walk(const fp::Arithmetic& arithmetic, const Plan& plan, unsigned threshold)
    : work_(arithmetic, *plan.suite.field), plan_(plan), threshold_(threshold), curve_(work_) {}

void Walk::begin(std::span<Progress> lanes, std::span<const ByteView> curves) {
  lanes_ = lanes;
  decode(work_, curve_, curves);
}

void Walk::take_curve(std::size_t lane, const Walk& other, std::size_t other_lane) {
  work_.load(curve_.a, lane, other.work_.store(other.curve_.a, other_lane).data());
  work_.load(curve_.d, lane, other.work_.store(other.curve_.d, other_lane).data());
  work_.fp.subtract(curve_.four_c, curve_.a, curve_.d);
}

std::size_t Walk::lanes_needing_more_than(unsigned prime) const {
  return std::ranges::count_if(lanes_, [&](const Progress& lane) {
    return std::ranges::any_of(plan_.groups, [&](const GroupPlan& group) {
      return lane.steps_left[group.index] > 0 && group.primes[0].value > prime;
    });
  });
}

Status Walk::begin_round(unsigned above_prime, Random& random) {
  std::vector<unsigned> steps_left(plan_.groups.size());
  for (const GroupPlan& group : plan_.groups) {
    if (group.primes[0].value <= above_prime) continue;
    for (const Progress& lane : lanes_) {
      steps_left[group.index] = std::max(steps_left[group.index], lane.steps_left[group.index]);
    }
  }
  const auto groups = choose_round(plan_, steps_left, rounds_++);
  strategy_ = Strategy(groups);

  const std::size_t point_bytes = work_.fp.lanes * work_.field.modulus.size_bytes(),
                    coin_bytes = lanes_.size() * kCoinBytes;
  SecretBytes bytes(point_bytes + groups.size() * coin_bytes);
  if (auto filled = random.fill(bytes); !filled) return filled;
  steps_.clear();
  for (const GroupPlan* group : groups) {
    const ByteView coins = ByteView(bytes).subspan(point_bytes + steps_.size() * coin_bytes, coin_bytes);
    steps_.push_back(choose_step(plan_.suite, *group, lanes_, coins));
  }

  while (points_.size() < 2) points_.emplace_back(work_);
  const Workspace::Scope scope(work_);
  const Element seed = work_.take();
  work_.load_random(seed, bytes);
  random_points(work_, points_[0], points_[1], seed, curve_);
  pending_.push_back({0, steps_.size()});
  keep_leaf_point(0);
  twos_to_clear_ = work_.field.power_of_two;
  groups_to_clear_ = plan_.groups.size();
  return Ok{};
}

void Walk::advance() {
  if (twos_to_clear_ > 0) {
    const std::size_t twos = std::min<std::size_t>(twos_to_clear_, kDoublingsAtOnce);
    double_repeatedly(work_, points_at(0), twos, curve_);
    twos_to_clear_ -= twos;
  } else if (groups_to_clear_ > 0) {
    const GroupPlan& group = plan_.groups[groups_to_clear_ - 1];
    clear_from_cofactor(group, primes_cleared_++);
    if (primes_cleared_ == group.primes.size()) {
      primes_cleared_ = 0;
      --groups_to_clear_;
    }
  } else if (pending_.back().end - pending_.back().begin > 1) {
    cut_node();
  } else {
    take_step();
  }
}

std::vector<SecretBytes> Walk::curves() {
  const Workspace::Scope scope(work_);
  const Element encoded = work_.take();
  encode(work_, encoded, curve_);
  std::vector<SecretBytes> curves;
  curves.reserve(lanes_.size());
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) curves.push_back(work_.store(encoded, lane));
  return curves;
}

std::span<const Point> Walk::points_at(std::size_t depth) const {
  return std::span(points_).subspan(2 * depth, pending_[depth].end - pending_[depth].begin == 1 ? 1 : 2);
}

void Walk::keep_leaf_point(std::size_t depth) {
  if (points_at(depth).size() > 1) return;
  copy_if(work_, steps_[pending_[depth].begin].is_negative, points_[2 * depth], points_[2 * depth + 1]);
}

void Walk::clear_from_cofactor(const GroupPlan& group, std::size_t i) {
  const auto step = std::ranges::find(steps_, &group, &Step::group);
  if (step == steps_.end()) return remove_prime(work_, points_at(0), group.primes[i], curve_);
  // All primes but the chosen one: the i-th of them is prime i before the chosen one, and prime i + 1 from there on.
  if (i + 1 == group.primes.size()) return;
  LaneMask passed;
  for (std::size_t earlier = 0; earlier <= i; ++earlier) passed |= step->candidates[earlier].lanes;
  const Candidate either[] = {{&group.primes[i], ~passed}, {&group.primes[i + 1], passed}};
  remove_prime(work_, points_at(0), either, curve_);
}

void Walk::remove_steps(std::size_t depth, std::size_t begin, std::size_t end) {
  keep_leaf_point(depth);
  for (std::size_t i = begin; i < end; ++i) remove_prime(work_, points_at(depth), steps_[i].prime(), curve_);
}

// The waiting child loses the other's primes now, so it no longer matters which of those steps turn out real.
void Walk::cut_node() {
  const std::size_t depth = pending_.size() - 1;
  const auto [begin, end] = pending_.back();
  const std::size_t cut = strategy_.cut(begin, end);
  while (points_.size() < 2 * depth + 4) points_.emplace_back(work_);
  copy(work_, points_[2 * depth + 2], points_[2 * depth]);
  copy(work_, points_[2 * depth + 3], points_[2 * depth + 1]);
  pending_.back() = {cut, end};
  pending_.push_back({begin, cut});
  remove_steps(depth, begin, cut);
  remove_steps(depth + 1, cut, end);
}

void Walk::take_step() {
  const Step& step = steps_[pending_.back().begin];
  const Point kernel = points_at(pending_.size() - 1)[0];
  pending_.pop_back();

  // Public: after the coin, every prime of the group fails equally often, with either sign, real or dummy.
  const LaneSet kept = declassify(~work_.fp.is_zero(kernel.z) & step.passes_coin & LaneMask(step.needed));
  if (kept == 0 || std::popcount(static_cast<unsigned>(step.needed & ~kept)) > static_cast<int>(threshold_)) return;

  std::vector<Point> waiting;
  for (std::size_t depth = 0; depth < pending_.size(); ++depth) {
    for (const Point& point : points_at(depth)) waiting.push_back(point);
  }
  apply_isogeny(work_, curve_, kernel, step.prime(), step.group->shape_for(waiting.size()), waiting,
                LaneMask(kept) & step.is_real);
  record_step(step, kept, lanes_);
}

}  // namespace csidh::groupaction
