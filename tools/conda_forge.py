"""Usage: conda_forge.py PREFIX SPEC... Installs what Debian lacks, such as "julia=1.10"."""

import asyncio
import sys

import rattler


async def install(prefix: str, *specs: str) -> None:
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    await rattler.install(packages, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
