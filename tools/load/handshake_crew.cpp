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

void Handshake::transfer() {
  const Status sent = socket.send();
  // A server that hung up may have said why.
  connection = socket.receive(received);
  if (!sent) connection = sent;
}

Result<bool> Handshake::feed(std::size_t end) {
  const ByteView input = received.view().first(end).subspan(std::exchange(fed, end));
  return client->greet(socket, input, end == received.size() ? connection : Ok{});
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

std::vector<Completion> HandshakeCrew::take_completions(std::map<Ticket, Handshake>& waiting) {
  eventfd_t wakeups = 0;
  eventfd_read(wakeup_.get(), &wakeups);
  const std::lock_guard lock(mutex_);
  waiting.merge(unfinished_);
  return std::exchange(completions_, {});
}

void HandshakeCrew::await_all() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return flights_unfinished_ == 0; });
}

Tally HandshakeCrew::take_tally() {
  const std::lock_guard lock(mutex_);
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
  const Result<bool> accepted = handshake.feed(handshake.received.size());
  lock.lock();
  --flights_unfinished_;
  if (accepted && !*accepted) {
    unfinished_.emplace(ticket, std::move(handshake));
    return;
  }
  // A refusal is a failure, unless the handshake has already been counted as completed.
  const bool wrong = !accepted && (accepted.error().reason == Reason::tls_failed ||
                                   (handshake.reported && accepted.error().reason == Reason::tls_alert));
  if (accepted || wrong) tally_.count(!wrong);
  completions_.push_back({ticket, accepted || wrong ? std::nullopt : std::optional(accepted.error())});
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
