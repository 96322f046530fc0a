// Peer keys: each refusal has its reason, and touches no key beside it.
#include "tests/groupaction/helpers.h"

namespace csidh::test {

TEST_CASE("good and bad keys side by side get their own answers", "[backend][large]") {
  const Engine engine(backend_under_test());
  SeededRandom random(14);
  for (const Suite& suite : affordable(all_suites())) {
    const Vectors vectors = vectors_of(suite.name);
    std::vector<ByteView> keys;
    std::vector<std::string> expected;
    for (const RefusedKey& refused : vectors.refused_public_keys) {
      keys.insert(keys.end(), {refused.key, vectors.exchanges[keys.size() / 2 % vectors.exchanges.size()].public_key});
      expected.insert(expected.end(), {refused.reason, "accepted"});
    }
    std::vector<std::string> answers;
    for (const auto& answer : engine.validate(*suite.field, keys, random)) answers.push_back(reason_of(answer));
    CHECK(answers == expected);
    CHECK(reason_of(engine.validate(*suite.field, vectors.refused_public_keys.back().key, random)) ==
          "NOT_SUPERSINGULAR");
  }
}

TEST_CASE("validation in a large field takes many short steps") {
  const Suite& suite = suite_named(GENERATE("ctidh-2048", "ctidh-4096"));
  const Bytes key = vectors_of(suite.name).exchanges[0].public_key;
  SeededRandom random(23);
  Validation validation(backend_under_test(), *suite.field, std::array{ByteView(key)});
  int steps = 1;
  while (!validation.step(random)) ++steps;
  CHECK(steps > 15);
  CHECK(reason_of(validation.take_answers().at(0)) == "accepted");
}

TEST_CASE("random curves are refused") {
  SeededRandom random(15);
  std::vector<Bytes> curves(500, Bytes(fields()[0].key_bytes));
  for (Bytes& curve : curves) {
    REQUIRE(random.fill(curve));
    curve.back() &= 0x3f;
  }
  const std::vector<ByteView> keys(curves.begin(), curves.end());
  for (const auto& answer : Engine::create()->validate(fields()[0], keys, random)) {
    REQUIRE(reason_of(answer) == "NOT_SUPERSINGULAR");
  }
}

}  // namespace csidh::test
