// Threads that do the client's share of TLS handshakes, so that the generator never waits for a group action.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "lib/net/socket.h"
#include "tools/common/tls_client.h"
#include "tools/load/driver.h"

namespace csidh::load {

/// A client that has made its key share.
struct Hello {
  TlsClient client;
  net::ByteQueue bytes;

  static Result<Hello> make(const TlsContext& context);
};

/// A handshake from its ClientHello until the server has accepted it.
struct Handshake {
  net::Socket socket;
  std::optional<TlsClient> client;  ///< None if it only repeats another's ClientHello.
  Time deadline;
  net::ByteQueue received;
  std::size_t fed = 0;       ///< How much of `received` the client has had.
  Status connection = Ok{};  ///< As of the last read.
  bool reported = false;     ///< It was timed to the server's flight, and only its check remains.

  /// Sends what is left to send, and reads.
  void transfer();

  /// Gives the client what has come, up to byte `end`. See TlsClient::greet.
  Result<bool> feed(std::size_t end);
};

class HandshakeCrew {
 public:
  /// Returns when the stock of hellos is full, or has had a second to fill.
  HandshakeCrew(TlsContext context, unsigned threads, std::size_t stock);

  /// Readable when there is a new hello or completion.
  [[nodiscard]] pollfd watch() const { return {wakeup_.get(), POLLIN, 0}; }

  [[nodiscard]] bool has_hello() const;

  /// Needs has_hello().
  Result<Hello> take_hello();

  /// Checks the server's flight, which proves that both ends have the same secret. Finishing comes before new hellos,
  /// so no more can wait here than were in stock or in flight. One that needs more from the server comes back.
  void finish(Ticket ticket, Handshake handshake);

  /// Also adds to `waiting` the handshakes that come back.
  std::vector<Completion> take_completions(std::map<Ticket, Handshake>& waiting);

  /// Waits for every handshake that it was given.
  void await_all();

  Tally take_tally();

 private:
  void work(const std::stop_token& stop);
  void finish_one(std::unique_lock<std::mutex>& lock);
  void make_hello(std::unique_lock<std::mutex>& lock);

  const TlsContext context_;
  const std::size_t stock_;
  const net::Descriptor wakeup_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Result<Hello>> hellos_;
  std::deque<std::pair<Ticket, Handshake>> flights_;
  std::size_t hellos_under_way_ = 0, flights_unfinished_ = 0;
  std::vector<Completion> completions_;
  std::map<Ticket, Handshake> unfinished_;
  Tally tally_;
  std::vector<std::jthread> threads_;
};

}  // namespace csidh::load
