import csv
import json
import os
import shutil
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Event

import pytest
from click.testing import CliRunner
from PIL import Image

import azlite
from azlite.cli import main
from azlite.runtime.executor import running
from azlite.study import jobs
from azlite.study.design import STUDIES, load_study
from azlite.study.folder import StudyFolder
from azlite.study.processes import running_in_processes
from azlite.training.folder import saved_notes
from tests.runs import TINY
from tests.study.tasks import act

SMALL = TINY | {"budget.moves": 8000, "validation.games": 2, "validation.evaluations": 1}
VARY = "[vary]\nfit.reuse = [1, 2]"


def write(body=VARY, top="seeds = 2", judge="games = 4"):
    shared = "\n".join(f"{key} = {value}" for key, value in SMALL.items())
    text = f'{top}\n[set]\n{shared}\n[judge]\nevaluations = 1\nluck = "none"\n{judge}\n{body}\n'
    Path("study.toml").write_text(text, encoding="utf-8")


def study(*options):
    return CliRunner().invoke(main, ["study", "study.toml", "--out", "out", "--workers", "1", *options])


def rows(name="results.csv"):
    with Path("out", name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def done(monkeypatch):
    """The jobs that have been started. They run on a thread, which saves importing torch again."""
    started = []

    @contextmanager
    def running_here(work):
        with running(partial(attempt, work), 1) as start:
            yield start

    def attempt(work, job):
        started.append(job)
        return work(job, Event())

    monkeypatch.setattr("azlite.study.running.running_in_processes", running_here)
    return started


def test_a_failed_run_costs_no_other_and_a_score_is_that_of_the_same_run_made_by_hand():
    write("[variants.usual]\n[variants.wild]\nfit.learning_rate = 1\nfit.weight_decay = 10", "seeds = [7]")
    # A file in the place of its folder fails a run only once it has begun.
    blocked = next(StudyFolder(load_study("study.toml"), Path("out")).jobs_left()).folder
    blocked.parent.mkdir(parents=True)
    blocked.touch()
    Path("out/study.json").touch()
    result = study()
    assert result.exit_code == 1 and "1 run failed" in result.output
    failed, finished = rows()
    assert (failed["state"], failed["score"], finished["state"]) == ("failed", "", "finished")
    assert blocked.name in failed["error"]

    run = azlite.train(
        settings=SMALL | {"fit.learning_rate": 1, "fit.weight_decay": 10}, seed=7, device="cpu"
    )
    games = azlite.play(run.player(evaluations=1), range(0x6007_0000, 0x6007_0004))
    assert float(finished["score"]) == games.score.mean
    assert Image.open("out/strength.png").width > 500


def test_an_edit_redoes_only_what_it_changes(done):
    def started_by(*arguments, **options):
        write(*arguments, **options)
        done.clear()
        assert study().exit_code == 0
        return [(job.config.fit.reuse, job.config.seed, len(job.searches)) for job in done]

    assert started_by(top="seeds = 1") == [(1, 1, 1), (2, 1, 1)]
    first = rows()
    assert started_by(top="seeds = 1") == [] and rows() == first
    assert started_by("[vary]\nfit.reuse = [2]") == [(2, 2, 1)]
    assert rows()[0] == first[1] and len(rows()) == 2

    # Another search judges the same network, and another config never does.
    assert started_by("[vary]\njudge.evaluations = [1, 40, 50]", "seeds = 1") == [(1, 1, 2)]
    assert {row["run"] for row in rows()} == {first[0]["run"]} and len({row["score"] for row in rows()}) > 1
    assert started_by("[variants.a]\nfit.batch = 350", "seeds = 1") == [(1, 1, 1)]
    assert rows()[0]["run"] != first[0]["run"]

    for path in Path("out/scores").glob("*.json"):
        path.write_text("{")
    assert len(started_by(top="seeds = 1")) == 2 and rows() == first


def test_a_network_that_is_replaced_under_its_name_makes_new_runs():
    write('[variants.a]\nnetwork.init = "first.safetensors"')
    config, hashes = load_study("study.toml").variants[0].config, set()
    for content in b"one", b"two":
        Path("first.safetensors").write_bytes(content)
        hashes.add(jobs.recipe_hash(config))
    assert len(hashes) == 2


def test_a_stopped_run_goes_on_to_the_same_scores():
    write("", "seeds = 1")
    (job,), stop = StudyFolder(load_study("study.toml"), Path("out")).jobs_left(), Event()
    stop.set()
    with pytest.raises(CancelledError):
        jobs.carry_out(job, stop)
    assert 0 < saved_notes(job.folder)["clock"]["moves"] < 8000

    def points():
        (scores,) = jobs.carry_out(job, Event()).values()
        return [(point.moves, point.score) for point in scores.points]

    resumed = points()
    shutil.rmtree("out")
    assert resumed == points() and len(resumed) == 2


def test_names_stay_text(done):
    names = ["=1+1", "<script>alert(1)</script>", r"_$\frac$ 名前, \"a\""]
    write("\n".join(f"[variants.{json.dumps(name)}]" for name in names), 'game = "drop7"\nseeds = 1')
    result = study()
    assert result.exit_code == 0 and len(done) == 1
    for file in "results.csv", "verdicts.csv":
        assert [row["variant"] for row in rows(file)] == ["'=1+1", *names[1:]]
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page


@pytest.mark.parametrize(
    ("body", "top", "message"),
    [
        ("[vary]\nfit.reuse = [1, -1]", "", "variant 'fit.reuse=-1'"),
        ("[vary]\nfit.reuss = [1]", "", "Did you mean 'reuse'"),
        ("[vary]\nfit.reuse = 1", "", "needs a list"),
        ("[vary]\nbudget.moves = [8000, 5]", "", "would train nothing"),
        ("[vary]\nfit.discount = [0.999, 1]", "", "must be below 1"),
        ("[vary]\nseed = [1, 2]", "", "`seeds`"),
        ('[vary]\ngame = ["drop7", "2048"]', "", "cannot be compared"),
        ("[vary]\njudge.games = [4, 8]", "", "same for all"),
        ('[vary]\njudge.prior = ["learned", "none"]', "", "The judge: prior"),
        ('[variants.a]\n[variants.b]\nnetwork.init = "nowhere"', "", "no network at nowhere"),
        ('[variants.a]\nnetwork.init = "latest"', "", "cannot be latest"),
        (f"[variants.a]\nfit.reuse = 3\n{VARY}", "", "both under"),
        (f"[vary]\nfit.batch = {list(range(100, 400))}", "", "300 variants"),
        ("", "seeds = [1, 1]", "only once"),
        ("", 'seeds = "3"', "from 1 to"),
        ("", "seeds = 0", "from 1 to"),
        ("", "seed = 3", "Did you mean 'seeds'"),
    ],
)
def test_a_bad_setting_is_refused_before_anything_is_written(body, top, message):
    write(body, top)
    result = study()
    assert result.exit_code == 1 and "study.toml" in result.output and message in result.output
    assert not Path("out").exists()


def test_an_empty_file_starts_nothing():
    Path("study.toml").touch()
    assert "is empty" in study().output


def test_another_folder_s_files_are_left_alone():
    write()
    Path("out").mkdir()
    Path("out/results.csv").write_text("mine")
    assert "not a study's folder" in study().output and Path("out/results.csv").read_text() == "mine"


def test_a_file_from_windows_reads_the_same_and_its_config_may_lie_beside_it():
    Path("deep").mkdir()
    Path("deep/mine.toml").write_text("seed = 5\nfit.batch = 70")
    Path("deep/study.toml").write_bytes(
        f'\ufeffconfig = "mine.toml"\n\n{VARY}'.replace("\n", "\r\n").encode()
    )
    fits = [variant.config.fit for variant in load_study("deep/study.toml").variants]
    assert [(fit.batch, fit.reuse) for fit in fits] == [(70, 1), (70, 2)]


@pytest.mark.parametrize("path", sorted(STUDIES.glob("*.toml")), ids=lambda path: path.stem)
def test_a_shipped_study_s_variants_all_differ(path):
    variants = load_study(path.stem).variants
    assert len({repr((variant.config, variant.search)) for variant in variants}) == len(variants) > 1


def test_a_cluster_gives_the_same_scores(done):
    pytest.importorskip("distributed")
    write("", "seeds = 1")
    study()
    here = rows()[0]["score"]
    shutil.rmtree("out")
    assert study("--cluster", "local").exit_code == 0
    assert rows()[0]["score"] == here and len(done) == 1


def test_a_process_that_dies_takes_no_other_task_with_it():
    with running_in_processes(act) as start:
        waiting, dying = start("wait"), start("die")
        assert isinstance(dying.exception(), BrokenProcessPool)
        process = start("tell").result()
        assert process == start("tell").result() != os.getpid() and not waiting.done()
    assert waiting.result() == "stopped"
