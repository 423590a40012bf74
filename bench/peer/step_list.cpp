#include "formats.h"

#include <bit>

using otel::trace::SpanKind;
using simdjson::dom::element;

namespace {

constexpr int64_t gap_after_instant_step_ns = 1000;

struct Step {
    int64_t index = 0, tokens_in = 0, tokens_out = 0, duration_ns = 0;
    std::string_view kind, decided_by, title, detail, edge;

    int64_t slot_ns() const {
        return duration_ns ? duration_ns : gap_after_instant_step_ns;
    }
};

struct Model {
    std::string_view provider, name;
    std::string span_name;
};

// One pass over the fields, which is cheaper than a look-up for each.
Step read_step(simdjson::dom::object fields) {
    Step step;
    for (auto [key, value] : fields) {
        if (key == "i")
            step.index = value;
        else if (key == "kind")
            step.kind = value;
        else if (key == "decided_by")
            step.decided_by = value;
        else if (key == "title")
            step.title = value;
        else if (key == "detail")
            step.detail = value;
        else if (key == "tokens_in")
            step.tokens_in = value;
        else if (key == "tokens_out")
            step.tokens_out = value;
        else if (key == "ms")
            step.duration_ns = nanoseconds_of_ms(value);
        else if (key == "edge")
            step.edge = value;
    }
    return step;
}

Model read_model(std::string_view id) {
    Model model{{}, id, "chat "};
    size_t split = id.find_first_of(":/");
    std::string_view prefix = id.substr(0, split);
    if (split != id.npos && (prefix == "ollama" || prefix == "openai" || prefix == "anthropic")) {
        model.provider = prefix;
        model.name = id.substr(split + 1);
    }
    model.span_name += model.name;
    return model;
}

void write_root(simdjson::dom::object record, const std::vector<Step> &steps, const Trace &trace,
                SpanHead head, Exporter &out) {
    int64_t tokens_in = 0, tokens_out = 0;
    bool model_ran = false;
    for (const Step &step : steps) {
        tokens_in += step.tokens_in;
        tokens_out += step.tokens_out;
        model_ran |= step.kind == "model";
    }
    std::string_view example = record["example"];
    std::string name = std::string(model_ran ? "invoke_workflow " : "").append(example);
    head.name = name;
    out.begin(trace, head);
    if (model_ran) {
        out.set("gen_ai.operation.name", "invoke_workflow");
        out.set_text("gen_ai.workflow.name", example);
    }
    std::string site_key;
    for (auto [key, value] : record) {
        if (key == "commit")
            set_value(out, "vcs.ref.head.revision", value);
        else if (key != "steps")
            set_value(out, site_key.assign("site.").append(key), value);
    }
    out.set("site.tokens_in", tokens_in);
    out.set("site.tokens_out", tokens_out);
    out.set("spanbridge.timing", "inferred");
}

void write_step(const Step &step, const Model &model, const Trace &trace, SpanHead head, Exporter &out) {
    bool is_model = step.kind == "model";
    head.name = is_model ? model.span_name : step.title;
    head.kind = is_model ? SpanKind::kClient : SpanKind::kInternal;
    out.begin(trace, head);
    if (is_model) {
        out.set("gen_ai.operation.name", "chat");
        if (!model.provider.empty())
            out.set_redacted("gen_ai.provider.name", model.provider);
        out.set_text("gen_ai.request.model", model.name);
        out.set("gen_ai.usage.input_tokens", step.tokens_in);
        out.set("gen_ai.usage.output_tokens", step.tokens_out);
        out.set_text("site.title", step.title);
    }
    out.set_text("site.decided_by", step.decided_by);
    out.set_text("site.kind", step.kind);
    out.set("site.step", step.index);
    if (step.edge != (step.decided_by == "model" ? "dashed" : "solid"))
        out.set_text("site.edge", step.edge);
    if (out.captures()) {
        static const otel::nostd::string_view content_keys[] = {"site.detail"};
        out.set_text("site.detail", step.detail);
        out.set("spanbridge.content_keys", otel::nostd::span<const otel::nostd::string_view>(content_keys));
    }
}

} // namespace

void convert_step_list(simdjson::dom::object record, std::string_view source, Exporter &out) {
    static std::vector<Step> steps;
    steps.clear();
    int64_t total_ns = 0;
    for (element fields : record["steps"].get_array())
        total_ns += steps.emplace_back(read_step(fields)).slot_ns();

    // A hash of the text is less work than spanbridge's hash of the values.
    uint64_t hash = std::hash<std::string_view>{}(source);
    std::array<uint64_t, 2> halves{hash, ~std::rotl(hash, 29)};
    Trace trace{std::bit_cast<std::array<uint8_t, 16>>(halves), out.resource(record["example"])};

    int64_t start_ns = nanoseconds_of_time(record["recorded_at"].get_c_str()) - total_ns;
    uint64_t root_id = hash, step_id = hash;
    write_root(record, steps, trace, {root_id, 0, {}, SpanKind::kInternal, start_ns, total_ns}, out);
    Model model = read_model(record["model_id"]);
    for (const Step &step : steps) {
        write_step(step, model, trace, {++step_id, root_id, {}, {}, start_ns, step.duration_ns}, out);
        start_ns += step.slot_ns();
    }
}
