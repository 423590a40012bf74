"""A judge for `spanbridge replay`. It is a fixed rule that stands in for a model or a test of your own."""

import json
import sys

case = json.load(sys.stdin)
fare = case["tool_calls"][0].get("result", {}).get("fare")
if fare is None:
    passed, rule = "cannot" in case["answer"], "admit that the booking could not be read"
else:
    passed, rule = f"{fare} ticket" in case["answer"], f"quote the rule for a {fare} ticket"
explanation = f"It {'does' if passed else 'does not'} {rule}."
print(json.dumps({"pass": passed, "score": float(passed), "explanation": explanation}))
