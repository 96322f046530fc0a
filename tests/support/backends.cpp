#include "tests/support/backends.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "daemon/groupaction/from_tables.h"
#include "tests/support/primes.h"

namespace csidh::test {
namespace {

const auto kFields = groupaction::fields_of(TestPrimes{}, fields().size());
constexpr Group kGroups[] = {{2, 3}, {3, 3}, {5, 2}, {5, 0}, {6, 2}, {6, 2}, {1, 1}};
const Suite kSuites[] = {{.name = "test-760", .field = kFields.data(), .groups = kGroups}};

template <class T>
std::vector<std::reference_wrapper<const T>> both(std::span<const T> served, std::span<const T> for_tests) {
  std::vector<std::reference_wrapper<const T>> all(served.begin(), served.end());
  all.insert(all.end(), for_tests.begin(), for_tests.end());
  return all;
}

template <class Primes>
Backend backend_of(std::string_view name) {
  std::vector<Backend> all = groupaction::backends_of<Primes>();
#ifndef CSIDH_MEMORY_SANITIZER
  all.push_back({"emulated", "", true, std::bind_front(fp::emulated_ifma<Primes>, 1),
                 groupaction::widths_from(fp::emulated_ifma<Primes>, {1.7, 2.5, 4.4})});
#endif
  all.push_back({"plain", "", true, fp::plain_words<Primes>});
#ifdef __x86_64__
  all.push_back({"mulx", "", true, fp::mulx_words<Primes>});  // For valgrind, which runs ADX but does not announce it.
#endif
  const auto backend = std::ranges::find(all, name, &Backend::name);
  INVARIANT(backend != all.end());
  return *backend;
}

void extend(Backend::ArithmeticFor& served, const Backend::ArithmeticFor& for_tests) {
  served = [served, for_tests](std::size_t field) -> const fp::Arithmetic& {
    return field < fields().size() ? served(field) : for_tests(field - fields().size());
  };
}

}  // namespace

std::vector<std::reference_wrapper<const Field>> all_fields() { return both<Field>(fields(), kFields); }
std::vector<std::reference_wrapper<const Suite>> all_suites() { return both<Suite>(suites(), kSuites); }

std::vector<std::reference_wrapper<const Suite>> affordable(std::vector<std::reference_wrapper<const Suite>> suites) {
  const bool large = std::getenv("CSIDH_TEST_LARGE") != nullptr;
  std::erase_if(suites, [&](const Suite& suite) { return (suite.field->bits > 2048) != large; });
  return suites;
}

const Suite& suite_named(std::string_view name) {
  const auto* for_tests = std::ranges::find(kSuites, name, &Suite::name);
  return for_tests != std::end(kSuites) ? *for_tests : **find_suite(name);
}

std::vector<std::reference_wrapper<const Suite>> a_suite_of_each_field() {
  std::vector<std::reference_wrapper<const Suite>> chosen(all_fields().size(), suites().front());
  for (const Suite& suite : all_suites()) chosen[suite.field->index] = suite;
  return chosen;
}

Backend backend_named(std::string_view name) {
  Backend backend = backend_of<ServedPrimes>(name);
  const Backend for_tests = backend_of<TestPrimes>(name);
  extend(backend.single, for_tests.single);
  for (std::size_t i = 0; i < backend.widths.size(); ++i) {
    extend(backend.widths[i].arithmetic, for_tests.widths[i].arithmetic);
  }
  return backend;
}

const Backend& backend_under_test() {
  const char* name = std::getenv("CSIDH_TEST_BACKEND");
  static const Backend kBackend = backend_named(name != nullptr ? name : Engine::create()->backend());
  if (!kBackend.supported) {
    std::printf("skipped: this processor has no %s\n", std::string(kBackend.needs).c_str());
    std::exit(kSkipped);
  }
  return kBackend;
}

std::vector<Path> paths_of(const Backend& backend) {
  if (!backend.batches()) return {Path::single};
  return backend.name == "avx512f" ? std::vector{Path::batched} : std::vector{Path::single, Path::batched};
}

std::vector<std::size_t> widths_of(const Backend& backend) {
  std::vector<std::size_t> widths = Engine(backend).widths(fields().front());
  if (paths_of(backend).front() != Path::single) widths.erase(widths.begin());
  return widths;
}

}  // namespace csidh::test
