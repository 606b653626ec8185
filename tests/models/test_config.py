import json
import shutil
from pathlib import Path

import pytest

from probekit import InputError
from probekit.models.folder import ModelFolder

STORED = Path(__file__).parents[1] / "compatibility"
FOLDERS = sorted(metrics.parent for metrics in STORED.rglob("metrics.json"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_configuration_is_written_back_as_it_was(folder):
    stored = json.loads((folder / "config.json").read_text())
    written = ModelFolder(folder).configuration.to_json()
    assert json.dumps(written, sort_keys=True) == json.dumps(stored, sort_keys=True)


@pytest.mark.parametrize(
    ("name", "section", "key"),
    [
        ("depspinn", "training", "hidden"),
        ("frozen", "encoder", "seed"),
        ("skip", "encoder", "parts"),
    ],
)
def test_a_configuration_without_a_nested_key_is_refused(tmp_path, name, section, key):
    path = shutil.copytree(STORED / "format-1" / name, tmp_path / name) / "config.json"
    config = json.loads(path.read_text())
    del config[section][key]
    path.write_text(json.dumps(config))
    with pytest.raises(InputError, match=rf"config\.json is .*\(it lacks {section}\.{key}\)"):
        ModelFolder(path.parent)
