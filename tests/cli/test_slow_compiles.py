"""A compile that takes long says so, but only to a terminal."""

import os
import subprocess

from command import KERNA, environment, run


def test_a_slow_compile_is_announced_on_a_terminal_alone(tmp_path):
    nvcc = tmp_path / "bin/nvcc"
    nvcc.parent.mkdir()
    nvcc.write_text('#!/bin/sh\ncase "$*" in *--version*) exit 1;; esac\nsleep 2.5\nexit 1\n')
    nvcc.chmod(0o755)
    (tmp_path / "whole.cu").write_text("#include <iostream>\n__global__ void k() {}")
    arguments = ["compile", "--no-cache", tmp_path / "whole.cu"]
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [KERNA, *arguments], stderr=terminal, env=environment(CUDA_HOME=tmp_path)
    ):
        piped = run(*arguments, code=1, env={"CUDA_HOME": tmp_path})
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert shown.startswith(f"kerna: compiling {tmp_path}/whole.cu...\r\n")
    assert "compiling" not in piped.err
