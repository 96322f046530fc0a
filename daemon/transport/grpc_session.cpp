#include "daemon/transport/grpc_session.h"

#include <array>
#include <map>

#include "daemon/transport/grpc_stream.h"
#include "lib/grpc/http2.h"

namespace csidh::transport {
namespace {

using service::Drop;

constexpr auto kSettings = std::to_array<nghttp2_settings_entry>({
    {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMaxStreams},
    {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, kMaxHeaderBytes},
    {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, net::kMaxMessageBytes},
});

class GrpcSession final : public Session {
 public:
  GrpcSession(SessionContext context, Time now)
      : context_{std::move(context)}, preface_due_(now + context_.client_timeout) {}

  bool start();

  std::optional<Fault> receive(ByteView input, Time now) override {
    context_.now = now;
    if (const int error = grpc::receive_frames(context_.http2, input)) {
      nghttp2_session_terminate_session(context_.http2, NGHTTP2_PROTOCOL_ERROR);
      return Fault{Drop::protocol_error, nghttp2_strerror(error)};
    }
    // Only when nghttp2 sends GOAWAY do we learn that it found the client at fault.
    serialise();
    return fault_;
  }

  bool end_input() override { return false; }

  void deliver(const service::Reply& reply, Time now) override {
    context_.now = now;
    const auto entry = context_.requests.extract(reply.id);
    INVARIANT(entry);
    streams_.at(entry.mapped()).answer(reply.message);
  }

  std::optional<Fault> expire(Time now) override {
    if (preface_due_ && *preface_due_ <= now) return Fault{Drop::timeout, "the HTTP/2 preface did not arrive"};
    for_each_stream(&GrpcStream::expire, now);
    return std::nullopt;
  }

  void announce_readiness(Time now) override { for_each_stream(&GrpcStream::announce_readiness, now); }

  void drain(Time now) override {
    draining_ = true;
    context_.now = now;
    // grpcio tries a call again if it lies beyond the GOAWAY, but not if it is reset. So that is how the newest calls
    // are refused if their requests are unfinished.
    std::int32_t last = nghttp2_session_get_last_proc_stream_id(context_.http2);
    while (streams_.contains(last) && streams_.at(last).awaits_request()) last = std::max(last - 2, 0);
    nghttp2_submit_goaway(context_.http2, NGHTTP2_FLAG_NONE, last, NGHTTP2_NO_ERROR, nullptr, 0);
    for (auto& [id, stream] : streams_) {
      if (id <= last) stream.drain();
    }
  }

  // A client goes on writing until it has read our GOAWAY, and a write that fails takes its calls with it.
  [[nodiscard]] bool needs_lingering_close() const override { return true; }

  void write(net::ByteQueue& out) override {
    serialise();
    out.append(out_.view());
    out_ = {};
  }

  [[nodiscard]] bool finished() const override {
    return fault_ ||
           (nghttp2_session_want_read(context_.http2) == 0 && nghttp2_session_want_write(context_.http2) == 0);
  }

  [[nodiscard]] Backlog backlog() const override {
    const std::size_t growth = std::max(memory_.bytes(), fixed_bytes_) - fixed_bytes_;
    Backlog all{growth + streams_.size() * sizeof(GrpcStream) + context_.buffered, preface_due_};
    for (const auto& [id, stream] : streams_) all.due = earlier(all.due, stream.due());
    return all;
  }

 private:
  /// Calls a member for nghttp2, whose C frames no exception may cross.
  template <auto kMember, class... Arguments>
  static int call(void* session, Arguments... arguments) {
    try {
      (static_cast<GrpcSession*>(session)->*kMember)(arguments...);
      return 0;
    } catch (const std::bad_alloc&) {
      return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
  }

  static void set_callbacks(nghttp2_session_callbacks* callbacks);

  static bool opens_call(const nghttp2_frame* frame) {
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
  }

  static bool ends_stream(const nghttp2_frame* frame) {
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  }

  GrpcStream* find(std::int32_t id) {
    const auto entry = streams_.find(id);
    return entry == streams_.end() ? nullptr : &entry->second;
  }

  void for_each_stream(void (GrpcStream::*action)(), Time now) {
    context_.now = now;
    for (auto& [id, stream] : streams_) (stream.*action)();
  }

  void on_begin_headers(const nghttp2_frame* frame) {
    if (!opens_call(frame)) return;
    GrpcStream& stream = streams_.try_emplace(frame->hd.stream_id, context_, frame->hd.stream_id).first->second;
    if (draining_) stream.drain();
  }

  void on_header(const nghttp2_frame* frame, ByteView name, ByteView value) {
    GrpcStream* stream = find(frame->hd.stream_id);
    if (stream != nullptr && opens_call(frame)) stream->add_header(text_of(name), text_of(value));
  }

  void on_data(std::int32_t id, ByteView data) {
    if (GrpcStream* stream = find(id)) stream->receive(data);
  }

  void on_frame_received(const nghttp2_frame* frame) {
    preface_due_.reset();
    GrpcStream* stream = find(frame->hd.stream_id);
    if (stream == nullptr) return;
    if (opens_call(frame)) stream->end_headers();
    if (ends_stream(frame)) stream->end_request();
  }

  // Go's clients name a stream of their own in their last GOAWAY. nghttp2 ends the session for that, as they wish.
  void on_invalid_frame(const nghttp2_frame* frame) {
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code == NGHTTP2_NO_ERROR) client_left_ = true;
  }

  void on_frame_sent(const nghttp2_frame* frame) {
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR && !client_left_) {
      fault_ = {Drop::protocol_error,
                std::string("HTTP/2 ") + nghttp2_http2_strerror(frame->goaway.error_code) + " " +
                    std::string(text_of({frame->goaway.opaque_data, frame->goaway.opaque_data_len}))};
    }
    // The call is over, so the client can stop sending.
    if (ends_stream(frame) && nghttp2_session_get_stream_remote_close(context_.http2, frame->hd.stream_id) == 0) {
      nghttp2_submit_rst_stream(context_.http2, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
    }
  }

  void on_stream_closed(std::int32_t id) { streams_.erase(id); }

  void serialise() {
    if (const int error = grpc::send_frames(context_.http2, out_))
      fault_ = {Drop::protocol_error, nghttp2_strerror(error)};
  }

  grpc::SessionMemory memory_;
  grpc::SessionPointer http2_;
  StreamContext context_;
  std::map<std::int32_t, GrpcStream> streams_;
  std::size_t fixed_bytes_ = 0;
  std::optional<Time> preface_due_;
  std::optional<Fault> fault_;
  net::ByteQueue out_;
  bool draining_ = false;
  bool client_left_ = false;
};

void GrpcSession::set_callbacks(nghttp2_session_callbacks* callbacks) {
  using Frame = const nghttp2_frame*;
  using Data = const std::uint8_t*;
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, [](nghttp2_session*, Frame frame, void* self) {
    return call<&GrpcSession::on_begin_headers>(self, frame);
  });
  nghttp2_session_callbacks_set_on_header_callback(
      callbacks, [](nghttp2_session*, Frame frame, Data name, std::size_t name_size, Data value, std::size_t value_size,
                    std::uint8_t, void* self) {
        return call<&GrpcSession::on_header>(self, frame, ByteView(name, name_size), ByteView(value, value_size));
      });
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
      callbacks, [](nghttp2_session*, std::uint8_t, std::int32_t id, Data data, std::size_t size, void* self) {
        return call<&GrpcSession::on_data>(self, id, ByteView(data, size));
      });
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, [](nghttp2_session*, Frame frame, void* self) {
    return call<&GrpcSession::on_frame_received>(self, frame);
  });
  nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(
      callbacks,
      [](nghttp2_session*, Frame frame, int, void* self) { return call<&GrpcSession::on_invalid_frame>(self, frame); });
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, [](nghttp2_session*, Frame frame, void* self) {
    return call<&GrpcSession::on_frame_sent>(self, frame);
  });
  nghttp2_session_callbacks_set_on_stream_close_callback(
      callbacks, [](nghttp2_session*, std::int32_t id, std::uint32_t, void* self) {
        return call<&GrpcSession::on_stream_closed>(self, id);
      });
}

bool GrpcSession::start() {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0) {
    set_callbacks(callbacks);
    nghttp2_option_set_no_closed_streams(options, 1);
    // Its checks refuse what stock clients send: a socket's path as the authority, and metadata with blanks at its
    // edges. RequestHeaders checks all that we use.
    nghttp2_option_set_no_http_messaging(options, 1);
    // Our few short headers are not worth a table on every connection.
    nghttp2_option_set_max_deflate_dynamic_table_size(options, 0);
    // The default of 33 a second would cut off an honest client whose calls time out under load.
    nghttp2_option_set_stream_reset_rate_limit(options, kMaxResetBurst, kMaxResetsPerSecond);
    if (nghttp2_session_server_new3(&context_.http2, callbacks, this, options, memory_.get()) == 0) {
      http2_.reset(context_.http2);
    }
  }
  nghttp2_option_del(options);
  nghttp2_session_callbacks_del(callbacks);
  fixed_bytes_ = memory_.bytes();
  return http2_ &&
         nghttp2_submit_settings(context_.http2, NGHTTP2_FLAG_NONE, kSettings.data(), kSettings.size()) == 0 &&
         nghttp2_session_set_local_window_size(context_.http2, NGHTTP2_FLAG_NONE, 0, net::kMaxMessageBytes) == 0;
}

}  // namespace

std::unique_ptr<Session> open_grpc_session(SessionContext context, Time now) {
  auto session = std::make_unique<GrpcSession>(std::move(context), now);
  return session->start() ? std::move(session) : nullptr;
}

}  // namespace csidh::transport
