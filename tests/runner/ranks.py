"""Starting a program on several ranks. All traffic stays on this machine."""

import shutil
from pathlib import Path

SHARED_MEMORY = ("--mca", "btl", "self,vader")
LOOPBACK = ("--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo")


def has_mpi(build: Path) -> bool:
    return bool(shutil.which("mpirun")) and "SAMSARA_MPI:BOOL=ON" in (build / "CMakeCache.txt").read_text()


def launcher(ranks: int, network: tuple[str, ...] = SHARED_MEMORY) -> tuple[str, ...]:
    crowded = ("--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1")
    local = ("--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo", *network)
    # Open MPI does not free all that it allocates.
    variables = ("ASAN_OPTIONS=detect_leaks=0", "OMP_WAIT_POLICY=passive")
    return ("env", *variables, "mpirun", *crowded, *local, "-n", str(ranks))
