#include "formats.h"

#include <openssl/sha.h>

#include <algorithm>
#include <cstring>
#include <deque>

using otel::trace::SpanKind;
using simdjson::dom::element;
using simdjson::dom::object;

namespace {

enum class Operation {
    other,
    chat,
    retrieval,
    tool
};

struct Node {
    object fields, attributes;
    std::string_view id, parent_id;
    int64_t start_ns = 0, duration_ns = 0;
    int64_t children_ns = 0, placed_ns = 0;
};

template <typename Item> otel::nostd::span<const Item> as_array(const std::vector<Item> &items) {
    return {items.data(), items.size()};
}

std::string_view text_at(object fields, std::string_view key) {
    std::string_view text;
    return fields[key].get(text) == simdjson::SUCCESS ? text : std::string_view();
}

bool is_metadata(std::string_view key) {
    static constexpr std::string_view known[] = {"user.tier",      "user.locale",    "channel",
                                                 "prompt.version", "index.built_at", "schema",
                                                 "valid",          "repair_attempts"};
    return std::ranges::find(known, key) != std::end(known);
}

// Siblings lie end to end if they fit in their parent. The corpus lists a parent before its children.
void place(std::vector<Node> &nodes, int64_t start_ns) {
    auto parent_of = [&](const Node &node) { return std::ranges::find(nodes, node.parent_id, &Node::id); };
    for (Node &node : nodes)
        if (auto parent = parent_of(node); parent != nodes.end())
            parent->children_ns += node.duration_ns;
    for (Node &node : nodes) {
        auto parent = parent_of(node);
        node.start_ns = parent == nodes.end() ? start_ns : parent->start_ns + parent->placed_ns;
        if (parent != nodes.end() && parent->children_ns <= parent->duration_ns)
            parent->placed_ns += node.duration_ns;
    }
}

class SpanWriter {
  public:
    SpanWriter(const Trace &trace, Exporter &out) : trace_(trace), out_(out) {}

    void write(const Node &node) {
        std::string_view source_name = node.fields["name"];
        Operation operation = choose_operation(node, source_name);
        bool is_client = operation == Operation::chat || operation == Operation::retrieval;
        auto &span = out_.begin(trace_, {span_id(node.id), span_id(node.parent_id), name_,
                                         is_client ? SpanKind::kClient : SpanKind::kInternal, node.start_ns,
                                         node.duration_ns});
        if (!name_.starts_with(source_name))
            out_.set_text("site.title", source_name);
        bool failed = text_at(node.attributes, "status") == "error";
        if (failed) {
            span.SetStatus(otel::trace::StatusCode::kError, "");
            out_.set("error.type", "_OTHER");
        }
        if (operation == Operation::retrieval)
            write_retrieval(node);
        else if (operation == Operation::tool)
            out_.set("gen_ai.operation.name", "execute_tool");
        else if (operation == Operation::chat && out_.captures())
            write_messages(node);
        write_attributes(node, failed);
    }

  private:
    uint64_t span_id(std::string_view source_id) const {
        uint64_t salt;
        std::memcpy(&salt, trace_.id.data(), sizeof salt);
        return source_id.empty() ? 0 : salt ^ std::hash<std::string_view>{}(source_id);
    }

    Operation choose_operation(const Node &node, std::string_view source_name) {
        if (auto model = text_at(node.attributes, "gen_ai.request.model"); !model.empty()) {
            name_.assign("chat ").append(model);
            return Operation::chat;
        }
        if (auto tool = text_at(node.attributes, "gen_ai.tool.name"); !tool.empty()) {
            name_.assign("execute_tool ").append(tool);
            return Operation::tool;
        }
        if (auto index = text_at(node.attributes, "index.name"); !index.empty()) {
            name_.assign("retrieval ").append(index);
            return Operation::retrieval;
        }
        name_ = source_name;
        return Operation::other;
    }

    void write_attributes(const Node &node, bool failed) {
        for (auto [key, value] : node.attributes) {
            if (key.starts_with("gen_ai."))
                set_value(out_, key, value);
            else if (key == "prompt.id")
                set_value(out_, "gen_ai.prompt.name", value);
            else if (key == "index.name")
                set_value(out_, "gen_ai.data_source.id", value);
            else if (key == "top_k")
                out_.set("gen_ai.request.top_k", double(value));
            else if (is_metadata(key))
                set_value(out_, key_.assign("site.").append(key), value);
            else if (out_.captures())
                write_content(key, value, failed);
        }
        if (!content_keys_.empty()) {
            std::vector<otel::nostd::string_view> keys(content_keys_.begin(), content_keys_.end());
            out_.set("spanbridge.content_keys", as_array(keys));
            content_keys_.clear();
        }
    }

    void write_content(std::string_view key, element value, bool failed) {
        if (key == "query.rewritten")
            set_value(out_, "gen_ai.retrieval.query.text", value);
        else if (key == "arguments")
            set_value(out_, "gen_ai.tool.call.arguments", value);
        else if (key == "result" && !failed)
            set_value(out_, "gen_ai.tool.call.result", value);
        else if (key != "status")
            set_value(out_, content_keys_.emplace_back("site.").append(key), value);
    }

    void write_retrieval(const Node &node) {
        simdjson::dom::array chunks = node.fields["result"];
        std::deque<std::string> id_texts;
        std::vector<otel::nostd::string_view> ids;
        std::vector<double> scores;
        auto used = std::make_unique<bool[]>(chunks.size());
        json_.clear();
        for (object chunk : chunks) {
            key_.assign(text_at(chunk, "doc")).append("#").append(std::to_string(int64_t(chunk["chunk"])));
            used[ids.size()] = chunk["used"];
            ids.emplace_back(id_texts.emplace_back(out_.redact(key_)));
            scores.push_back(chunk["score"]);
            if (out_.captures())
                append_document(id_texts.back(), chunk);
        }
        out_.set("gen_ai.operation.name", "retrieval");
        out_.set("site.retrieval.ids", as_array(ids));
        out_.set("site.retrieval.scores", as_array(scores));
        out_.set("site.retrieval.used", otel::nostd::span<const bool>(used.get(), ids.size()));
        if (json_.size()) {
            json_.append_raw("]");
            out_.set_redacted("gen_ai.retrieval.documents", json_.view());
        }
    }

    void append_document(std::string_view id, object chunk) {
        json_.append_raw(json_.size() ? R"(,{"id":)" : R"([{"id":)");
        json_.escape_and_append_with_quotes(id);
        json_.append_raw(R"(,"score":)");
        json_.append(double(chunk["score"]));
        json_.append_raw(R"(,"tokens":)");
        json_.append(int64_t(chunk["tokens"]));
        json_.append_raw(bool(chunk["used"]) ? R"(,"used":true})" : R"(,"used":false})");
    }

    void write_messages(const Node &node) {
        write_message("gen_ai.input.messages", R"([{"role":"user")", text_at(node.fields, "rendered_prompt"));
        write_message("gen_ai.output.messages", R"([{"role":"assistant","finish_reason":"unknown")",
                      text_at(node.fields, "completion"));
    }

    void write_message(std::string_view key, std::string_view opening, std::string_view text) {
        if (text.empty())
            return;
        json_.clear();
        json_.append_raw(opening);
        json_.append_raw(R"(,"parts":[{"type":"text","content":)");
        json_.escape_and_append_with_quotes(out_.redact(text));
        json_.append_raw("}]}]");
        out_.set_redacted(key, json_.view());
    }

    const Trace &trace_;
    Exporter &out_;
    std::string name_, key_;
    std::vector<std::string> content_keys_;
    static inline simdjson::builder::string_builder json_;
};

} // namespace

void convert_span_tree(object record, Exporter &out) {
    static std::vector<Node> nodes;
    nodes.clear();
    for (object span : record["spans"].get_array())
        nodes.push_back({span, span["attributes"], span["span_id"], text_at(span, "parent_id"), 0,
                         nanoseconds_of_ms(span["duration_ms"])});
    place(nodes, nanoseconds_of_time(record["started_at"].get_c_str()));

    std::string_view source_id = record["trace_id"];
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256(reinterpret_cast<const uint8_t *>(source_id.data()), source_id.size(), digest);
    Trace trace{{}, out.resource(record["feature"])};
    std::copy_n(digest, trace.id.size(), trace.id.begin());

    SpanWriter writer(trace, out);
    for (const Node &node : nodes) {
        writer.write(node);
        if (!node.parent_id.empty())
            continue;
        set_value(out, "site.feature", record["feature"]);
        set_value(out, "site.outcome", record["outcome"]);
        set_value(out, "site.cost_usd", record["cost_usd"]);
        out.set_text("spanbridge.source.trace_id", source_id);
        out.set("spanbridge.timing", "inferred");
    }
}
