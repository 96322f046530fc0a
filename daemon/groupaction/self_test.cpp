// The known-answer test that runs before the daemon listens.
#include <algorithm>

#include "daemon/groupaction/backend.h"
#include "daemon/groupaction/strategy.h"
#include "daemon/groupaction/validation.h"

namespace csidh {
Status Engine::self_test(const Field& field, std::size_t lanes, Random& random) const {
  const Path path = lanes > 1 ? Path::batched : Path::single;
  // One round of two steps with secret primes, one of each sign, is enough to use every formula. They lie among the
  // eight primes from the 61st on, or the last eight. `self_test_answer` in tests/oracle takes the same key.
  const std::size_t first = std::min<std::size_t>(60, field.primes.size() - 8);
  std::vector<Group> groups(field.primes.size() - 6, {1, 0});
  groups.at(first) = groups.at(first + 1) = {4, 1};
  const Suite suite{.name = "self-test", .field = &field, .groups = groups};
  Bytes exponents(field.primes.size());
  exponents[first + 1] = 1;
  exponents[first + 6] = 0xff;
  const PrivateKey key = *PrivateKey::parse(suite, exponents);
  const ValidCurve base = ValidCurve::base(field);
  const fp::Arithmetic& tested = backend_for(field).on(path, field, lanes);
  const std::vector<Task> tasks(tested.lanes, {&key, &base});
  const auto action = start(tasks, path);
  if (auto finished = action->finish(random); !finished) return finished;

  const SecretBytes answer = action->result(0);
  bool right = to_hex(answer).starts_with(field.self_test_answer);
  for (std::size_t lane = 1; lane < tasks.size(); ++lane) right = right && action->result(lane) == answer;
  if (right) {
    // Validation must accept the answer and, in the lanes of a batch, refuse a damaged one.
    SecretBytes damaged = answer;
    damaged[0] ^= 1;
    std::vector<ByteView> curves(tasks.size(), damaged);
    curves[0] = answer;
    const auto verdicts = groupaction::check_curves(tested, field, curves, random);
    if (!verdicts[0] && !refuses_public_key(verdicts[0].error())) return verdicts[0];
    if (verdicts[0] && std::ranges::count(verdicts, true, &Status::operator bool) == 1) return Ok{};
  }
  return Error{Reason::self_test_failed,
               "the backend " + std::string(arithmetic(field, path)) + " gave a wrong answer in " +
                   std::string(field.name) +
                   (lanes > 1 ? " in a batch of " + std::to_string(lanes) : " on the single path")};
}

double Engine::cost_in_self_tests(const Suite& suite) {
  double steps = 0, most_steps = 0, step_costs = 0;
  const auto plan = groupaction::Plan::of(suite);
  for (const groupaction::GroupPlan& group : plan->groups) {
    if (group.bound == 0) continue;
    steps += group.bound;
    most_steps = std::max<double>(most_steps, group.bound);
    // A step has about three points to map, and six to take its prime out of.
    step_costs += group.bound * (isogeny_cost(group.shape_for(3), group.primes, 3) + 6 * group.chain_cost);
  }
  const double rounds = std::max(most_steps, steps / groupaction::kMaxRoundGroups) + 1,
               clearing = groupaction::clearing_cost(*suite.field);
  return (2 * rounds * clearing + step_costs) / (3.6 * clearing);
}

}  // namespace csidh
