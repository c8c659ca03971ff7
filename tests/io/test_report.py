"""The report, in a real browser."""

import shlex
import shutil
from itertools import combinations

import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from sepset import Knowledge, discover, read_graph, simulate
from sepset.cli.main import app
from sepset.io.render.report.command import format_command

NAMES = [
    "<img src=x onerror=alert(1)>",
    "</script><b>bold",
    '"; {{ 7*7 }} //',
    "=1+1, &amp;",
    "年龄",
]
OFFLINE_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def data():
    frame = simulate("a -> c <- b; c -> d -> e", seed=3).data.select(*"abcde")
    return frame.rename(dict(zip("abcde", NAMES, strict=True)))


@pytest.fixture(scope="module")
def result(data):
    return discover(data, bootstrap=5)


@pytest.fixture(scope="module")
def page(result, tmp_path_factory):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    file = tmp_path_factory.mktemp("report") / "report.html"
    result.save(file)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=chromium, args=OFFLINE_ARGUMENTS
        ).new_page()
        unexpected_events = []
        for event in "console", "pageerror", "dialog":
            page.on(event, unexpected_events.append)
        page.on(
            "request",
            lambda request: request.url == file.as_uri() or unexpected_events.append(request),
        )
        page.goto(file.as_uri())
        yield page
        assert not unexpected_events


def test_clicking_an_edge_shows_its_evidence(page, result):
    for index, edge in enumerate(result.graph.edges):
        point = page.evaluate(
            """(id) => {
                const path = document.querySelector(`#${id} path`);
                const middle = path.getPointAtLength(path.getTotalLength() / 2);
                const { x, y } = middle.matrixTransform(path.getScreenCTM());
                return [x, y];
            }""",
            f"edge{index}",
        )
        page.mouse.click(*point)
        assert page.inner_text("#evidence h2") == str(edge)
        assert result.why(*edge[:2]).adjacency in page.inner_text("#evidence")
        assert page.locator("#evidence svg circle").count() == 10


def test_zoom_and_pan_change_the_view_box(page):
    def get_view():
        return page.evaluate(
            "(({x, width}) => [x, width])(document.querySelector('#canvas svg').viewBox.baseVal)"
        )

    initial_view = get_view()
    page.click("#zoom-in")
    zoomed_view = get_view()
    page.drag_and_drop(
        "#canvas", "#canvas", source_position={"x": 20, "y": 20}, target_position={"x": 90, "y": 20}
    )
    assert zoomed_view[1] < initial_view[1]
    assert get_view()[0] < zoomed_view[0]
    page.click("#zoom-fit")
    assert get_view() == pytest.approx(initial_view)


def test_column_names_are_escaped(page):
    assert page.locator("img, main b:text('bold')").count() == 0
    assert all(name in page.inner_text("main") for name in NAMES)


def test_the_page_answers_d_separation(page, result):
    page.locator("#given input").nth(2).check()
    for x, y in combinations([0, 1, 3, 4], 2):
        page.select_option("#x", index=y)
        page.select_option("#y", index=x)
        is_separated = result.graph.d_separated(NAMES[x], NAMES[y], given=NAMES[2])
        assert page.inner_text("#answer").startswith("Yes" if is_separated else "No")


def test_page_contains_no_data_value(page, data):
    html = page.content()
    assert not any(f"{value:.8f}"[:-1] in html for value in data[NAMES[0]])


def test_the_command_reproduces_the_result(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.write_csv("t.csv")
    knowledge = Knowledge(tiers=[NAMES[3], NAMES[2]], forbidden=[NAMES[:2]])
    result = discover("t.csv", method="pc", alpha=0.01, exclude=NAMES[4], knowledge=knowledge)
    assert (
        CliRunner().invoke(app, [*shlex.split(format_command(result))[1:], "-o", "g.csv"]).exit_code
        == 0
    )
    assert read_graph("g.csv") == result.graph
