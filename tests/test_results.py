"""Evaluation results: joined to traces, and sent as log records."""

import json

import pytest

from support import otlp, records
from support.records import span_tree, step_list

SUITE = {
    "commit": "4f2a9c1",
    "example": "ferry_desk",
    "model_id": "ollama:llama3.1:8b",
    "run_date": "2026-03-05",
}


def figures(span):
    return {
        key.removeprefix("site.eval."): value for key, value in span.attributes.items() if ".eval." in key
    }


def test_the_latest_figures_go_on_the_roots_of_the_same_commit_example_and_model(convert, tmp_path):
    latest = SUITE | {
        "commit": "4f2a9c1d88",
        "score_overall": 0.8,
        "by_kind": {"lookup": 1},
        "notes": "private",
    }
    records.write(tmp_path / "results/a.json", latest | {"answers": [{"text": "private"}]})
    records.write(
        tmp_path / "results/b.jsonl", [SUITE | {"run_date": "2026-03-01", "score_overall": 0.1}, {"x": 1}]
    )
    corpus = [step_list(), step_list(commit="0000000"), step_list(example="other"), step_list(model_id="m")]
    spans = convert(corpus, "--results", "results", "--capture-content")
    assert figures(spans[0]) == {"run_date": "2026-03-05", "score_overall": 0.8, "by_kind.lookup": 1}
    assert not any(figures(span) for span in spans[1:])


@pytest.mark.parametrize("text", ['{"commit": ', '{"name": "no result"}'])
def test_a_useless_result_file_is_a_wrong_call(spanbridge, tmp_path, text):
    (tmp_path / "r.json").write_text(text)
    assert spanbridge("convert", "-", "--results", "r.json", stdin=json.dumps(step_list())).code == 2


def test_evaluation_events_are_log_records_on_request(spanbridge):
    text = json.dumps(
        [
            span_tree(scores={"faithful": {"value": 0.5, "comment": "private"}}, later={"thumbs": "up"}),
            step_list(),
        ]
    )
    assert otlp.logs_of_json(spanbridge("convert", "-", stdin=text).out) == []
    out = spanbridge("convert", "-", "--events", "logs", stdin=text).out
    root = otlp.spans_of_json(out)[0]
    assert [
        (log.event_name, log.time, log.attributes, log.trace_id, log.span_id)
        for log in otlp.logs_of_json(out)
    ] == [(event.name, event.time, event.attributes, root.trace_id, root.span_id) for event in root.events]
    assert (len(root.events), "private" in out) == (2, False)
