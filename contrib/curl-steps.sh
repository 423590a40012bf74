#!/bin/sh
# Usage: contrib/curl-steps.sh [URL]
# Reports a run of two steps to `spanbridge serve`, and then a thumbs-down for it.
set -eu
url=${1:-http://127.0.0.1:4318}
run="example-$(date +%s)-$$"

post() {
    curl --silent --show-error --fail-with-body --retry 5 --data-binary @- "$url$1"
    echo
}

post /v1/records <<END
{"trace_id": "$run", "example": "support", "kind": "retrieval", "name": "policies", "ms": 35}
{"trace_id": "$run", "kind": "model", "model_id": "openai/gpt-4.1-mini", "tokens_in": 812, "tokens_out": 64, "ms": 950}
{"trace_id": "$run", "end": true}
END

post /v1/feedback <<END
{"trace_id": "$run", "name": "thumbs", "label": "down"}
END
