"""The explorer as a person meets it: the real command, and a real Chromium."""

import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from azlite.arena.players import make_player
from azlite.drop7.game import SeededGame
from azlite.drop7.notation import pack_positions
from azlite.drop7.records import Record
from azlite.drop7.rounds import load_round
from azlite.runtime.paths import CHAMPION
from tests.protocols import TEXT
from tests.test_evaluate import run

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
MARKUP = "<script>alert(1)<img src=x onerror=alert(2)>"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on the PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explore")
    with chdir(folder):
        Path("small.toml").write_text(TEXT)
        run("--protocol small.toml --judge none --json screen.json")
        Path("checkpoints", MARKUP).mkdir()
        shutil.copy(CHAMPION, Path("checkpoints", MARKUP, "net.safetensors"))
    return folder


@pytest.fixture(scope="module")
def address(folder):
    start = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); import azlite.__main__"
    command = [sys.executable, "-c", start, "explore", "--port=0", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert [each.laddr.ip for each in psutil.Process(server.pid).net_connections()] == ["127.0.0.1"]
            yield address
        finally:
            server.send_signal(signal.SIGTERM)
    assert server.returncode == 0


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def page(browser, address):
    """A page that may not fail, raise a dialog or ask any other server for anything."""
    faults = []
    with browser.new_context(base_url=address, reduced_motion="reduce") as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: address in request.url or faults.append(request.url))
        yield page
    assert not faults


def expect_game(page, view, game):
    expect(page.locator(f"#{view} .stage")).to_have_attribute("data-board", game.position.digits)
    expect(page.locator(f"#{view} .score")).to_have_text(f"{game.score:,}")


def play(page, game, column, how):
    game.play(column)
    how()
    page.wait_for_url(f"**columns={''.join(str(move.column) for move in game.moves)}")


def test_a_game_is_played_to_its_end_saved_and_reviewed(page):
    game = SeededGame(3)
    page.goto("#play?seed=0x3")
    expect_game(page, "play", game)
    play(page, game, 5, page.get_by_role("button", name="Column 6").click)
    page.keyboard.press("ArrowLeft")
    play(page, game, 4, lambda: page.keyboard.press("ArrowDown"))
    while not game.is_over:
        column = game.position.legal_columns[0]
        play(page, game, column, lambda column=column: page.keyboard.press(str(column + 1)))
        expect_game(page, "play", game)
    expect(page.locator("#final")).to_have_text(f"{game.score:,} points in {len(game.moves)} moves")
    with page.expect_download() as download:
        page.click("#save")
    assert Record.read(download.value.path()).replay().checksum == game.checksum

    worst = page.locator("#worst a").first
    number = int(re.search(r"Move (\d+)", worst.inner_text())[1])
    worst.click()
    expect_game(page, "replay", SeededGame(3).replay(move.column for move in game.moves[: number - 1]))
    expect(page.locator("#comment")).to_contain_text(f"Played column {game.moves[number - 1].column + 1}, −")


def test_a_hint_an_undo_and_a_player_that_takes_over(page):
    page.goto("#play?seed=4&columns=3321")
    game = SeededGame(4).replay([3, 3, 2, 1])
    expect_game(page, "play", game)
    page.keyboard.press("h")
    (best,) = make_player("puct").choose(pack_positions([game.position.planes])).columns
    expect(page.locator("#play .captions .best")).to_have_text(f"{best + 1}★ best")
    page.keyboard.press("u")
    expect_game(page, "play", SeededGame(4).replay([3, 3, 2]))

    page.goto("#play?round=gauntlet-02")
    expect(page.locator("#game-title")).to_have_text("Gauntlet 02")
    page.select_option("#stand-in", "centre-first")
    page.click("#auto")
    expect(page.locator("#final")).to_have_text("34,127 points in 15 moves")


def test_an_animated_move_shows_its_waves_and_its_rise(page):
    columns = "3" * 5
    game = next(
        game
        for game in (SeededGame(seed).replay(map(int, columns)) for seed in range(1000))
        if game.moves[-1].outcome.waves == 2
    )
    page.emulate_media(reduced_motion="no-preference")
    page.goto(f"#play?seed={game.seed}&columns={columns[:-1]}")
    expect(page.locator("#play .score-label")).to_contain_text("move 5")
    page.evaluate("""() => {
        window.shouts = [];
        const note = (changes) => shouts.push(...changes.flatMap((change) => [...change.addedNodes]));
        new MutationObserver(note).observe(document.querySelector("#play .well"), { childList: true });
    }""")
    page.keyboard.press("4")
    expect(page.locator("#play .rise small")).to_have_text("Rise in 5 drops")
    expect_game(page, "play", game)
    shouts = page.evaluate("shouts.map((node) => node.textContent)")
    assert {"Rise", "", "Chain ×2"} == {shout.split("+")[0] for shout in shouts}
    assert sum(int(shout.split("+")[1].replace(",", "")) for shout in shouts) == game.moves[-1].outcome.gain


def test_a_position_is_pasted_edited_and_shared(page):
    board = "0" * 35 + "0005000" + "8888888"
    page.goto("#analyse")
    expect(page.locator("#columns tr")).to_have_count(7)
    page.fill("textarea", f"position {board}\r\nnext 6 rise 2")
    page.wait_for_url(f"**#analyse?board={board}&next=6&rise=2")
    expect(page.locator("#gates li")).to_have_count(4)

    page.get_by_title("2", exact=True).click()
    page.get_by_role("button", name="Column 1,").first.click()
    expect(page.locator("#fault")).to_contain_text("not at rest")
    page.get_by_title("cracked").click()
    page.keyboard.press("1")
    expect(page.locator("#columns")).to_be_visible()
    expect(page.locator("#analyse .captions .best")).to_be_visible()
    table = page.inner_text("#columns")
    page.reload()
    expect(page.locator("textarea")).to_have_value("0" * 28 + "9000000" + "2005000" + "8888888")
    expect(page.locator("#columns")).to_have_text(table, use_inner_text=True)


def test_a_report_opens_and_its_games_replay_from_switch_to_switch(page, folder):
    page.goto("#reports")
    page.get_by_role("link", name="Open").click()
    expect(page.locator("h1")).to_have_text("Accepted")
    expect(page.get_by_role("img", name="Survival curves")).to_have_count(2)
    page.go_back()

    recorded = json.loads((folder / "screen.json").read_text())["screen"][2]["games"][0]
    page.get_by_role("link", name="Replay its games").click()
    page.select_option("#game", "16")
    expect(page.locator("#graph .switch")).to_have_count(len(recorded["switch_moves"]))
    for move in [move for move in recorded["switch_moves"] if move][:2]:
        page.click("#next-switch")
        expect_game(page, "replay", SeededGame(recorded["seed"]).replay(map(int, recorded["columns"][:move])))
        expect(page.locator("#comment")).to_contain_text("The gate switched")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#scrub")).to_have_value(str(move + 1))


def test_markup_in_the_name_of_a_round_or_a_run_shows_as_text(page):
    script = load_round("gauntlet-01").model_copy(update={"name": MARKUP}).to_json()
    page.goto("#replay?seed=1&player=random")
    expect(page.locator("#replay-title")).to_have_text("Seed 0x1, played by random")
    page.select_option("#network", f"checkpoints/{MARKUP}/net.safetensors")
    expect(page.locator("#reviewer")).to_contain_text(MARKUP)
    page.set_input_files("#upload", {"name": MARKUP, "mimeType": "text/plain", "buffer": script.encode()})
    expect(page.locator("#replay-title")).to_have_text(f"{MARKUP}, played by puct")
    page.click("#play-round")
    expect(page.locator("#game-title")).to_have_text(MARKUP)
    expect(page.locator("body :is(script, img[src=x])")).to_have_count(0)


def test_every_view_fits_a_phone_and_the_theme_can_be_switched(page):
    page.set_viewport_size({"width": 340, "height": 640})
    views = {"play": ".disc[data-digit='8']", "analyse": ".line", "replay": ".plot", "reports": ".button"}
    for view, content in views.items():
        page.goto(f"#{view}")
        expect(page.locator(f"#{view} {content}").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
    card = page.locator("#reports .card")
    expect(card).to_have_css("background-color", "rgb(255, 255, 255)")
    page.click("#theme")
    expect(card).not_to_have_css("background-color", "rgb(255, 255, 255)")
