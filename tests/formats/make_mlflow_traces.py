"""Run by MLflow's own Python: records a small run, and saves it as MLflow exports it, in the given folder."""

import sys
from pathlib import Path

import mlflow
from mlflow.entities import AssessmentSource, Document

folder = Path(sys.argv[1])
mlflow.set_tracking_uri((folder / "store").as_uri())
mlflow.set_experiment("returns")


@mlflow.trace(span_type="RETRIEVER")
def search(query):
    return [Document(id="policy#4", page_content="SECRET-passage", metadata={"score": 0.8})]


@mlflow.trace(span_type="TOOL")
def find_order(number):
    raise LookupError("SECRET-error")


@mlflow.trace(span_type="CHAT_MODEL")
def ask(messages):
    span = mlflow.get_current_active_span()
    usage = {"input_tokens": 120, "output_tokens": 9, "total_tokens": 129, "cache_read_input_tokens": 100}
    span.set_attributes({"mlflow.chat.tokenUsage": usage, "mlflow.llm.model": "small-1"})
    span.set_attributes({"mlflow.llm.provider": "openai", "remark": "SECRET-attribute"})
    span.set_attribute("mlflow.llm.cost", {"input_cost": 0.5, "output_cost": 0.25, "total_cost": 0.75})
    return {
        "choices": [{"message": {"role": "assistant", "content": "SECRET-answer"}, "finish_reason": "stop"}]
    }


@mlflow.trace(span_type="AGENT")
def helper(question):
    mlflow.update_current_trace(metadata={"mlflow.trace.session": "s-1"}, tags={"topic": "SECRET-tag"})
    usage = {"input_tokens": 120, "output_tokens": 9, "total_tokens": 129}
    mlflow.get_current_active_span().set_attribute("mlflow.chat.tokenUsage", usage)
    search("SECRET-query")
    try:
        find_order("SECRET-argument")
    except LookupError:
        return ask([{"role": "user", "content": question}])


helper("SECRET-question")
trace_id = mlflow.get_last_active_trace_id()
asked = mlflow.get_trace(trace_id).search_spans(name="ask")[0]
person = AssessmentSource(source_type="HUMAN", source_id="reviewer")
mlflow.log_feedback(
    trace_id=trace_id, name="helpful", value=True, rationale="SECRET-rationale", source=person
)
mlflow.log_feedback(trace_id=trace_id, name="grounded", value=0.5, span_id=asked.span_id)
mlflow.log_expectation(trace_id=trace_id, name="expected_response", value="SECRET-expectation")
(folder / "trace.json").write_text(mlflow.get_trace(trace_id).to_json())
mlflow.search_traces().to_json(folder / "rows.jsonl", orient="records", lines=True, default_handler=str)
