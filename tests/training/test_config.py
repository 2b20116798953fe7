import subprocess
import sys
import tomllib

import pytest
import torch
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from azlite.cli import main
from azlite.runtime.errors import AzliteError
from azlite.runtime.paths import CONFIGS
from azlite.training.config import Config, load_config, parse_assignment
from tests.bad_input import BAD_TRAINING_INPUT, write_bad_files
from tests.samples import champion


def test_the_default_file_lists_every_field_with_its_default_and_help():
    text = (CONFIGS / "default.toml").read_text(encoding="utf-8")
    assert text == load_config().as_toml()
    assert "# None" not in text
    assert load_config(str(CONFIGS / "default.toml")) == load_config()


def test_the_champion_was_trained_as_its_stages_configs_say():
    stage = champion().provenance
    for path in [CONFIGS / "champion.toml", *sorted((CONFIGS / "stages").glob("*.toml"), reverse=True)]:
        ours, recorded = load_config(str(path)).model_dump(mode="json"), stage["config"]
        assert (ours["seed"], ours["budget"]["moves"]) == (recorded["seed"], stage["moves"]), path
        # The first two stages left the width at the default of 0.1.0.
        assert ours["network"]["width"] == (recorded["network"]["width"] or 256), path
        for section in "selfplay", "search", "round", "fit", "validation":
            assert recorded[section].items() <= ours[section].items(), path
        stage = stage.get("init")
    assert stage is None


def test_a_modules_arguments_are_set_one_by_one_and_read_back():
    config = load_config(str(CONFIGS.parent / "examples/resnet.toml"), [("network.arguments.channels", 8)])
    assert config.network.arguments == {"channels": 8, "blocks": 2}
    assert Config(**tomllib.loads(config.as_toml())) == config


def test_listed_settings_read_back_as_the_same_config():
    config = load_config("classic", [("data.files", ['a "b" é.safetensors']), ("budget.moves", 5)])
    assert Config(**tomllib.loads(config.as_toml())) == config


@pytest.mark.parametrize(
    "save",
    [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n"), lambda text: f"\n\n{text}\n\n"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(save, tmp_path):
    path = tmp_path / "ma config é.toml"
    path.write_bytes(save((CONFIGS / "classic.toml").read_text(encoding="utf-8")).encode())
    assert load_config(str(path)) == load_config("classic") != load_config()


@pytest.mark.parametrize(("arguments", "message"), BAD_TRAINING_INPUT)
def test_bad_input_gets_its_cause_and_leaves_nothing_behind(arguments, message, tmp_path, monkeypatch):
    if "cuda" in arguments and torch.cuda.is_available():
        pytest.skip("there is a GPU")
    monkeypatch.chdir(tmp_path)
    write_bad_files(tmp_path)
    before = set(tmp_path.iterdir())
    result = CliRunner().invoke(main, arguments.split(), catch_exceptions=False)
    assert result.exit_code != 0 and message in result.output
    assert set(tmp_path.iterdir()) == before


@given(
    st.sampled_from([*Config().flat(), "fit", "budget", "", "seed.x", "a.b.c"]),
    st.text(max_size=12)
    | st.sampled_from(["nan", "inf", "[]", "[0]", "{a=1}", "1e999", "-1", "true", "9" * 5000]),
)
def test_any_assignment_gives_a_config_or_a_clear_error(key, value):
    try:
        config = load_config("default", [parse_assignment(f"{key}={value}")])
    except AzliteError as error:
        assert key.split(".")[0] in str(error)
    else:
        assert Config(**tomllib.loads(config.as_toml())) == config


def imported_by(*arguments):
    program = "import sys; from azlite.cli import main; main(standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(
        command, cwd=CONFIGS.parent, capture_output=True, text=True, check=True
    ).stdout.split()


def test_help_imports_nothing_heavy_and_playing_never_imports_torch(tmp_path):
    assert not {"numpy", "numba", "pydantic", "torch"} & set(imported_by("train", "--help"))
    modules = imported_by("selfplay", "--games", 1, "--out", tmp_path / "games")
    assert "numba" in modules and "torch" not in modules
