// The descriptors that jobs share: timers and connections.
#include <sys/epoll.h>
#include <sys/wait.h>

#include <list>
#include <set>

#include "provider/shared_link.h"
#include "tests/provider/test_sleeper.h"
#include "tests/sdk_core/fake_daemon.h"

namespace csidh::provider {
namespace {

using namespace std::chrono_literals;

struct Asker : TestSleeper {
  explicit Asker(const test::FakeDaemon& daemon, net::Time now = {})
      : link(*open_shared_link(daemon.address(), sleeper, now)), id(*link->submit(sdk::status_request(), 1s)) {
    REQUIRE(replies().empty());
  }

  std::vector<sdk::Reply> replies() {
    std::vector<sdk::Reply> taken;
    status = link->transfer(taken);
    return taken;
  }

  std::unique_ptr<sdk::Link> link;
  sdk::RequestId id;
  Status status = Ok{};
};

}  // namespace

TEST_CASE("sleepers share timers, even hundreds in one event loop, and each wakes at its own deadline") {
  const std::size_t before = net::open_descriptors().value();
  const net::Descriptor loop(epoll_create1(EPOLL_CLOEXEC));
  std::list<TestSleeper> patient(640);
  for (TestSleeper& each : patient) {
    REQUIRE(each.sleeper.lie_down(each.set, {net::Time::max()}));
    epoll_event event{.events = EPOLLIN};
    REQUIRE(epoll_ctl(loop.get(), EPOLL_CTL_ADD, each.set.descriptor.get(), &event) == 0);
  }
  CHECK(net::open_descriptors().value() - before == 1 + 640 + 20);

  patient.pop_front();
  TestSleeper hasty;
  REQUIRE(hasty.sleeper.lie_down(hasty.set, {std::chrono::steady_clock::now() + 5ms}));
  CHECK(hasty.is_ready(60'000));
  patient.front().sleeper.get_up();
  CHECK(hasty.is_ready());
  CHECK(std::ranges::none_of(patient, [](const TestSleeper& each) { return each.is_ready(); }));
}

TEST_CASE("eight connections carry 64 requests, and whoever reads a reply wakes its owner") {
  test::FakeDaemon daemon;
  std::list<Asker> askers;
  std::set<int> sockets;
  while (askers.size() < 65) {
    sockets.insert(askers.emplace_back(daemon).link->watch().fd);
    CHECK(sockets.size() == (askers.size() <= 64 ? std::min<std::size_t>(askers.size(), 8) : 9));
  }
  Asker &first = askers.front(), &ninth = *std::next(askers.begin(), 8);
  daemon.accept().answer(ninth.id, Bytes{9});
  CHECK(first.replies().empty());
  CHECK(ninth.is_ready_for({net::Time::max()}));
  CHECK(to_hex(*ninth.replies().at(0).message) == "09");

  daemon.hang_up();
  CHECK((first.replies().empty() && !first.status));
  CHECK(std::next(askers.begin(), 16)->is_ready_for({net::Time::max()}));
}

TEST_CASE("a connection is kept between requests") {
  test::FakeDaemon daemon;
  {
    Asker first(daemon);
    daemon.answer(daemon.accept().read().id, {});
    REQUIRE(first.replies().size() == 1);
  }
  const net::Time later(1s);
  SECTION("and gets company under steady traffic") { CHECK(Asker(daemon, net::Time(10ms)).id == 1); }
  SECTION("and used again") { CHECK(Asker(daemon, net::Time() + kConnectionLife - 1ns).id == 2); }
  SECTION("until it is old") { CHECK(Asker(daemon, net::Time() + kConnectionLife).id == 1); }
  SECTION("or a request on it is abandoned") {
    CHECK(Asker(daemon, later).id == 2);
    CHECK(Asker(daemon, later + 1s).id == 1);
  }
  SECTION("or the daemon has hung up") {
    daemon.hang_up();
    CHECK(Asker(daemon, later).id == 1);
  }
  SECTION("but not for a forked child") {
    const pid_t child = fork();
    if (child == 0) _exit(static_cast<int>(Asker(daemon, later).id));
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(WEXITSTATUS(status) == 1);
  }
}

}  // namespace csidh::provider
