#include "tools/load/handshake_crew.h"

#include <sys/eventfd.h>

#include <utility>

namespace csidh::load {

Result<Hello> Hello::make(const TlsContext& context) {
  auto client = TlsClient::create(context);
  if (!client) return client.error();
  Hello hello{std::move(*client)};
  net::ByteQueue unused;
  if (Status started = hello.client.receive({}, unused); !started) return started.error();
  hello.client.take_output(hello.bytes);
  return hello;
}

void Handshake::sign_off() {
  client->close();
  client->take_output(socket.unsent());
  // The server has done its part, and may have hung up already.
  (void)socket.send();
}

HandshakeCrew::HandshakeCrew(TlsContext context, unsigned threads, std::size_t stock)
    : context_(std::move(context)), stock_(stock), wakeup_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  std::unique_lock lock(mutex_);
  while (threads_.size() < threads) threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  changed_.wait_for(lock, std::chrono::seconds(1), [this] { return hellos_.size() == stock_; });
  tally_ = {};
}

bool HandshakeCrew::has_hello() const {
  const std::lock_guard lock(mutex_);
  return !hellos_.empty();
}

Result<Hello> HandshakeCrew::take_hello() {
  const std::lock_guard lock(mutex_);
  auto hello = std::move(hellos_.front());
  hellos_.pop_front();
  changed_.notify_all();
  return hello;
}

void HandshakeCrew::finish(Ticket ticket, Handshake handshake) {
  const std::lock_guard lock(mutex_);
  flights_.emplace_back(ticket, std::move(handshake));
  ++flights_unfinished_;
  changed_.notify_all();
}

std::vector<Completion> HandshakeCrew::take_completions() {
  eventfd_t wakeups = 0;
  eventfd_read(wakeup_.get(), &wakeups);
  const std::lock_guard lock(mutex_);
  return std::exchange(completions_, {});
}

Tally HandshakeCrew::settle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return flights_unfinished_ == 0; });
  completions_.clear();
  return std::exchange(tally_, {});
}

void HandshakeCrew::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto has_work = [this] { return !flights_.empty() || hellos_.size() + hellos_under_way_ < stock_; };
  while (changed_.wait(lock, stop, has_work) && !stop.stop_requested()) {
    const Time began = Clock::now();
    if (flights_.empty()) {
      make_hello(lock);
    } else {
      finish_one(lock);
    }
    tally_.helpers_busy += (Clock::now() - began) / threads_.size();
    eventfd_write(wakeup_.get(), 1);
    changed_.notify_all();
  }
}

void HandshakeCrew::finish_one(std::unique_lock<std::mutex>& lock) {
  auto [ticket, handshake] = std::move(flights_.front());
  flights_.pop_front();
  lock.unlock();
  net::ByteQueue unused;
  const Status read = handshake.client->receive(handshake.received.view(), unused);
  const bool right = handshake.client->established();
  if (right) handshake.sign_off();
  lock.lock();
  --flights_unfinished_;
  if (right || !read) {
    tally_.count(right);
    completions_.push_back({ticket});
  } else {
    completions_.push_back({ticket, bad_reply("the server's flight has more records than its first had")});
  }
}

void HandshakeCrew::make_hello(std::unique_lock<std::mutex>& lock) {
  ++hellos_under_way_;
  lock.unlock();
  auto hello = Hello::make(context_);
  lock.lock();
  --hellos_under_way_;
  hellos_.push_back(std::move(hello));
}

}  // namespace csidh::load
