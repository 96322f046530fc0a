// Times whole operations from bytes to bytes, with their random draws.
#include "research/sike/benchmark.h"

#include <chrono>

#include "lib/base/random.h"

namespace csidh::sike {
namespace {

constexpr std::size_t kMostRounds = 100'000;  // Bounds the memory.

Result<std::vector<SecretBytes>> draw(std::size_t count, std::size_t size, std::uint8_t last_byte_mask = 0xff) {
  std::vector<SecretBytes> drawn(count, SecretBytes(size));
  for (SecretBytes& bytes : drawn) {
    if (const Status filled = SystemRandom().fill(bytes); !filled) return filled.error();
    bytes.back() &= last_byte_mask;
  }
  return drawn;
}

Result<OperationCosts> exchange(Kem& kem, const Parameters& parameters, Clock clock) {
  const double start = clock();
  const auto seeds = draw(kem.lanes(), parameters.seed_bytes(), parameters.last_byte_mask(3));
  const auto keys = seeds ? kem.generate(views_of(*seeds)) : seeds;
  if (!keys) return keys.error();

  const double generated = clock();
  const auto public_keys = slices_of(views_of(*keys), parameters.seed_bytes(), parameters.public_key_bytes());
  const auto messages = draw(kem.lanes(), parameters.message_bytes);
  const auto sent = messages ? kem.encapsulate(public_keys, views_of(*messages)) : messages.error();
  if (!sent) return sent.error();

  const double encapsulated = clock();
  std::vector<ByteView> ciphertexts;
  for (const Encapsulation& each : *sent) ciphertexts.emplace_back(each.ciphertext);
  const auto received = kem.decapsulate(views_of(*keys), ciphertexts);
  if (!received) return received.error();

  const double end = clock();
  if (!std::ranges::equal(*received, *sent, {}, {}, &Encapsulation::secret)) {
    return Error{Code::internal, "decapsulation gave another secret than encapsulation"};
  }
  return OperationCosts{generated - start, encapsulated - generated, end - encapsulated};
}

}  // namespace

Result<OperationCosts> measure_operations(Kem& kem, const Parameters& parameters, Clock clock, double seconds) {
  if (auto planned = exchange(kem, parameters, clock); !planned) return planned;
  std::vector<OperationCosts> rounds;
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  do {
    auto round = exchange(kem, parameters, clock);
    if (!round) return round;
    rounds.push_back(*round);
  } while (std::chrono::steady_clock::now() < end && rounds.size() < kMostRounds);

  const auto median = [&](double OperationCosts::* operation) {
    std::ranges::sort(rounds, {}, operation);
    return rounds[rounds.size() / 2].*operation / static_cast<double>(kem.lanes());
  };
  return OperationCosts{median(&OperationCosts::generate), median(&OperationCosts::encapsulate),
                        median(&OperationCosts::decapsulate)};
}

ProductCosts measure_products(const Parameters& parameters, const Machine& machine) {
  constexpr int kPairs = 16;  // Long beside a reading of the clock.
  Extension field(*machine.arithmetic, parameters);
  std::array<Fp2, 4> values;
  for (Fp2& value : values) field.load(value = field.take(), 2);
  const auto each = [&](const auto& queue) {
    const double all = cost_of(machine.clock, [&] {
      for (std::size_t pair = 0; pair < kPairs; ++pair) {
        const std::size_t from = 2 * (pair % 2), to = 2 - from;
        for (const std::size_t i : {0, 1}) queue(values[to + i], values[from + i]);
        field.run();
      }
    });
    return all / static_cast<double>(2 * kPairs * machine.arithmetic->lanes);
  };
  return {each([&](const Fp2& out, const Fp2& a) { field.multiply(out, a, field.factor(out)); }),
          each([&](const Fp2& out, const Fp2& a) { field.square(out, a); })};
}

}  // namespace csidh::sike
