// The client's side of one gRPC connection: unary calls to bytes, and bytes to their outcomes. No I/O or clocks.
#pragma once

#include <chrono>
#include <string>
#include <unordered_map>
#include <vector>

#include "lib/grpc/http2.h"
#include "lib/grpc/message.h"

namespace csidh::grpc {

using StreamId = std::int32_t;

struct Outcome {
  StreamId stream;
  Result<SecretBytes> message;  ///< An error's text is the server's, as it came.
};

class ClientSession {
 public:
  /// `secure` says whether TLS carries the bytes.
  ClientSession(std::string authority, bool secure);
  ClientSession(const ClientSession&) = delete;
  ClientSession& operator=(const ClientSession&) = delete;

  /// `path` is "/package.Service/Method". The server is told the timeout, but the caller enforces it.
  /// Calls past the server's limit on streams wait for a free one.
  Result<StreamId> start(std::string_view path, ByteView message, std::chrono::nanoseconds timeout);

  /// The call then has no outcome.
  void cancel(StreamId stream);

  /// For both, a failure is the end of the connection.
  Status receive(ByteView input);
  Status send(net::ByteQueue& output);

  /// Those since it was last asked.
  std::vector<Outcome> take_outcomes();

  /// When the connection has ended: gives NOT_PROCESSED to the calls that a server which went away never saw.
  void end();

  /// False once the server has said that it is going away. Calls that it accepted are still answered.
  [[nodiscard]] bool takes_calls() const;

  /// Whether the server has shown that it speaks HTTP/2.
  [[nodiscard]] bool greeted() const { return greeted_; }

 private:
  struct Stream {
    net::ByteQueue request;
    MessageReader reader;
    std::optional<SecretBytes> response;
    std::optional<Code> status;
    std::string status_message, http_status;
    bool sent = false;

    Status take(ByteView data);
    Result<SecretBytes> outcome(std::uint32_t reset_code);
  };
  struct Callbacks;

  Stream* find(StreamId id);

  std::string authority_;
  bool secure_;
  bool greeted_ = false;
  bool told_to_go_ = false;
  std::unordered_map<StreamId, Stream> streams_;
  std::vector<Outcome> outcomes_;
  SessionMemory memory_;
  SessionPointer session_;
};

}  // namespace csidh::grpc
