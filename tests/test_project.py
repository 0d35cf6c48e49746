"""The shape of the package, and the manual's agreement with it."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from conftest import ROOT

from newstag.architectures import ARCHITECTURES
from newstag.cli import app

# A module may import from its own layer's package and from the layers below.
LAYERS = [
    {"errors", "labels", "progress", "shipped"},
    {"features", "records", "bundle"},
    {"networks", "dataset"},
    {"architectures"},
    {"deals", "evidence", "annotator"},
    {"tagger", "featurizing"},
    {"runs"},
    {"evaluation"},
    {"training"},
    {"cli"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


def test_imports_point_one_way():
    for path in (ROOT / "newstag").rglob("*.py"):
        owner = path.relative_to(ROOT / "newstag").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if (
                isinstance(node, ast.ImportFrom)
                and node.module.startswith("newstag")
                and owner in DEPTH
            ):
                used = f"{node.module}.{node.names[0].name}".split(".")[1]
                assert used == owner or DEPTH[used] < DEPTH[owner], f"{path} imports {used}"
        assert owner in DEPTH or owner.startswith("__")


def test_every_option_and_architecture_is_in_the_manual():
    reference = (ROOT / "docs/commands.md").read_text("utf-8")
    for name, command in typer.main.get_command(app).commands.items():
        assert f"newstag {name}" in reference
        for option in (o for each in command.params for o in each.opts if o.startswith("-")):
            assert re.search(rf"{option}(?![\w-])", reference), f"{name} {option} is undocumented"
    assert all(f"`{name}`" in MANUAL for name in ARCHITECTURES)


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_the_readmes_commands_run_and_print_what_it_shows(tmp_path):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    readme = PAGES[0].read_text("utf-8")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    blocks = "".join(readme.split("```")[1::2])
    commands = re.findall(r"^(\$ )?((?:newstag|echo) .*)\n(?=(.*))", blocks, re.M)
    assert len(commands) >= 4
    for prompt, command, shown in commands:
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        if prompt:  # The last digit of a probability may differ between CPUs.
            assert re.sub(r"\d\.\d+", "P", done.stdout.strip()) == re.sub(r"\d\.\d+", "P", shown)
    for script in re.findall(r"```python\n(.*?)```", readme, re.S):
        exec(script, {})


@pytest.mark.parametrize(
    "command", [[], ["tag"], ["train"], ["evaluate"], ["deals"], ["featurize"], ["models"]]
)
def test_help_teaches_by_example_and_loads_no_machinery(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "newstag", *command, "--help"],
        capture_output=True,
        text=True,
    )
    assert done.stdout.count("newstag ") >= 3 and max(map(len, done.stdout.splitlines())) <= 80
    assert "numpy" not in done.stderr


def test_models_lists_and_describes(cli):
    assert all(name.encode() in cli("models").stdout for name in ("fast", "transfer-svm"))
    card = cli("models", "rnn-plus").stdout.decode()
    assert "model-labelled" in card and "recipes.rebuild" in card and "pooling" in card
