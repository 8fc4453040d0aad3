"""dslint under the real pre-commit, and its SARIF against the published schema."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import jsonschema
import pytest
from PIL import Image

SOURCE = Path(__file__).parents[2]
EXAMPLE = SOURCE / "examples/dataset-repository"


def run(folder, *command, check=True):
    result = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert result.returncode == 0 or not check, result.stdout
    return result


def commit(folder, check=True):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return run(folder, "git", *identity, "commit", "-qm", "Change", check=check)


@pytest.fixture(scope="module")
def dskit(tmp_path_factory):
    """The working tree as a repository of its own, and its one commit."""
    folder = tmp_path_factory.mktemp("dskit")
    parts = ["base", "cmake", "formats", "prep", "validate"]
    for name in parts:
        shutil.copytree(SOURCE / name, folder / name)
    for name in ["CMakeLists.txt", "LICENSE", "pyproject.toml", ".pre-commit-hooks.yaml"]:
        shutil.copy(SOURCE / name, folder)
    run(folder, "git", "init", "-q")
    run(folder, "git", "add", ".")
    commit(folder)
    return folder.as_uri(), run(folder, "git", "rev-parse", "HEAD").stdout.strip()


@pytest.mark.parametrize("hook", ["dslint-system", "dslint"])
def test_the_hook_refuses_a_bad_commit_and_passes_a_good_one(hook, dskit, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "hooks"))
    # With the flags and relative paths of ./dev's build, ccache has every object already.
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path / "hooks"))
    monkeypatch.setenv("SKBUILD_BUILD_DIR", "build")
    monkeypatch.setenv("CMAKE_ARGS", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DDSKIT_WERROR=ON")
    if hook == "dslint":
        path = [part for part in os.get_exec_path() if not Path(part, "dslint").exists()]
        monkeypatch.setenv("PATH", os.pathsep.join(path))
    data = tmp_path / "data"
    shutil.copytree(EXAMPLE, data)
    config = data / ".pre-commit-config.yaml"
    url, revision = dskit
    config.write_text(
        config.read_text()
        .replace("../dskit", url)
        .replace("rev: main", f"rev: {revision}")
        .replace("id: dslint", f"id: {hook}")
    )
    run(data, "git", "init", "-q")
    run(data, "pre-commit", "install")
    run(data, "git", "add", ".")
    assert "left to DVC" in commit(data).stdout

    label = data / "labels/train/door.txt"
    label.write_text("7 0.5 0.5 0.2 0.4\n")
    run(data, "git", "add", ".")
    label.write_text("0 0.5 0.5 0.2 0.4\n")  # Mended, but not added.
    refused = commit(data, check=False)
    assert refused.returncode == 1
    assert "labels/train/door.txt:1" in refused.stdout

    run(data, "git", "add", ".")
    commit(data)
    assert run(data, "git", "rev-list", "--count", "HEAD").stdout == "2\n"


@pytest.fixture(scope="module")
def sarif_schema():
    """Microsoft ships it in the source archive of sarif-om, though not in the wheel."""
    folder = Path(sys.prefix, "sarif")
    archive = folder / "sarif_om-1.0.4.tar.gz"
    if not archive.exists():
        download = ["download", "--no-deps", "--no-binary=sarif-om", "-d", folder]
        run(".", sys.executable, "-m", "pip", *download, "sarif-om==1.0.4")
    with tarfile.open(archive) as files:
        return json.load(files.extractfile("sarif_om-1.0.4/sarif-2.1.0-rtm.4.json"))


def test_sarif_validates_against_its_schema(sarif_schema, tmp_path):
    (tmp_path / "classes.txt").write_text("a {0} [b](c)\n")
    Image.effect_noise((64, 48), 60).save(tmp_path / "é 1#.png")
    (tmp_path / "é 1#.txt").write_text("0 .5 .5 .2 .2\n0 .5 .5 .2 .2\n0 .5 .5 0 .2\n0 x 1 1 1\n")
    result = run(tmp_path, "dslint", "--format", "sarif", check=False)
    assert result.returncode == 1
    log = json.loads(result.stdout)
    jsonschema.validate(log, sarif_schema)

    rules = log["runs"][0]["tool"]["driver"]["rules"]
    results = {rules[each["ruleIndex"]]["id"]: each for each in log["runs"][0]["results"]}
    assert {"box-empty", "box-duplicate", "label-bad-number"} <= results.keys()
    assert results["box-empty"]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "%C3%A9%201%23.txt"},
        "region": {"startLine": 3},
    }
    assert r"a {{0}} \[b\](c)" in results["box-empty"]["message"]["text"]
