// Times each formula. They take constant time, so any values will do.
#include "research/sike/costs.h"

namespace csidh::sike {

Costs measure_costs(const fp::Arithmetic& arithmetic, const Parameters& parameters, unsigned degree, Clock clock) {
  Formulas formulas(arithmetic, parameters);
  const Curve curve = formulas.take_curve();
  const Prepared kernel = formulas.take_prepared();
  std::array<Point, kMaxSideBySide> points;
  std::array<Evaluation, kMaxSideBySide> evaluations;
  for (std::size_t i = 0; i < points.size(); ++i) {
    points[i] = formulas.take_point();
    formulas.field.load(points[i].x, 2);
    formulas.field.load(points[i].z, 1);
    evaluations[i] = {&points[i], &kernel};
  }

  Costs costs{};
  costs.generate = cost_of(clock, [&] { formulas.generate(degree, kernel, curve, points[0]); });
  costs.multiply = cost_of(clock, [&] { formulas.multiply(degree, points[0], points[0], curve); });
  costs.ladder_addition = cost_of(clock, [&] { formulas.add(points[0], kernel, points[1]); });
  costs.ladder_doubling = cost_of(clock, [&] {
    formulas.prepare(kernel, points[0]);
    formulas.double_prepared(points[0], kernel, curve);
  });
  for (std::size_t i = 0; i < evaluations.size(); ++i) {
    costs.evaluate[i] = cost_of(clock, [&] { formulas.evaluate(degree, std::span(evaluations).first(i + 1)); });
  }
  return costs;
}

}  // namespace csidh::sike
