// What an action leaves behind on the stack and the heap, and what it does when the heap is full.
#include <malloc.h>
#include <pthread.h>

#include <cstring>
#include <functional>

#include "daemon/groupaction/action.h"
#include "tests/groupaction/helpers.h"

namespace {

thread_local void (*before_free)(const void* memory, std::size_t size) = nullptr;
thread_local std::size_t allocations_left = SIZE_MAX;

}  // namespace

void* operator new(std::size_t size) {
  void* memory = allocations_left-- == 0 ? nullptr : std::calloc(1, size + 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::calloc(1, size + 1); }

void operator delete(void* memory) noexcept {
  if (before_free != nullptr && memory != nullptr) before_free(memory, malloc_usable_size(memory));
  std::free(memory);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }

namespace csidh::test {
namespace {

constexpr std::uint8_t kUntouched = 0xa5;

struct StackUse {
  std::size_t deepest;       ///< Bytes below the caller's frame that were written.
  std::size_t deepest_left;  ///< The same, for what is not zero afterwards, but for the wiper's own last frames.
};

[[maybe_unused]] StackUse stack_use(const std::function<void()>& work) {
  struct Run {
    const std::function<void()>& work;
    Bytes stack = Bytes(4 * engine_stack_bytes(), kUntouched);
    StackUse use{};
  } run{work};
  const auto body = [](void* argument) -> void* {
    auto& [function, stack, use] = *static_cast<Run*>(argument);
    const auto* top = static_cast<const std::uint8_t*>(__builtin_frame_address(0));
    function();
    const std::uint8_t* byte = stack.data();
    while (*byte == kUntouched) ++byte;
    use.deepest = top - byte;
    for (byte += 256; *byte == 0;) ++byte;
    use.deepest_left = top - byte;
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, run.stack.data(), run.stack.size());
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, body, &run) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return run.use;
}

std::vector<ByteView> wanted_secrets;
std::size_t secrets_found = 0;

void search_for_secrets(const void* memory, std::size_t size) {
  for (const ByteView secret : wanted_secrets)
    secrets_found += memmem(memory, size, secret.data(), 16) != nullptr ? 1 : 0;
}

}  // namespace

#ifndef CSIDH_SANITIZED
TEST_CASE("an action wipes all the stack that it used, and fits in the engine's stack", "[backend][large]") {
  if (backend_under_test().name == "emulated") return;  // It keeps every vector on the stack, and does not ship.
  const Suite& suite = GENERATE(from_range(affordable(a_suite_of_each_field())));
  const std::size_t wiped = groupaction::wiped_stack_bytes(*suite.field);
  const Case each = derivation(suite, vectors_of(suite.name).exchanges[0]);
  const Engine engine(backend_under_test());
  for (const std::size_t lanes : widths_of(backend_under_test())) {
    SeededRandom random(18);
    const auto action = engine.start(std::vector(lanes, Task{&each.key, &each.curve}), path_of(lanes));
    const int steps = suite.field->bits > 2048 ? 200 : 80;  // Past the first isogenies.
    const StackUse use = stack_use([&] {
      for (int step = 0; step < steps && !action->done(); ++step) INVARIANT(action->step(random));
    });
    CAPTURE(suite.name, lanes);
    CHECK(use.deepest_left < 1024);
    CHECK(use.deepest < wiped + 1024);
    const StackUse validation =
        stack_use([&] { INVARIANT(engine.validate(*suite.field, each.curve.bytes(), random)); });
    CHECK(validation.deepest < wiped);
  }
  CHECK(2 * wiped <= engine_stack_bytes());
}
#endif

TEST_CASE("no freed memory holds a private key, a shared curve or a KEM secret") {
  const Suite& suite = suite_named("ctidh-512");
  const Exchange exchange = vectors_of(suite.name).exchanges[0];
  wanted_secrets = {exchange.private_key, exchange.shared_curve, exchange.kem_secret};
  SeededRandom random(19);
  before_free = search_for_secrets;
  const bool succeeded = static_cast<bool>(derive(*Engine::create(), *PrivateKey::parse(suite, exchange.private_key),
                                                  exchange.peer_public_key, random, exchange.public_key));
  const std::size_t found = secrets_found;
  static_cast<void>(Bytes(exchange.shared_curve));  // The control.
  before_free = nullptr;
  CHECK(succeeded);
  CHECK(found == 0);
  CHECK(secrets_found == 1);
}

TEST_CASE("a failed allocation throws, and never gives a wrong answer") {
  const Suite& suite = suite_named("ctidh-511");
  const Exchange exchange = vectors_of(suite.name).exchanges[0];
  const PrivateKey key = *PrivateKey::parse(suite, exchange.private_key);
  const Engine engine = *Engine::create();
  std::size_t failures = 0;
  for (std::size_t allowed = 0;; allowed += 1 + allowed / 8, ++failures) {
    SeededRandom random(20);
    allocations_left = allowed;
    try {
      const auto shared = derive(engine, key, exchange.peer_public_key, random);
      allocations_left = SIZE_MAX;
      CHECK(to_hex(*shared) == to_hex(exchange.shared_curve));
      break;
    } catch (const std::bad_alloc&) {
      allocations_left = SIZE_MAX;
    }
  }
  CHECK(failures > 20);
}

}  // namespace csidh::test
