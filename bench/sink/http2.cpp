// gRPC and OTLP/HTTP over HTTP/2. A delayed answer does not hold up the other streams.
#include "sink.h"

#include <nghttp2/nghttp2.h>

#include <cstring>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t grpc_prefix_size = 5; // a compression flag and a length
constexpr int32_t window_size = 1 << 30;

struct Stream {
    std::string body;
    BodyForm form;
    bool grpc = false;
};

struct DueAnswer {
    Clock::time_point time;
    int32_t stream_id;
};

struct State {
    std::chrono::milliseconds delay;
    std::unordered_map<int32_t, Stream> streams{};
    std::vector<std::string> spare_bodies{}; // reused, to spare page faults
    std::deque<DueAnswer> due{};
};

State &state_of(void *user_data) {
    return *static_cast<State *>(user_data);
}

nghttp2_nv field(std::string_view name, std::string_view value) {
    auto bytes = [](std::string_view text) {
        return reinterpret_cast<uint8_t *>(const_cast<char *>(text.data()));
    };
    return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

int on_header(nghttp2_session *, const nghttp2_frame *frame, const uint8_t *name_bytes, size_t name_size,
              const uint8_t *value_bytes, size_t value_size, uint8_t, void *user_data) {
    std::string_view name(reinterpret_cast<const char *>(name_bytes), name_size);
    std::string_view value(reinterpret_cast<const char *>(value_bytes), value_size);
    Stream &stream = state_of(user_data).streams[frame->hd.stream_id];
    if (name == "content-type") {
        stream.grpc = value.starts_with("application/grpc");
        stream.form.json = value.starts_with("application/json");
    } else if (name == "content-encoding") {
        stream.form.gzip = value == "gzip";
    }
    return 0;
}

int on_data(nghttp2_session *, uint8_t, int32_t stream_id, const uint8_t *data, size_t size,
            void *user_data) {
    State &state = state_of(user_data);
    std::string &body = state.streams[stream_id].body;
    if (body.empty() && !state.spare_bodies.empty()) {
        body = std::move(state.spare_bodies.back());
        state.spare_bodies.pop_back();
    }
    body.append(reinterpret_cast<const char *>(data), size);
    return 0;
}

int on_frame(nghttp2_session *, const nghttp2_frame *frame, void *user_data) {
    if (frame->hd.stream_id == 0 || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        return 0;
    State &state = state_of(user_data);
    Stream &stream = state.streams[frame->hd.stream_id];
    std::string_view message = stream.body;
    if (stream.grpc && message.size() >= grpc_prefix_size) {
        stream.form.gzip = message.front() != 0;
        message.remove_prefix(grpc_prefix_size);
    }
    count_request(message, stream.form);
    stream.body.clear();
    state.spare_bodies.push_back(std::move(stream.body));
    state.due.push_back({Clock::now() + state.delay, frame->hd.stream_id});
    return 0;
}

int on_close(nghttp2_session *, int32_t stream_id, uint32_t, void *user_data) {
    state_of(user_data).streams.erase(stream_id);
    return 0;
}

ssize_t write_grpc_success(nghttp2_session *session, int32_t stream_id, uint8_t *buffer, size_t size,
                           uint32_t *flags, nghttp2_data_source *, void *) {
    if (size < grpc_prefix_size)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    std::memset(buffer, 0, grpc_prefix_size);
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    nghttp2_nv status = field("grpc-status", "0");
    nghttp2_submit_trailer(session, stream_id, &status, 1);
    return grpc_prefix_size;
}

void submit_due_answers(nghttp2_session *session, State &state) {
    for (; !state.due.empty() && state.due.front().time <= Clock::now(); state.due.pop_front()) {
        auto stream = state.streams.find(state.due.front().stream_id);
        if (stream == state.streams.end())
            continue;
        bool grpc = stream->second.grpc;
        nghttp2_nv head[] = {field(":status", "200"),
                             field("content-type", grpc ? "application/grpc" : "application/x-protobuf")};
        nghttp2_data_provider message{{}, write_grpc_success};
        nghttp2_submit_response(session, stream->first, head, std::size(head), grpc ? &message : nullptr);
    }
}

nghttp2_session *open_session(State &state) {
    nghttp2_session_callbacks *callbacks;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_session *session;
    nghttp2_session_server_new(&session, callbacks, &state);
    nghttp2_session_callbacks_del(callbacks);

    // Flow control is wide open, so that the sink never holds a sender back.
    nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 1000},
                                         {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, window_size},
                                         {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, 1 << 20}};
    nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, std::size(settings));
    nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, window_size);
    return session;
}

bool flush(nghttp2_session *session, Connection connection) {
    std::string frames;
    const uint8_t *data;
    ssize_t size;
    while ((size = nghttp2_session_mem_send(session, &data)) > 0)
        frames.append(reinterpret_cast<const char *>(data), size);
    return size == 0 && connection.write(frames);
}

} // namespace

void serve_http2(Connection connection, std::string_view received, std::chrono::milliseconds delay) {
    State state{delay};
    nghttp2_session *session = open_session(state);
    std::vector<char> buffer(1 << 18);
    while (nghttp2_session_mem_recv(session, reinterpret_cast<const uint8_t *>(received.data()),
                                    received.size()) >= 0) {
        submit_due_answers(session, state);
        if (!flush(session, connection))
            break;
        received = {};
        if (!state.due.empty()) {
            auto wait = std::chrono::ceil<std::chrono::milliseconds>(state.due.front().time - Clock::now());
            if (wait.count() <= 0 || !connection.readable_within(wait))
                continue;
        }
        received = {buffer.data(), connection.read(buffer.data(), buffer.size())};
        if (received.empty())
            break;
    }
    nghttp2_session_del(session);
}
