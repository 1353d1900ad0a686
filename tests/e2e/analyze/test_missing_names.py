"""What is said of samples with no name is true, and its remedy works."""

import os
import resource
import shutil
from pathlib import Path

from harness import Xperf, compile_program, run, shares

UNNAMED = "have no function name"


def test_a_stripped_program_is_pointed_to_its_symbols(xperf: Xperf, scratch: Path,
                                                      split: Path) -> None:
    run("strip", split, "-o", scratch / "split")
    for said in xperf("record", "./split", 10).stderr, xperf("report", "-l").stderr:
        assert f"are in {scratch}/split: it is stripped; install its debug package" in said
        assert "--debuginfod" in said

    for command in ("report", "-l"), ("export",), ("annotate",):
        result = xperf(*command, "-p", split.parent)
        assert "three_tenths" in result.stdout and UNNAMED not in result.stderr

    build_id = run("readelf", "-n", split).stdout.split("Build ID: ")[1].split()[0]
    served = scratch / "server" / "buildid" / build_id
    served.mkdir(parents=True)
    xperf.env.update(DEBUGINFOD_URLS=f"file://{scratch}/server",
                     DEBUGINFOD_CACHE_PATH=f"{scratch}/miss")
    assert "report with --debuginfod" not in xperf("report", "-l", "--debuginfod").stderr
    shutil.copy(split, served / "debuginfo")
    xperf.env.update(DEBUGINFOD_CACHE_PATH=f"{scratch}/hit")
    result = xperf("report", "-l", "--debuginfod")
    assert "three_tenths" in result.stdout and UNNAMED not in result.stderr

    (scratch / ".debug").mkdir()
    run("objcopy", "--only-keep-debug", split, scratch / ".debug" / "split.debug")
    assert "half" in shares(xperf.rows("-l"), "symbol")
    assert UNNAMED not in xperf("report").stderr + xperf("info").stdout


def test_no_build_id_means_no_debug_package(xperf: Xperf, scratch: Path) -> None:
    program = compile_program("split.c", scratch / "app", "-s", "-Wl,--build-id=none")
    said = xperf("record", program, 10).stderr
    assert "record a build that is not stripped" in said
    assert "debuginfod" not in said and "debug package" not in said

    compile_program("split.c", program, "-Wl,--build-id=none")
    assert UNNAMED not in xperf("record", program, 10).stderr


def test_running_out_of_descriptors_is_called_that(xperf: Xperf, scratch: Path) -> None:
    (scratch / "work.c").write_text(
        "void work(long n) { for (volatile long i = 0; i < n; i++) ; }")
    library = compile_program(scratch / "work.c", scratch / "work.so", "-shared", "-fPIC",
                              "-Wl,--build-id=none")
    count = 200 + 8 * (os.cpu_count() or 1)
    for i in range(count):
        shutil.copy(library, scratch / f"{i}.so")
    (scratch / "host.c").write_text(f"""
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) {{
            for (int i = 0; i < {count}; i++) {{
                char path[32];
                sprintf(path, "./%d.so", i);
                ((void (*)(long))dlsym(dlopen(path, RTLD_NOW), "work"))(1000000);
            }}
        }}""")
    host = compile_program(scratch / "host.c", scratch / "host", "-ldl")

    def record(limit: int) -> str:
        return xperf("record", host, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_NOFILE, (limit, limit))).stderr

    for said in record(count // 2), xperf("report", "-l").stderr:
        assert "ran out of file descriptors; raise 'ulimit -Hn'" in said
        assert "could not be read" not in said and "deleted" not in said
    assert "descriptors" not in record(2 * count)
    assert shares(xperf.rows("-l"), "symbol")["work"] > 50
