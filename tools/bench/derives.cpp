// Times whole exchanges.
#include "daemon/groupaction/operation.h"
#include "tools/bench/measurements.h"

namespace csidh::bench {

Result<Derives> Derives::create(const Backend& backend, const Suite& suite, Path path, Method method,
                                std::size_t jobs_in_batch) {
  Derives derives(backend, suite, path, method);
  SystemRandom random;
  Operation peer{Operation::Kind::generate_key_pair, &suite};
  if (const Status made = compute(derives.engine_, {&peer, 1}, random); !made) return made.error();
  derives.peers_.assign(path == Path::batched ? jobs_in_batch : 1, {peer.public_key.begin(), peer.public_key.end()});
  return derives;
}

Result<double> Derives::run(const PrivateKey* key) {
  SystemRandom random;
  std::vector<SecretBytes> private_keys;
  while (private_keys.size() < lanes()) {
    const auto fresh = PrivateKey::generate(*suite_, random);
    if (!fresh) return fresh.error();
    private_keys.push_back((key != nullptr ? *key : *fresh).encode());
  }
  Status status = Ok{};
  const double seconds = seconds_for([&] { status = exchange(private_keys); });
  if (!status) return status.error();
  return seconds;
}

Result<double> Derives::typical(double seconds) {
  double spent = 0;
  std::vector<double> runs;
  do {
    const auto taken = run();
    if (!taken) return taken.error();
    spent += *taken;
    runs.push_back(*taken);
  } while (spent < seconds);
  return median(runs) / static_cast<double>(lanes());
}

// The shared curves become the next peers, so a wrong one fails validation.
Status Derives::exchange(std::span<const SecretBytes> private_keys) {
  SystemRandom random;
  const auto curves = engine_.validate(*suite_->field, std::vector<ByteView>(peers_.begin(), peers_.end()), random);
  std::vector<PrivateKey> keys;
  keys.reserve(lanes());
  std::vector<Task> tasks;
  for (std::size_t lane = 0; lane < lanes(); ++lane) {
    auto key = PrivateKey::parse(*suite_, private_keys[lane]);
    if (!key) return key.error();
    if (!curves[lane]) return curves[lane].error();
    tasks.push_back({&keys.emplace_back(std::move(*key)), &*curves[lane]});
  }
  const auto action = engine_.start(tasks, path_, method_);
  if (auto finished = action->finish(random); !finished) return finished;
  for (std::size_t lane = 0; lane < lanes(); ++lane) peers_[lane] = action->result(lane);
  return Ok{};
}

}  // namespace csidh::bench
