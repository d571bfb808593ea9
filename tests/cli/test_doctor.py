"""The doctor, on this machine and beside broken drivers."""

import os
import shutil
from pathlib import Path

import pytest
from command import FAULTS, PRELOAD_FAULTS, run

VENDORS = Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"))


def doctor(*arguments, code, **env):
    result = run("doctor", "--json", *arguments, code=code, env=env)
    assert result.json()["ok"] == (code == 0)
    return {check["name"]: (check["status"], check["message"]) for check in result.json()["checks"]}


@pytest.fixture
def vendors(tmp_path, monkeypatch):
    """No driver, until the test registers one."""
    monkeypatch.setenv("OCL_ICD_VENDORS", f"{tmp_path}/")  # NVIDIA's loader needs the slash.
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    return tmp_path


def add_pocl(vendors):
    for file in VENDORS.glob("*pocl*.icd"):
        return shutil.copy(file, vendors)
    pytest.skip("PoCL is not registered")


def test_each_device_runs_a_kernel_in_each_language(cache):
    checks = doctor(code=0)
    for device in run("devices", "--json").json():
        for language, title in ("opencl", "OpenCL C"), ("ptx", "PTX"), ("cuda", "CUDA C"):
            if language in device["languages"] and (
                title != "CUDA C" or checks["NVRTC"][0] == "ok"
            ):
                assert checks[f"{device['id']} {title}"][0] == "ok"
    libraries = "OpenCL loader", "NVRTC", "cuBLAS", "cuFFT", "CLBlast", "NVTX"
    for name in *libraries, "nvcc", "CUDA headers":
        status, message = checks[name]
        assert os.path.exists(message) if status == "ok" else "nstall" in message
    assert not cache.exists()


def test_a_device_whose_memory_has_no_addresses_passes_too(vendors):
    add_pocl(vendors)
    assert doctor(code=0, KERNA_OPENCL_BUFFERS=1)["opencl:0 PTX"][0] == "ok"


def test_with_no_device_it_fails_and_says_what_to_install(vendors):
    result = run("doctor", code=1)
    assert "missing  OpenCL " in result.out
    assert "pocl-opencl-icd" in result.err


@pytest.mark.parametrize(
    ("fault", "words"),
    [("driver_crashes", "crashed (Segmentation fault)"), ("driver_exits", "no licence")],
)
def test_a_driver_that_dies_does_not_hide_the_others(vendors, fault, words):
    add_pocl(vendors)
    (vendors / "broken.icd").write_text(f"{FAULTS}\n")
    checks = doctor(code=1, KERNA_TEST_FAULT=fault)
    status, message = checks["broken.icd"]
    assert status == "failed"
    assert words in message
    assert f"remove {vendors}/broken.icd" in message
    assert checks["opencl:0 OpenCL C"][0] == "ok"


def test_a_driver_that_hangs_is_stopped(vendors):
    (vendors / "broken.icd").write_text(f"{FAULTS}\n")
    checks = doctor("--timeout=2", code=1, KERNA_TEST_FAULT="driver_hangs")
    assert "hung, and was stopped after 2 s" in checks["broken.icd"][1]
    assert "cache" in checks


def test_what_the_loader_skips_in_silence_is_named(vendors):
    (vendors / "gone.icd").write_text("libgone.so.1\n")
    (vendors / "empty.icd").touch()
    checks = doctor(code=1, KERNA_CACHE_DIR=vendors / "gone.icd/cache")
    assert checks["gone.icd"][0] == checks["empty.icd"][0] == "failed"
    assert "libgone.so.1" in checks["gone.icd"][1]
    assert "gone.icd is not a folder" in checks["cache"][1]
    assert "NVTX" in doctor(code=1, TMPDIR=vendors / "absent")


def test_a_wrong_result_and_a_wrong_default_are_failures(vendors):
    add_pocl(vendors)
    checks = doctor(code=1, **PRELOAD_FAULTS)
    assert checks["OpenCL"][0] == "ok", checks
    for language in "OpenCL C", "PTX":
        status, message = checks[f"opencl:0 {language}"]
        assert (status, "element 0 is" in message) == ("failed", True), message
    assert doctor(code=1, KERNA_DEVICE="opencl:7")["KERNA_DEVICE"][0] == "failed"
