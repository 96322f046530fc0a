// The known-answer test that runs before the daemon listens.
#include <algorithm>

#include "daemon/groupaction/action.h"
#include "daemon/groupaction/backend.h"
#include "daemon/groupaction/strategy.h"
#include "daemon/groupaction/validation.h"

namespace csidh {
namespace {

// One round of two steps with secret primes, one of each sign, which is enough to use every formula.
constexpr Group kGroups[] = {{15, 0}, {15, 0}, {15, 0}, {15, 0}, {4, 1}, {4, 1}};
constexpr std::size_t kPositivePrime = 61, kNegativePrime = 66;

/// The first bytes of that key's public key in each field, from tests/oracle.
constexpr std::string_view kAnswers[] = {"2276c511dc700fe8b7d2be2cc03ece9d", "7d7adfba32261af0ac633311784b743c",
                                         "471c4fcb7d706e7cc0d98cc998470904"};

/// About how many multiplications it takes to clear the whole cofactor from a point.
double clearing_cost(const Field& field) {
  double cost = 0;
  for (const auto& prime : groupaction::small_primes(field)) cost += groupaction::chain_cost({&prime, 1});
  return cost;
}

}  // namespace

Status Engine::self_test(const Field& field, std::size_t lanes, Random& random) const {
  const Path path = lanes > 1 ? Path::batched : Path::single;
  std::vector<Group> groups(std::begin(kGroups), std::end(kGroups));
  std::size_t covered = 0;
  for (const Group& group : groups) covered += group.size;
  groups.resize(groups.size() + field.primes.size() - covered, {1, 0});
  const Suite suite{.name = "self-test", .field = &field, .groups = groups};
  const groupaction::Plan plan(suite);

  Bytes exponents(field.primes.size());
  exponents[kPositivePrime] = 1;
  exponents[kNegativePrime] = 0xff;
  const PrivateKey key = *PrivateKey::parse(suite, exponents);
  const ValidCurve base = ValidCurve::base(field);
  const fp::Arithmetic& tested = backend_for(field).on(path, field, lanes);
  const std::vector<Task> tasks(tested.lanes, {&key, &base});
  const auto action = groupaction::start_action(backend_for(field), plan, tasks, path, Method::combined);
  if (auto finished = action->finish(random); !finished) return finished;

  const SecretBytes answer = action->result(0);
  bool right = to_hex(answer).starts_with(std::span(kAnswers)[field.index]);
  for (std::size_t lane = 1; lane < tasks.size(); ++lane) right = right && action->result(lane) == answer;
  if (right) {
    // Validation must accept the answer and, in the lanes of a batch, refuse a damaged one.
    SecretBytes damaged = answer;
    damaged[0] ^= 1;
    std::vector<ByteView> curves(tasks.size(), damaged);
    curves[0] = answer;
    const auto valid = groupaction::supersingular_lanes(tested, field, curves, random);
    if (!valid) return valid.error();
    if ((*valid & ((1U << curves.size()) - 1)) == 1) return Ok{};
  }
  return Error{Reason::self_test_failed,
               "the backend " + std::string(arithmetic(field, path)) + " gave a wrong answer in " +
                   std::string(field.name) +
                   (lanes > 1 ? " in a batch of " + std::to_string(lanes) : " on the single path")};
}

double Engine::cost_in_self_tests(const Suite& suite) {
  double steps = 0, most_steps = 0, step_costs = 0;
  for (const groupaction::GroupPlan& group : groupaction::Plan::of(suite).groups) {
    if (group.bound == 0) continue;
    steps += group.bound;
    most_steps = std::max<double>(most_steps, group.bound);
    // A step has about three points to map, and six to take its prime out of.
    step_costs += group.bound * (isogeny_cost(group.shape_for(3), group.primes, 3) + 6 * group.chain_cost);
  }
  const double rounds = std::max(most_steps, steps / groupaction::kMaxRoundGroups) + 1,
               clearing = clearing_cost(*suite.field);
  return (2 * rounds * clearing + step_costs) / (3.6 * clearing);
}

}  // namespace csidh
