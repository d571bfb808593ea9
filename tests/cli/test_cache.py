"""The disk cache through the command: what it shows, and faults of the disk and of its writers."""

import os
import signal
import subprocess

import pytest
from command import KERNA, PRELOAD_FAULTS, VADD, environment, limited, obey_file_modes, run

pytestmark = pytest.mark.usefixtures("nvrtc")
COMPILE = ["compile", "--json", VADD["cu"]]


def compile_logged(*arguments, env=None, **options):
    """What KERNA_LOG says of a compile that must succeed."""
    result = run(*COMPILE, *arguments, env={"KERNA_LOG": 1, **(env or {})}, **options)
    assert ".entry vadd_n(" in result.json()["ptx"]
    assert result.json()["from_cache"] == ("cache: hit" in result.err)
    return result.err


def fault(name):
    return PRELOAD_FAULTS | {"KERNA_TEST_FAULT": name}


def info(**options):
    return run("cache", "info", "--json", **options).json()


def test_info_counts_entries_and_clear_removes_only_kernas_own(cache):
    assert (info()["entry_count"], info()["problem"], cache.exists()) == (0, None, False)
    run("cache", "clear")
    compile_logged()
    (entry,) = cache.glob("*.kerna")
    later_release = cache / ("a" * 32 + ".kerna")
    later_release.write_bytes(b"KERNA-CE\xff\0\0\0")
    (cache / ("b" * 32 + ".kerna")).mkdir()
    others = ["thesis.kerna", "c" * 32, entry.name + ".backup", "notes.part-123456"]
    for name in others:
        (cache / name).write_text("mine")
    size = entry.stat().st_size + 12
    assert info() == {
        "folder": str(cache),
        "entry_count": 2,
        "used_bytes": size,
        "limit_bytes": 1 << 30,
        "problem": None,
    }
    removed = run("cache", "clear", "--json").json()
    assert (removed["removed_count"], removed["removed_bytes"]) == (2, size)
    assert sorted(os.listdir(cache)) == sorted([*others, "b" * 32 + ".kerna"])


def test_the_log_gives_the_reason_for_each_miss(cache, tmp_path):
    header = tmp_path / "n.h"
    header.write_text("// one")
    include = ["--", "-include", header]
    first = compile_logged(*include)
    assert "no entry has this source" in first
    assert "with NVRTC: done in" in first
    assert "compile:" not in compile_logged(*include)
    header.write_text("// two")
    assert f"{header} has changed" in compile_logged(*include)
    (entry,) = cache.glob("*.kerna")
    os.truncate(entry, 100)
    assert f"{entry} is damaged" in compile_logged(*include)
    assert "skipped" in compile_logged("--no-cache")


def test_the_log_shows_only_the_topics_asked_for():
    def topics(setting):
        log = run(*COMPILE, "--no-cache", env={"KERNA_LOG": setting}).err
        return {line.split(": ")[1].split()[0] for line in log.splitlines()}

    assert topics("") == topics("0") == topics("copy") == set()
    assert topics("copy, cache") == {"cache"}
    assert topics("cahce") == {"KERNA_LOG", "cache", "compile"}


@pytest.mark.parametrize("cleaner", [COMPILE, ["cache", "clear"]])
def test_a_killed_writer_leaves_no_entry_and_its_leftover_is_cleaned(cache, cleaner):
    run(*COMPILE, env=fault("writer_is_killed"), code=-signal.SIGKILL)
    (leftover,) = cache.iterdir()
    assert leftover.stat().st_size > 0
    assert info()["entry_count"] == 0
    run(*cleaner)
    assert not leftover.exists()


def test_a_living_writers_file_is_left_alone(cache):
    slow = subprocess.Popen(
        [KERNA, *COMPILE], env=environment(**fault("writer_pauses")), stdout=subprocess.DEVNULL
    )
    try:
        assert os.WIFSTOPPED(os.waitpid(slow.pid, os.WUNTRACED)[1])
        compile_logged("-DOTHER")
        run("cache", "clear")
    finally:
        slow.send_signal(signal.SIGCONT)
    assert slow.wait() == 0
    assert "cache: hit" in compile_logged()


def test_eight_processes_share_a_small_cache_that_is_cleared_under_them(cache):
    rounds = int(os.environ.get("KERNA_TEST_ROUNDS", "4"))
    script = f"""for round in $(seq {rounds}); do
        n=$(((round + $1) % 5))
        echo "__global__ void k$n() {{}}" | "$0" inspect - | grep -qxF "k$n()" || exit
        ((round % 4 != $1)) || "$0" cache clear >/dev/null || exit
    done"""
    env = environment(KERNA_CACHE_MAX_BYTES=4000)
    workers = [subprocess.Popen(["bash", "-c", script, KERNA, str(i)], env=env) for i in range(8)]
    assert [worker.wait() for worker in workers] == [0] * 8
    assert not list(cache.glob("*.part-*"))


def test_a_full_disk_costs_only_time(cache):
    assert "No space left" in compile_logged(env=fault("disk_fills"))
    assert "File too large" in compile_logged(preexec_fn=limited(FSIZE=100))
    assert os.listdir(cache) == []
    assert "cache: stored" in compile_logged()


def test_a_real_disk_that_fills_costs_only_time(tmp_path):
    alone = ["unshare", "--map-root-user", "--mount", "bash", "-ec"]
    mount = 'mount -t tmpfs -o size=64k none "$KERNA_CACHE_DIR"'
    env = environment(KERNA_CACHE_DIR=tmp_path, KERNA_LOG="cache")
    if subprocess.run([*alone, mount], env=env, capture_output=True).returncode != 0:
        pytest.skip("a tmpfs cannot be mounted here")
    script = f"""{mount}; cat /dev/zero >"$KERNA_CACHE_DIR/filler" || "$@"
        "$1" cache info; rm "$KERNA_CACHE_DIR/filler"; "$@"; "$@" """
    done = subprocess.run(
        [*alone, script, "-", KERNA, "inspect", VADD["cu"]], env=env, capture_output=True, text=True
    )
    assert done.stdout.count("vadd_n(") == 3, done.stderr
    assert "is full" in done.stdout
    assert done.stderr.index("did not store") < done.stderr.index("cache: hit")


def test_a_read_only_cache_is_used_but_not_changed(cache):
    compile_logged()
    cache.chmod(0o500)
    as_user = {"preexec_fn": obey_file_modes}
    assert "cache: hit" in compile_logged(**as_user)
    assert "Permission denied" in compile_logged("-DNEW", **as_user)
    assert "Permission denied" in info(**as_user)["problem"]
    assert "cannot remove" in run("cache", "clear", code=1, **as_user).err
    cache.chmod(0)
    assert "did not store" in compile_logged(**as_user)
    assert "cannot list" in run("cache", "info", code=1, **as_user).err
    cache.chmod(0o700)
    assert info()["entry_count"] == 1


def test_a_cache_that_cannot_exist_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "dangling").symlink_to("nowhere/at/all")
    for folder in "file", "file/below", "dangling":
        env = {"KERNA_CACHE_DIR": tmp_path / folder}
        assert "is not a folder" in compile_logged(env=env)
        assert "is not a folder" in info(env=env)["problem"]
    homeless = {"KERNA_CACHE_DIR": "", "XDG_CACHE_HOME": "", "HOME": ""}
    assert "skipped" in compile_logged(env=homeless)
    assert info(env=homeless)["folder"] is None
    assert run("cache", "clear", env=homeless).out.startswith("removed 0 entries")
