"""Arguments, exit codes and the standard streams, and the commands that the manual shows."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from command import ROOT, VADD, environment, refusal, run

COMMANDS = ["run", "devices", "doctor", "inspect", "compile", "cache", "cache info", "cache clear"]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_each_command_has_help(command):
    result = run(*command.split(), "--help")
    assert f"Usage: kerna {command}" in result.out
    assert result.err == ""


def test_the_version_is_the_headers():
    header = (ROOT / "include/kerna/kerna.h").read_text()
    version = ".".join(re.findall(r"#define KERNA_VERSION_\w+ (\d+)", header))
    assert run("--version").out == f"kerna {version}\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("device", "device"),
        ("devices --jsno", "--jsno"),
        ("devices -- -O3", "--"),
        ("inspect", "FILE"),
        ("inspect a.ptx b.ptx", "b.ptx"),
        ("inspect a.ptx --language=rust", "cuda, opencl"),
        ("compile a.cu --arch=hopper", "sm_90"),
        ("compile a.cu -o", "--output"),
        ("doctor --timeout=0", "--timeout"),
        ("cache purge", "purge"),
    ],
)
def test_a_wrong_command_line_is_named_and_exits_with_2(arguments, words):
    message = refusal(*arguments.split(), code=2)
    assert words in message
    assert "--help" in message


@pytest.mark.parametrize("arguments", [[], ["cache"]])
def test_no_command_shows_the_help_as_an_error(arguments):
    result = run(*arguments, code=2)
    assert (result.out, "Subcommands:" in result.err) == ("", True)


@pytest.mark.parametrize("arguments", [["--help"], ["inspect", VADD["ptx"]], ["doctor"]])
def test_output_that_cannot_be_written_is_a_failure(arguments):
    with open("/dev/full", "wb") as full:
        assert "No space left" in refusal(*arguments, stdout=full)
    assert "standard output" in refusal(*arguments, preexec_fn=lambda: os.close(1))
    reader, writer = os.pipe()
    os.close(reader)
    assert run(*arguments, stdout=writer, code=141).err == ""
    os.close(writer)


def test_json_holds_any_bytes_of_a_path(tmp_path):
    name = '"quoted" \\ \t\n\x01é测😀'.encode() + b"\xe9 \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82"
    folder = os.fsdecode(os.fsencode(tmp_path) + b"/" + name)
    shown = run("cache", "info", "--json", env={"KERNA_CACHE_DIR": folder}).json()["folder"]
    assert shown == re.sub("[\udc80-\udcff]", "\ufffd", folder)


def test_devices_lists_the_same_in_both_forms():
    devices = run("devices", "--json").json()
    lines = run("devices").out.splitlines()[1:]
    assert [line.split()[0] for line in lines] == [device["id"] for device in devices]
    assert all(device["name"] in line for device, line in zip(devices, lines, strict=True))
    last = devices[-1]["id"]
    marked = run("devices", "--json", env={"KERNA_DEVICE": last}).json()
    assert [device["id"] for device in marked if device["is_default"]] == [last]


def test_no_device_is_an_empty_list_with_the_reasons(tmp_path):
    nothing = {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": "", "CUDA_VISIBLE_DEVICES": ""}
    result = run("devices", "--json", env=nothing)
    assert result.json() == []
    assert "OpenCL is unavailable" in result.err
    assert "kerna doctor" in refusal("inspect", VADD["cl"], env=nothing)


def test_python_runs_the_command_with_the_compiler_of_its_wheels(tmp_path):
    nvcc = tmp_path / "nvidia/cu13/bin/nvcc"
    nvcc.parent.mkdir(parents=True)
    nvcc.touch()
    done = subprocess.run(
        [sys.executable, "-m", "kerna", "doctor", "--json"],
        env=environment(
            PYTHONPATH=f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}",
            OCL_ICD_VENDORS=tmp_path,
            OCL_ICD_FILENAMES="",
            CUDA_VISIBLE_DEVICES="",
        ),
        capture_output=True,
    )
    assert done.returncode == 1, done.stderr
    checks = {check["name"]: check["message"] for check in json.loads(done.stdout)["checks"]}
    assert checks["nvcc"] == str(nvcc)


@pytest.mark.parametrize(("name", "needed"), [("cli", "nvrtc"), ("programs", "nvcc")])
def test_the_manuals_commands_work(name, needed, request, tmp_path):
    request.getfixturevalue(needed)
    page = (ROOT / f"docs/{name}.md").read_text()
    for folder in "ptx", "examples/cuda":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    blocks = re.findall(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", page, re.S)
    assert len(blocks) >= 2
    for commands, shown in blocks:
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", commands],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, commands + done.stdout + done.stderr
        assert shown in done.stdout
