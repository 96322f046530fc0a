// The compiled tables against tests/suites.json, which the oracle reads.
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/groupaction/helpers.h"

namespace csidh::test {

TEST_CASE("the suites are the published ones") {
  const auto tables = nlohmann::json::parse(std::ifstream(test_file("suites.json")));
  CHECK(tables["suites"].size() == suites().size());
  for (const Suite& suite : suites()) {
    const auto& table = tables["suites"].at(std::string(suite.name));
    const auto& field = tables["fields"].at(std::string(suite.field->name));
    std::vector<int> sizes, bounds;
    for (const Group& group : suite.groups) {
      sizes.push_back(group.size);
      bounds.push_back(group.bound);
    }
    CHECK(table["field"] == suite.field->name);
    CHECK(table["group_sizes"] == sizes);
    CHECK(table["group_bounds"] == bounds);
    CHECK(table["same_parity_as_bound"] == suite.dummy_free);
    CHECK(field["bytes"] == suite.field->key_bytes);
    CHECK(field["primes"] == std::vector<int>(suite.field->primes.begin(), suite.field->primes.end()));
  }
}

TEST_CASE("suites are found by their exact names") {
  CHECK((*find_suite(""))->name == "csidh-512");
  CHECK(reason_of(find_suite("CTIDH-512")) == "UNKNOWN_SUITE");
  CHECK(find_field("p1024") == suite_named("ctidh-1024").field);
  CHECK(find_field("p4096") == nullptr);
}

}  // namespace csidh::test
