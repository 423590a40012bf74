"""`show --html`: the file, and the page in headless Chromium."""

import json
import os
import shutil
import stat

import pytest

from support import ROOT, records

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1440,900"
MARKUP = "</script><img src=x onerror=\"document.title='taken'\">"
MARKUP += "<!--<script>document.title='taken'</script>@script@"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.driver.execute_script(script, selector)

    def style(self, selector, name):
        script = """const [selector, name] = arguments;
            return [...document.querySelectorAll(selector)].map((node) => getComputedStyle(node)[name])"""
        return self.driver.execute_script(script, selector, name)

    def press(self, *keys):
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.driver).send_keys(*(getattr(Keys, key, key) for key in keys)).perform()

    def listed(self):
        return self.texts(".trace-row b")

    def chosen(self):
        return self.texts("#panel h2")[0]

    def problems(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]


@pytest.fixture(scope="module")
def driver():
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    try:
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service
    except ImportError:
        chromium = None
    if not chromium or not chromedriver:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("this test needs chromium, chromium-driver and python3-selenium")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.ignore_local_proxy_environment_variables()
    with webdriver.Chrome(service=Service(chromedriver), options=options) as started:
        yield started


@pytest.fixture
def write_page(spanbridge, tmp_path):
    def write(source, *flags):
        if isinstance(source, dict | list):
            source = records.write(tmp_path / "in.jsonl", source)
        result = spanbridge("show", source, "--html", "page.html", *flags)
        assert (result.code, result.out) == (0, ""), result.err
        return tmp_path / "page.html"

    return write


@pytest.fixture
def open_page(driver, write_page):
    page = Page(driver)

    def show(source, *flags):
        driver.get(write_page(source, *flags).as_uri())
        return page

    yield show
    assert page.problems() == []


def named_tree(name, minute, ms, tokens, status="ok", **header):
    chat = records.chat_span(attributes={"gen_ai.usage.input_tokens": tokens})
    spans = [
        records.root_span(name=name, duration_ms=ms),
        chat,
        records.tool_span(attributes={"status": status}),
    ]
    return records.span_tree(
        spans, trace_id=f"id-{name}", started_at=f"2026-03-04T10:{minute:02}:00Z", **header
    )


def test_the_file_holds_only_what_the_policy_would_send(write_page):
    tree = records.span_tree(input="write to skipper@example.com about the kennels")
    withheld = write_page(tree).read_text()
    assert "kennels" not in withheld and "outer deck" not in withheld
    write_page(tree).unlink()
    path = write_page(tree, "--capture-content")
    assert "write to [REDACTED:email] about the kennels" in path.read_text()
    assert "skipper@" not in path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_an_input_is_never_overwritten(spanbridge, tmp_path):
    path = records.write(tmp_path / "in.json", records.span_tree())
    assert spanbridge("show", path, "--html", path).code == 2
    assert json.loads(path.read_text()) == records.span_tree()


@pytest.mark.browser
def test_filtering_and_sorting(open_page):
    page = open_page(
        [
            named_tree("slow", 1, 9000, 10),
            named_tree("wordy", 2, 1000, 5000),
            named_tree("broken", 3, 2000, 20, status="error"),
            named_tree("disliked", 4, 3000, 30, later={"thumbs": "down"}),
            named_tree("newest", 5, 1500, 40),
        ]
    )
    assert page.listed() == ["newest", "disliked", "broken", "wordy", "slow"]
    firsts = {"oldest": "slow", "tokens": "wordy", "duration": "slow", "errors": "broken", "down": "disliked"}
    for order, first in firsts.items():
        page.one(f"option[value={order}]").click()
        assert page.listed()[0] == page.one("h1").text == first
    for switch, only in ("#only-errors", "broken"), ("#only-down", "disliked"):
        page.one(switch).click()
        assert page.listed() == [only]
        page.one(switch).click()
    page.press("/", "ID-WORDY gpt")
    assert (page.listed(), page.one("#count").text) == (["wordy"], "1 of 5 traces")
    page.press("jk")
    assert (page.listed(), page.texts("#panel *"), page.one("#heading").text) == ([], [], "No trace to show.")


@pytest.mark.browser
def test_clicks_and_keys_step_through_the_run(open_page):
    page = open_page([records.span_tree(), named_tree("later", 30, 2000, 1)])
    page.one("#traces-1").click()
    seen = [page.chosen()]
    for key in "DOWN", "RIGHT", "DOWN", "DOWN", "UP", "LEFT", "HOME":
        page.press(key)
        seen.append(page.chosen().split()[0])
    root, tool = "booking.request", "execute_tool"
    assert seen == [root, "retrieval", "chat", tool, tool, "chat", "retrieval", root]
    page.one("#spans-2").click()
    assert page.texts("#spans [aria-selected=true] .name") == [page.chosen()] == ["chat gpt-4.1"]
    page.press("k")
    assert page.chosen() == "later"


@pytest.mark.browser
def test_the_decider_not_the_kind_makes_a_step_dashed(open_page):
    steps = [
        records.model_step(decided_by="code"),
        records.code_step(decided_by="model"),
        records.code_step(),
    ]
    page = open_page(records.step_list(steps))
    assert page.style(".track .bar", "borderTopStyle") == ["solid", "solid", "dashed", "solid"]


@pytest.mark.browser
@pytest.mark.parametrize("form", ["structured", "json-string"])
def test_the_panel_with_content(open_page, form):
    page = open_page(ROOT / "examples" / "booking.json", "--capture-content", "--content-form", form)
    assert page.texts(".evaluation b") == ["faithfulness", "thumbs"]
    page.press("DOWN")
    assert page.texts(".chunk.used > .card-head b") == ["FARE-2#1", "FARE-3#2"]
    assert page.texts(".chunk.unused > .text") == ["Dogs travel on the upper deck."]
    page.press("DOWN", "DOWN")
    assert page.texts(".message > .card-head b") == ["system", "user", "assistant"]
    assert page.texts(".message mark") == ["[REDACTED:email]"]
    assert page.texts(".withheld") == []


@pytest.mark.browser
def test_the_panel_without_content(open_page):
    page = open_page(records.span_tree())
    page.press("DOWN")
    assert page.texts(".chunk .tag") == ["used", "unused"]
    page.press("DOWN")
    assert page.texts(".withheld .tag") == ["gen_ai.input.messages", "gen_ai.output.messages"]
    assert page.texts(".message") == []


@pytest.mark.browser
def test_values_are_exact(open_page):
    arguments = {"2": 1790151633123456789, "1": "a\0b\u202e", "__proto__": {"integer": "x"}}
    long = "word " * 1000 + "the end"
    tool = records.tool_span(attributes={"arguments": arguments, "result": long})
    tree = records.span_tree([records.root_span(), tool], started_at="2026-03-04T10:00:00.123456789Z")
    page = open_page(tree, "--capture-content")
    assert "10:00:00.123456789" in page.one("#heading").text
    page.press("DOWN")
    assert list(json.loads(page.texts(".content .card")[0]).items()) == list(arguments.items())
    page.one(".more").click()
    assert page.texts(".content .card")[1] == long


@pytest.mark.browser
def test_markup_in_any_field_stays_text(open_page):
    fields = {MARKUP: MARKUP}
    spans = [
        records.root_span(fields, name=MARKUP, error=MARKUP),
        records.retrieval_span(result=[{"id": MARKUP, "score": 1, "text": MARKUP} | fields]),
        records.chat_span(messages=[{"role": MARKUP, "content": MARKUP}], completion=MARKUP, name=MARKUP),
        records.tool_span(attributes={"gen_ai.tool.name": MARKUP, "arguments": fields, "result": MARKUP}),
    ]
    tree = records.span_tree(spans, trace_id=MARKUP, feature=MARKUP, input=MARKUP, scores={MARKUP: 1})
    page = open_page(tree, "--capture-content")
    for _ in spans:
        assert MARKUP in page.texts("#panel")[0]
        assert page.texts("img") == [] and len(page.texts("script")) == 3
        page.press("DOWN")
    assert page.driver.title == "Traces · spanbridge"


@pytest.mark.browser
def test_the_page_can_reach_no_network(open_page, receiver):
    server = receiver()
    page = open_page(records.span_tree())
    script = """
        document.addEventListener("securitypolicyviolation", (e) => arguments[1](e.effectiveDirective));
        fetch(arguments[0]).catch(() => {});"""
    assert page.driver.execute_async_script(script, server.url) == "connect-src"
    page.problems()


@pytest.mark.browser
def test_light_and_dark(open_page):
    page = open_page(records.span_tree())
    shades = {}
    for scheme in "dark", "light":
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        shades[scheme] = [
            int(page.style("body", name)[0][4:].split(",")[0]) for name in ("color", "background")
        ]
    assert shades["dark"][0] > 200 > 50 > shades["dark"][1]
    assert shades["light"][0] < 50 < 200 < shades["light"][1]


@pytest.mark.browser
def test_only_the_rows_in_view_are_drawn(open_page):
    long_run = records.step_list(
        [records.code_step(f"step {n}") for n in range(3000)], recorded_at="2026-04-01"
    )
    page = open_page([*records.span_trees(999), long_run], "--capture-content")
    assert page.one("#count").text == "1,000 traces"
    page.press("END")
    assert page.texts("#spans [aria-selected=true] .name") == ["step 2999"]
    assert len(page.texts("[role=option]")) < 150
    page.press("/", "booking-0-998")
    assert page.one("#count").text == "1 of 1,000 traces"
