import pytest

from probekit import InputError
from probekit.runtime import memory
from probekit.runtime.memory import MemoryLimit


@pytest.mark.parametrize(
    ("text", "size"),
    [("8GB", 8e9), ("1.5 g", 1.5e9), ("500M", 5e8), ("8.GB", 8e9), ("2GiB", 2**31)],
)
def test_sizes(text, size):
    assert MemoryLimit.of(text).size == size


@pytest.mark.parametrize("text", ["8", 8, "", "-1GB", "lots", "1,5GB", "2000,5GB", "8GB 500MB"])
def test_a_size_is_never_guessed(text):
    with pytest.raises(InputError, match=r"memory=.* as 8GB"):
        MemoryLimit.of(text)


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_the_default_stays_within_a_control_group(tmp_path, monkeypatch, membership, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("2000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "cgroup").write_text(f"1:cpu:/\n{membership}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "resident", lambda: 1000)
    limit = MemoryLimit.of(None)
    assert (limit.size, limit.room(100), limit.room(9000)) == (1600, 500, 0)
    limit.require(9000, "a probe")  # only a limit that was given refuses
