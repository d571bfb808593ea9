import pytest
from command import run


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """The test's own cache folder, which does not exist yet."""
    folder = tmp_path_factory.mktemp("cache") / "kerna"
    monkeypatch.setenv("KERNA_CACHE_DIR", str(folder))
    for variable in "KERNA_LOG", "KERNA_DEVICE", "KERNA_CACHE_MAX_BYTES":
        monkeypatch.delenv(variable, raising=False)
    return folder


@pytest.fixture(scope="session")
def nvrtc():
    probe = run("compile", "--no-cache", "--language=cuda", "-", input=b";", code=None)
    if "cannot load NVRTC" in probe.err:
        pytest.skip("NVRTC is not installed")


@pytest.fixture(scope="session")
def nvcc():
    probe = run("nvcc", "--version", code=None, env={"KERNA_CACHE_MAX_BYTES": 0})
    if probe.code != 0:
        pytest.skip(probe.err)
