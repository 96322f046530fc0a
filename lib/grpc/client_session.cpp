#include "lib/grpc/client_session.h"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "lib/base/parse_number.h"
#include "lib/grpc/headers.h"

namespace csidh::grpc {
namespace {

/// Room for thousands of replies, so that flow control never holds one back.
constexpr std::int32_t kWindowBytes = 4 << 20;

Error broken(int nghttp2_error) {
  return {Code::unavailable, std::string("HTTP/2 failed: ") + nghttp2_strerror(nghttp2_error)};
}

Error not_processed() { return {Reason::not_processed, "the server turned the call away unread"}; }

/// What a proxy's own answer means, by gRPC's table.
Code code_of_http(std::string_view status) {
  if (status == "400") return Code::internal;
  if (status == "401") return Code::unauthenticated;
  if (status == "403") return Code::permission_denied;
  if (status == "404") return Code::unimplemented;
  const bool passing = status == "429" || status == "502" || status == "503" || status == "504";
  return passing ? Code::unavailable : Code::unknown;
}

Code code_of_reset(std::uint32_t reset_code) {
  switch (reset_code) {
    case NGHTTP2_CANCEL:
      return Code::cancelled;
    case NGHTTP2_ENHANCE_YOUR_CALM:
      return Code::resource_exhausted;
    default:
      return Code::internal;
  }
}

}  // namespace

Status ClientSession::Stream::take(ByteView data) {
  while (!data.empty()) {
    if (response) return bad_reply("the server sent more than one message");
    auto message = reader.read(data);
    if (!message) return bad_reply(message.error().message);
    response = std::move(*message);
  }
  return Ok{};
}

Result<SecretBytes> ClientSession::Stream::outcome(std::uint32_t reset_code) {
  if (status && *status != Code::ok) return error_from_status(*status, status_message);
  if (status && response) return std::move(*response);
  if (status) return bad_reply("the server reported success, but sent no whole message");
  if (!http_status.empty() && http_status != "200") {
    return Error{code_of_http(http_status), "the server answered with HTTP status " + http_status};
  }
  if (reset_code == NGHTTP2_REFUSED_STREAM) return not_processed();
  if (reset_code == NGHTTP2_NO_ERROR) return bad_reply("the server sent no grpc-status");
  return Error{code_of_reset(reset_code), std::string("the call was reset: ") + nghttp2_http2_strerror(reset_code)};
}

struct ClientSession::Callbacks {
  static ClientSession& of(void* self) { return *static_cast<ClientSession*>(self); }

  static ssize_t read_request(nghttp2_session* /*session*/, StreamId id, std::uint8_t* out, std::size_t room,
                              std::uint32_t* flags, nghttp2_data_source* /*source*/, void* self) {
    Stream* stream = of(self).find(id);
    if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    const std::size_t count = std::min(room, stream->request.size());
    std::ranges::copy(stream->request.view().first(count), out);
    stream->request.consume(count);
    if (stream->request.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(count);
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    of(self).greeted_ = true;
    if (frame->hd.type == NGHTTP2_GOAWAY) of(self).told_to_go_ = true;
    return 0;
  }

  static int on_frame_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    if (Stream* stream = of(self).find(frame->hd.stream_id)) stream->sent = true;
    return 0;
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name_bytes,
                       std::size_t name_size, const std::uint8_t* value_bytes, std::size_t value_size,
                       std::uint8_t /*flags*/, void* self) {
    Stream* stream = of(self).find(frame->hd.stream_id);
    if (stream == nullptr) return 0;
    const std::string_view name = text_of({name_bytes, name_size});
    const std::string_view value = text_of({value_bytes, value_size});
    if (name == ":status") stream->http_status = value;
    if (name == "grpc-status") stream->status = code_from_number(parse_number<long>(value).value_or(-1));
    if (name == "grpc-message") stream->status_message = value;
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, StreamId id, const std::uint8_t* data,
                     std::size_t size, void* self) {
    Stream* stream = of(self).find(id);
    // The body of a proxy's error page is no message.
    if (stream == nullptr || stream->http_status != "200") return 0;
    if (const Status taken = stream->take({data, size}); !taken) {
      of(self).outcomes_.push_back({id, taken.error()});
      of(self).cancel(id);
    }
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, StreamId id, std::uint32_t reset_code, void* self) {
    if (auto closed = of(self).streams_.extract(id)) {
      of(self).outcomes_.push_back({id, closed.mapped().outcome(reset_code)});
    }
    return 0;
  }
};

ClientSession::ClientSession(std::string authority, bool secure) : authority_(std::move(authority)), secure_(secure) {
  nghttp2_session_callbacks* callbacks = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) != 0) throw std::bad_alloc();
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::on_frame);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, Callbacks::on_frame_sent);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::on_data);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::on_close);
  nghttp2_session* session = nullptr;
  const int failure = nghttp2_session_client_new3(&session, callbacks, this, nullptr, memory_.get());
  nghttp2_session_callbacks_del(callbacks);
  if (failure != 0) throw std::bad_alloc();
  session_.reset(session);

  const nghttp2_settings_entry no_push{NGHTTP2_SETTINGS_ENABLE_PUSH, 0};
  if (nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &no_push, 1) != 0 ||
      nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, kWindowBytes) != 0) {
    throw std::bad_alloc();
  }
}

Result<StreamId> ClientSession::start(std::string_view path, ByteView message, std::chrono::nanoseconds timeout) {
  const std::string timeout_text = format_timeout(timeout);
  const std::array headers = {
      header(":method", "POST"),           header(":scheme", secure_ ? "https" : "http"), header(":path", path),
      header(":authority", authority_),    header("content-type", kContentType),          header("te", "trailers"),
      header("grpc-timeout", timeout_text)};
  const nghttp2_data_provider body{.read_callback = Callbacks::read_request};
  const StreamId id = nghttp2_submit_request(session_.get(), nullptr, headers.data(), headers.size(), &body, nullptr);
  if (id < 0) return broken(id);
  append_message(streams_[id].request, message);
  return id;
}

void ClientSession::cancel(StreamId stream) {
  if (streams_.erase(stream) > 0) nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream, NGHTTP2_CANCEL);
}

Status ClientSession::receive(ByteView input) {
  if (const int error = receive_frames(session_.get(), input)) return broken(error);
  return Ok{};
}

Status ClientSession::send(net::ByteQueue& output) {
  if (const int error = send_frames(session_.get(), output)) return broken(error);
  if (nghttp2_session_want_read(session_.get()) != 0) return Ok{};
  return Error{Reason::connection_closed, "the HTTP/2 connection has ended"};
}

std::vector<Outcome> ClientSession::take_outcomes() { return std::exchange(outcomes_, {}); }

void ClientSession::end() {
  for (const auto& [id, stream] : std::exchange(streams_, {})) {
    if (told_to_go_ && !stream.sent) outcomes_.push_back({id, not_processed()});
  }
}

bool ClientSession::takes_calls() const { return nghttp2_session_check_request_allowed(session_.get()) != 0; }

ClientSession::Stream* ClientSession::find(StreamId id) {
  const auto found = streams_.find(id);
  return found == streams_.end() ? nullptr : &found->second;
}

}  // namespace csidh::grpc
