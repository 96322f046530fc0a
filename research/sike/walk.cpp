// Runs a schedule. Its order is public and the same for every key, and the scalar only ever selects through masks.
#include "research/sike/walk.h"

#include <thread>

#include "lib/base/thread.h"

namespace csidh::sike {
namespace {

/// Some tens of microseconds. After that the other thread has probably lost its core, and may need ours.
constexpr int kSpinsBeforeYielding = 50'000;

Chain chain_of(const Parameters& parameters, unsigned side, std::size_t carried) {
  if (side == 3) return {3, 3, parameters.threes, carried};
  return {4, parameters.twos % 2 == 0 ? 4U : 2U, fp::divide_up(parameters.twos, 2), carried};
}

}  // namespace

Walk::Walk(const fp::Arithmetic& arithmetic, const Parameters& parameters, unsigned side, Gives gives,
           std::size_t threads, Clock clock)
    : parameters_(parameters),
      lanes_(arithmetic.lanes),
      side_(side),
      gives_(gives),
      chain_(chain_of(parameters, side, gives == Gives::invariant ? 0 : 3)),
      costs_(measure_costs(arithmetic, parameters, chain_.degree, clock)),
      schedule_(plan(threads)) {
  while (formulas_.size() < threads) formulas_.push_back(std::make_unique<Formulas>(arithmetic, parameters));
  Formulas& formulas = *formulas_[0];
  curve_ = formulas.take_curve();
  multiple_ = formulas.take_point();
  difference_ = formulas.take_point();
  while (points_.size() < kMaxPoints) points_.push_back(formulas.take_point());
  while (kernels_.size() < (schedule_.in_order ? 1 : chain_.length)) kernels_.push_back(formulas.take_prepared());

  multiples_.push_back(formulas.take_prepared());
  if (gives != Gives::public_key) return;
  load(std::array{parameters.basis(side)});
  formulas.prepare(multiples_.back(), multiple_);
  while (multiples_.size() < parameters.scalar_bits(side)) {
    formulas.double_prepared(multiple_, multiples_.back(), curve_);
    formulas.prepare(multiples_.emplace_back(formulas.take_prepared()), multiple_);
  }
}

Schedule Walk::plan(std::size_t threads) const {
  const double bit = costs_.ladder_addition + (gives_ == Gives::public_key ? 0 : costs_.ladder_doubling);
  const std::size_t widest = lanes_ == 8 ? 1 : kMaxSideBySide;  // Eight jobs fill every vector by themselves.
  return best_schedule(chain_, costs_, bit * static_cast<double>(parameters_.scalar_bits(side_)), threads, widest);
}

void Walk::load(std::span<const ByteView> starts) {
  Extension& field = formulas_[0]->field;
  const auto load_point = [&](const Point& point, std::span<const ByteView> lanes, std::size_t index) {
    field.load(point.x, lanes, index * parameters_.element_bytes());
    field.load(point.z, 1);
  };
  for (std::size_t i = 0; i < chain_.carried; ++i) load_point(points_[i], std::array{parameters_.basis(5 - side_)}, i);
  const Point& kernel = points_[chain_.carried];
  load_point(kernel, starts, 0);
  load_point(multiple_, starts, 1);
  load_point(difference_, starts, 2);
  formulas_[0]->recover_curve(curve_, kernel.x, multiple_.x, difference_.x);
}

// P + scalar·Q by the three-point ladder, from the lowest bit up. A one adds 2^i·Q to the kernel, and a zero takes it
// from the difference, so the two change places for a zero.
void Walk::ladder(std::span<const ByteView> scalars) {
  Formulas& formulas = *formulas_[0];
  const Point& kernel = points_[chain_.carried];
  LaneMask swapped;
  const auto set_swapped = [&](LaneMask wanted) {
    const LaneMask change = (wanted & ~swapped) | (~wanted & swapped);
    formulas.field.swap_if(change, kernel.x, difference_.x);
    formulas.field.swap_if(change, kernel.z, difference_.z);
    swapped = wanted;
  };
  for (std::size_t bit = 0; bit < parameters_.scalar_bits(side_); ++bit) {
    LaneMask is_one;
    for (std::size_t lane = 0; lane < scalars.size(); ++lane) {
      is_one |= LaneMask(lane, Mask::from_bit(scalars[lane][bit / 8] >> bit % 8));
    }
    set_swapped(~is_one);
    if (gives_ != Gives::public_key) {
      formulas.prepare(multiples_[0], multiple_);
      formulas.double_prepared(multiple_, multiples_[0], curve_);
    }
    formulas.add(kernel, multiples_[bit % multiples_.size()], difference_);
  }
  set_swapped({});
}

void Walk::perform(Formulas& formulas, std::span<const Task> tasks) {
  const auto kernel_of = [&](const Task& task) { return &kernels_[schedule_.in_order ? 0 : task.isogeny]; };
  const Task& first = tasks[0];
  if (first.kind == Task::Kind::multiply) {
    for (std::size_t i = 0; i < first.times; ++i) {
      formulas.multiply(first.degree, points_[first.point + 1], points_[first.point + (i > 0 ? 1 : 0)], curve_);
    }
  } else if (first.kind == Task::Kind::generate) {
    formulas.generate(first.degree, *kernel_of(first), curve_, points_[first.point]);
  } else {
    std::array<Evaluation, kMaxSideBySide> evaluations{};
    for (std::size_t i = 0; i < tasks.size(); ++i) evaluations[i] = {&points_[tasks[i].point], kernel_of(tasks[i])};
    formulas.evaluate(first.degree, std::span(evaluations).first(tasks.size()));
  }
}

// A step waits only for steps that were scheduled before it, so the wait ends within the walk's own work.
bool Walk::wait_for(std::size_t thread, std::size_t steps) const {
  for (int spins = 0; progress_[thread].steps.load(std::memory_order_acquire) < steps;) {
    if (++spins < kSpinsBeforeYielding) continue;
    if (abandoned_) return false;
    std::this_thread::yield();
    spins = 0;
  }
  return true;
}

void Walk::follow(std::size_t thread, std::span<const ByteView> scalars) {
  std::size_t done = 0;
  std::array<std::size_t, kMaxThreads> awaited{};  // Asking again would fetch the other core's cache line.
  for (const Step& step : schedule_.threads[thread]) {
    for (std::size_t other = 0; other < formulas_.size(); ++other) {
      if (step.after[other] <= awaited[other]) continue;
      awaited[other] = step.after[other];
      if (!wait_for(other, awaited[other])) return;
    }
    step.tasks[0].kind == Task::Kind::ladder ? ladder(scalars) : perform(*formulas_[thread], step.tasks);
    progress_[thread].steps.store(++done, std::memory_order_release);
  }
}

std::vector<SecretBytes> Walk::results(std::size_t lanes) {
  Formulas& formulas = *formulas_[0];
  const auto ratios = std::span(points_).first(chain_.carried + (gives_ == Gives::public_key ? 0 : 1));
  if (gives_ != Gives::public_key) formulas.invariant(ratios.back(), curve_);
  formulas.normalise(ratios);
  std::vector<SecretBytes> encoded(lanes);
  for (const Point& ratio : ratios) formulas.field.store(encoded, ratio.x);
  return encoded;
}

Result<std::vector<SecretBytes>> Walk::run(std::span<const ByteView> scalars, std::span<const ByteView> starts) {
  INVARIANT(!scalars.empty() && scalars.size() <= lanes_);
  INVARIANT(starts.size() == (gives_ == Gives::public_key ? 0 : scalars.size()));
  for (const ByteView scalar : scalars) INVARIANT(scalar.size() == parameters_.scalar_bytes(side_));
  for (Progress& progress : progress_) progress.steps = 0;
  abandoned_ = false;

  // The other threads start up during the ladder, and end during the inversion.
  std::vector<std::unique_ptr<Thread>> helpers;
  for (std::size_t thread = 1; thread < formulas_.size(); ++thread) {
    auto helper = Thread::start("walk", kStackBytes, [this, thread] { follow(thread, {}); });
    if (!helper) {
      abandoned_ = true;
      return helper.error();
    }
    helpers.push_back(std::move(*helper));
  }
  const ByteView basis = parameters_.basis(side_);
  load(starts.empty() ? std::span(&basis, 1) : starts);
  follow(0, scalars);
  for (std::size_t thread = 1; thread < formulas_.size(); ++thread) wait_for(thread, schedule_.threads[thread].size());
  return results(scalars.size());
}

}  // namespace csidh::sike
