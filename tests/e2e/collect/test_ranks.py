"""Parallel jobs: under Open MPI for real, and under other launchers by their environment."""

import os
import pty
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import (Result, Word, Xperf, cannot_run, compile_program, finish, milliseconds, need,
                     run)


def mpirun(xperf: Xperf, ranks: int, *words: Word) -> Result:
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    return run(need("mpirun.openmpi"), *as_root, "--oversubscribe", "--host", f"localhost:{ranks}",
               "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
               "--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", 1,
               "-np", ranks, xperf.program, *words,
               cwd=xperf.directory, env={**xperf.env, "TMPDIR": str(xperf.directory)})


def under(xperf: Xperf, variables: str) -> Xperf:
    pairs = (word.split("=") for word in variables.split())
    return Xperf(xperf.directory, xperf.program,
                 {**xperf.env, **{name: value for name, value in pairs}}, **xperf.options)


def srun(xperf: Xperf, rank: int, ranks: int, job: int = 4711) -> Xperf:
    return under(xperf, f"SLURM_JOB_ID={job} SLURM_STEP_ID=0 SLURM_PROCID={rank} "
                        f"SLURM_STEP_NUM_TASKS={ranks} SLURM_STEP_TASKS_PER_NODE={ranks}")


def sessions(xperf: Xperf) -> list[Path]:
    return sorted(path for path in (xperf.directory / "oprofile_data/samples").iterdir()
                  if not path.name.startswith("."))


def ranks_of(job: Path) -> list[str]:
    return sorted(path.name for path in job.glob("rank-*"))


def test_open_mpi_just_works(xperf: Xperf, scratch: Path) -> None:
    program = compile_program("mpi/imbalance.c", scratch / "imbalance", cc="mpicc.openmpi")
    result = mpirun(xperf, 4, "record", "-e", "cpu-clock", program)
    assert result.stdout == "6\n"
    assert result.stderr.count("xperf report -l") == 1, result.stderr
    [job] = sessions(xperf)
    assert ranks_of(job) == ["rank-0", "rank-1", "rank-2", "rank-3"]
    assert all(path.is_dir() or path.is_file() for path in scratch.glob("oprofile_data/**/*"))
    assert not list(scratch.glob("oprofile_data/**/.lock"))

    each = [milliseconds(xperf.rows("-l", job / rank), symbol="uneven") for rank in ranks_of(job)]
    assert each[3] > 2 * each[0] > 0
    assert milliseconds(xperf.rows("-l"), symbol="uneven") == pytest.approx(sum(each))
    assert ", 1 run, " in xperf("diff", "current").stdout


def test_waiting_in_a_barrier_is_named(xperf: Xperf, scratch: Path) -> None:
    program = compile_program("mpi/barrier.c", scratch / "barrier", cc="mpicc.openmpi")
    mpirun(xperf, 2, "record", "-g", "-e", "cpu-clock", program)
    spin = "[spin-wait: MPI barrier]"
    waited = milliseconds(xperf.rows("-l", "rank:1"), symbol=spin)
    stacks = xperf.rows("--inclusive", "rank:1")
    [barrier] = [row for row in stacks if row["symbol"].endswith("MPI_Barrier")]
    assert 0 < waited == milliseconds(stacks, symbol=spin) <= int(barrier["inclusive_weight"]) / 1e6
    assert milliseconds(xperf.rows("-l", "rank:0"), symbol="work") > 100


@pytest.mark.parametrize("variables, name", [
    ("OMPI_COMM_WORLD_RANK=3 PMIX_NAMESPACE=prterun-a/b@1 SLURM_STEP_ID=0 SLURM_PROCID=1",
     "job-prterun.a.b.1-"),
    ("PMI_RANK=3 PMI_SIZE=4 MPI_LOCALNRANKS=4 SLURM_JOB_ID=9 SLURM_STEP_ID=0 SLURM_PROCID=1",
     "job-9-"),
    ("PMI_RANK=3 SLURM_JOB_ID=9 SLURM_STEP_ID=2 SLURM_PROCID=3", "job-9.2-"),
    ("PALS_RANKID=3 PALS_APID=c0ffee PMIX_RANK=3", "job-c0ffee-"),
    ("FLUX_TASK_RANK=3 FLUX_JOB_ID=f2Ab SLURM_STEP_ID=0 SLURM_PROCID=1", "job-f2Ab-"),
    ("PMIX_RANK=3 PMIX_NAMESPACE=../../x", "job-......x-"),
])
def test_the_innermost_launcher_gives_the_rank(xperf: Xperf, variables: str, name: str) -> None:
    under(xperf, variables)("record", "true")
    [job] = sessions(xperf)
    assert job.name.startswith(name) and ranks_of(job) == ["rank-3"]


def test_batch_scripts_and_shells_are_no_ranks(xperf: Xperf) -> None:
    batch = "SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=4"
    under(xperf, batch)("record", "true")
    under(xperf, f"{batch} SLURM_STEP_ID=4294967290 PMIX_RANK=0")("record", "true")
    master, terminal = pty.openpty()
    under(xperf, f"{batch} SLURM_STEP_ID=0 SLURM_PTY_PORT=1")("record", "true", stdin=terminal)
    os.close(master)
    os.close(terminal)
    assert [path.name for path in sessions(xperf)] == ["current", "previous"]


def test_a_later_job_never_mixes_with_an_earlier_one(xperf: Xperf) -> None:
    for ranks, word in (2, "first"), (2, "again"), (3, "more"), (1, "fewer"):
        with ExitStack() as stack:
            for process in [stack.enter_context(srun(xperf, rank, ranks).start(
                    "record", "true", word)) for rank in range(ranks)]:
                finish(process)
        assert xperf.info()["command"] == f"true {word}"
    assert sorted(len(ranks_of(job)) for job in sessions(xperf)) == [1, 2, 2, 3]


def test_current_and_previous_follow_the_order_of_recording(xperf: Xperf, scratch: Path) -> None:
    def commands(*words: Word) -> list[str]:
        return [xperf.info(*words, f"session:{name}")["command"]
                for name in ("previous", "current")]

    xperf("record", "true", "plain")
    srun(xperf, 0, 1, job=12)("record", "true", "twelve")
    assert commands() == ["true plain", "true twelve"]
    srun(xperf, 0, 1, job=1)("record", "true", "one")
    assert commands() == ["true twelve", "true one"]
    xperf("record", "true", "last")
    srun(xperf, 0, 1, job=13)("record", "./absent", status=127)
    assert commands() == ["true one", "true last"]
    assert xperf.info("session:job-12")["command"] == "true twelve"
    assert xperf.info("session:job-1")["command"] == "true one"

    shutil.copytree(scratch / "oprofile_data", scratch / "copy")
    for path in scratch.glob("copy/**/*"):
        os.utime(path, (0, 0))
    assert commands("--session-dir", "copy") == ["true one", "true last"]
    [failed] = scratch.glob("oprofile_data/samples/job-13*")
    assert "no rank of" in xperf("info", failed, status=1).stderr


def test_missing_ranks_are_named(xperf: Xperf) -> None:
    for rank in 1, 4:
        srun(xperf, rank, 8)("record", "true")
    assert "has 2 of 8 ranks: ranks 0, 2-3, 5-7 recorded nothing" in xperf("info").stderr


def test_ranks_say_each_thing_once(xperf: Xperf) -> None:
    timer = xperf.scripted("pmu=none")
    said = [srun(timer, rank, 3)("record", "true").stderr for rank in (2, 0, 1)]
    assert "cpu-clock" in said[0] and "xperf report" in said[0] and said[1:] == ["", ""]
    said = [srun(xperf, rank, 2, job=2)("record", "./absent", status=127).stderr for rank in (0, 1)]
    assert "absent" in said[0] and said[1] == ""


def test_a_rank_that_moves_away_is_still_sampled(xperf: Xperf, split: Path) -> None:
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        cannot_run("there is only one CPU to run on")
    srun(xperf, 0, 1)("record", "-g", "-c", "--buffer-size=64K", "--stack-size=16K", "-F", 500,
                      need("taskset"), "-c", cpus[1], split, 10,
                      preexec_fn=lambda: os.sched_setaffinity(0, cpus[:1]))
    # The other CPU's ring of 16 KiB could not take even one full copy of the stack.
    assert milliseconds(xperf.rows("-l", f"cpu:{cpus[1]}"), symbol="half") > 0
    assert ";outer;half" in xperf("export", "--format=folded").stdout
