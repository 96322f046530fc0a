#include "daemon/groupaction/engine.h"

#include <algorithm>
#include <ranges>

#include "daemon/groupaction/action.h"
#include "daemon/groupaction/backend.h"
#include "daemon/groupaction/fastest.h"
#include "daemon/groupaction/validation.h"

namespace csidh {

bool refuses_public_key(const Error& error) {
  constexpr Reason kVerdicts[] = {Reason::wrong_length, Reason::not_reduced,       Reason::singular,
                                  Reason::base_curve,   Reason::not_supersingular, Reason::on_surface};
  return error.code == Code::invalid_argument && std::ranges::count(kVerdicts, error.reason) > 0;
}

Status Action::finish(Random& random) {
  while (!done()) {
    if (auto stepped = step(random); !stepped) return stepped;
  }
  return Ok{};
}

Validation::Validation(const Backend& backend, const Field& field, std::span<const ByteView> public_keys)
    : backend_(backend), field_(field) {
  for (const ByteView key : public_keys) {
    const Status checked = groupaction::check_encoding(field, key);
    if (checked) untested_.push_back(answers_.size());
    answers_.push_back(checked ? Result(ValidCurve(field, {key.begin(), key.end()})) : checked.error());
  }
}

Validation::~Validation() = default;

bool Validation::step(Random& random) {
  if (untested_.empty()) return true;
  if (!test_) {
    const fp::Arithmetic& chosen = backend_.best_for(field_, untested_.size());
    std::vector<ByteView> curves(std::min(chosen.lanes, untested_.size()));
    for (std::size_t lane = 0; lane < curves.size(); ++lane) curves[lane] = answers_[untested_[lane]]->bytes();
    test_ = std::make_unique<groupaction::CurveTest>(chosen, field_, curves);
  }
  const std::vector<Status> verdicts = test_->step(random);
  if (verdicts.empty()) return false;
  for (std::size_t lane = 0; lane < verdicts.size(); ++lane) {
    if (!verdicts[lane]) answers_[untested_[lane]] = verdicts[lane].error();
  }
  untested_.erase(untested_.begin(), untested_.begin() + std::ssize(verdicts));
  test_.reset();
  return untested_.empty();
}

std::size_t engine_stack_bytes() {
  // As much again is for the frames above a step, and for a sanitizer's larger ones.
  return 2 * groupaction::wiped_stack_bytes(std::ranges::max(fields(), {}, &Field::bits)) + 32 * 1024;
}

Result<Engine> Engine::create(std::string_view backend) {
  if (backend == "auto") return Engine();
  std::string usable = "auto";
  for (const Backend& each : backends()) {
    if (!each.supported) continue;
    if (backend == each.name) return Engine(each);
    usable.append(", ").append(each.name);
  }
  const auto known = std::ranges::find(backends(), backend, &Backend::name);
  const std::string hint = "; this processor can run " + usable;
  if (known == backends().end()) {
    return Error{Reason::unknown_backend, "there is no backend " + in_quotes(backend) + hint};
  }
  return Error{Reason::unsupported_backend,
               "the backend " + std::string(backend) + " needs " + std::string(known->needs) + hint};
}

std::vector<std::string_view> Engine::backend_names() {
  std::vector<std::string_view> names{"auto"};
  for (const Backend& each : backends()) names.push_back(each.name);
  return names;
}

std::string_view Engine::backend() const { return backend_for(fields().front()).name; }

const Backend& Engine::backend_for(const Field& field) const {
  return backend_ != nullptr ? *backend_ : fastest_for(field);
}

std::string_view Engine::arithmetic(const Field& field, Path path) const {
  const Backend& own = backend_for(field);
  if (path == Path::batched || field.index >= fields().size()) return own.name;
  // Backends without a single path of their own borrow that of a slower one. They know only the served fields.
  for (const Backend& each : std::views::reverse(backends())) {
    if (each.supported && &each.on(path, field) == &own.on(path, field)) return each.name;
  }
  return own.name;
}

bool Engine::batches() const { return backend_for(fields().front()).batches(); }

std::vector<std::size_t> Engine::widths(const Field& field) const {
  std::vector<std::size_t> lanes{1};
  for (const Backend::Width& width : backend_for(field).widths) lanes.push_back(width.lanes);
  return lanes;
}

Path Engine::path_for(const Field& field, std::size_t jobs) const { return backend_for(field).path_for(jobs); }

std::vector<Result<ValidCurve>> Engine::validate(const Field& field, std::span<const ByteView> public_keys,
                                                 Random& random) const {
  Validation validation(backend_for(field), field, public_keys);
  while (!validation.step(random)) {
  }
  return validation.take_answers();
}

Result<ValidCurve> Engine::validate(const Field& field, ByteView public_key, Random& random) const {
  return std::move(validate(field, {&public_key, 1}, random).front());
}

std::unique_ptr<Action> Engine::start(std::span<const Task> tasks, Path path, Method method) const {
  INVARIANT(!tasks.empty());
  return groupaction::start_action(backend_for(tasks[0].curve->field()), tasks, path, method);
}

}  // namespace csidh
