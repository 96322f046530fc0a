#include "tools/load/call_driver.h"

#include <unordered_map>

#include "lib/net/poll.h"
#include "tools/common/endpoint.h"

namespace csidh::load {
namespace {

struct Line {
  std::unique_ptr<sdk::Link> link;  ///< Null when it has broken.
  std::unordered_map<sdk::RequestId, Ticket> tickets;
  bool has_news = true;  ///< Something was queued since the last transfer.
};

class CallDriver final : public Driver {
 public:
  CallDriver(Endpoint endpoint, unsigned connections, Workload workload)
      : endpoint_(std::move(endpoint)), workload_(std::move(workload)), seats_(connections) {
    // One that fails now is tried again, and reported, when its turn comes.
    for (auto& seat : seats_) (void)connect(seat);
  }

  [[nodiscard]] std::size_t capacity() const override { return seats_.size() * kCallsPerConnection; }
  [[nodiscard]] bool ready() const override { return true; }

  Status start(Ticket ticket, Duration timeout) override {
    std::shared_ptr<Line>& line = seats_[ticket % seats_.size()];
    if (!line || !line->link || !line->link->takes_requests()) {
      if (Status connected = connect(line); !connected) return connected;
    }
    const auto id =
        line->link->submit(workload_.request(ticket), std::chrono::ceil<std::chrono::milliseconds>(timeout));
    if (!id) return id.error();
    line->tickets.emplace(*id, ticket);
    line->has_news = true;
    places_.emplace(ticket, Place{line.get(), *id});
    return Ok{};
  }

  void abandon(Ticket ticket) override {
    const auto [line, id] = places_.at(ticket);
    line->link->cancel(id);
    line->tickets.erase(id);
    line->has_news = true;
    places_.erase(ticket);
  }

  std::vector<Completion> wait(Time until) override {
    std::vector<Completion> completions;
    for (const auto& line : lines_) {
      if (line->has_news) transfer(*line, completions);
    }
    drop_spent_lines();

    watched_.clear();
    for (const auto& line : lines_) watched_.push_back(line->link->watch());
    net::poll_until(watched_, completions.empty() ? until : Time::min());
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (watched_[i].revents != 0) transfer(*lines_[i], completions);
    }
    drop_spent_lines();
    return completions;
  }

  Result<Tally> settle() override { return workload_.settle(); }

 private:
  struct Place {
    Line* line;
    sdk::RequestId id;
  };

  Status connect(std::shared_ptr<Line>& seat) {
    auto link = endpoint_.open_link();
    if (!link) return link.error();
    seat = lines_.emplace_back(std::make_shared<Line>());
    seat->link = std::move(*link);
    return Ok{};
  }

  void transfer(Line& line, std::vector<Completion>& completions) {
    line.has_news = false;
    std::vector<sdk::Reply> replies;
    const Status status = line.link->transfer(replies);
    for (const sdk::Reply& reply : replies) {
      const auto awaited = line.tickets.extract(reply.id);
      if (!awaited) continue;
      const Ticket ticket = awaited.mapped();
      places_.erase(ticket);
      if (reply.message) workload_.check(ticket, *reply.message);
      completions.push_back({ticket, reply.message ? std::nullopt : std::optional(reply.message.error())});
    }
    if (status && (line.link->takes_requests() || !line.tickets.empty())) return;

    for (const auto& [id, ticket] : line.tickets) {
      places_.erase(ticket);
      completions.push_back({ticket, status.error()});
    }
    line = {};
  }

  void drop_spent_lines() {
    std::erase_if(lines_, [](const auto& line) { return !line->link; });
  }

  Endpoint endpoint_;
  Workload workload_;
  std::vector<std::shared_ptr<Line>> seats_;  ///< Where new calls go, in turn.
  std::vector<std::shared_ptr<Line>> lines_;  ///< All that are open, with those that only finish their calls.
  std::unordered_map<Ticket, Place> places_;
  std::vector<pollfd> watched_;
};

}  // namespace

std::unique_ptr<Driver> make_call_driver(const Endpoint& endpoint, unsigned connections, Workload workload) {
  return std::make_unique<CallDriver>(endpoint, connections, std::move(workload));
}

}  // namespace csidh::load
