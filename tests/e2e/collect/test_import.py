"""xperf import: public recordings, fresh ones beside perf's own report, and made-up ones."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any, Callable

import pytest

import perf_file
from harness import WORKLOADS, Word, Xperf, cannot_run, compile_program, need, run
from perf_file import Event, Recording

PERF_RECORD = ["record", "-q", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "perf.data"]
PUBLIC = ["armv7-3.4", "callgraph-3.8", "hw_and_sw-3.4", "hybrid_topology", "i686-3.4",
          "lost_samples-4.4", "piped.target-3.4"]
Stack = tuple[str, ...]


@pytest.fixture
def xperf(scratch: Path) -> Xperf:
    """With a build-id cache of its own."""
    return Xperf(scratch, env={"HOME": str(scratch)})


def perf(xperf: Xperf, *words: Word) -> str:
    return run(need("perf"), *words, cwd=xperf.directory, env=xperf.env).stdout


def samples(xperf: Xperf, *columns: str, words: tuple[str, ...] = ()) -> Counter[Any]:
    found: Counter[Any] = Counter()
    for row in xperf.rows(*words):
        found[" ".join(row[column] for column in columns)] += int(row["samples"])
    return +found


def functions(xperf: Xperf) -> Counter[Any]:
    return samples(xperf, "symbol", words=("-l",))


def perfs_functions(xperf: Xperf) -> Counter[Any]:
    report = perf(xperf, "report", "--stdio", "-q", "-F", "sample,sym", "--no-children", "-g",
                  "none", "--no-group", "--no-inline")
    found: Counter[Any] = Counter()
    for count, name in re.findall(r"(\d+) +\[.\] (\S+)", report):
        found[name] += int(count)
    return found


def folded(xperf: Xperf) -> dict[str, int]:
    lines = xperf("export", "--format=folded").stdout.splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def import_bytes(xperf: Xperf, contents: bytes, status: int = 0) -> str:
    (xperf.directory / "perf.data").write_bytes(contents)
    return xperf("import", status=status).stderr


@pytest.mark.parametrize("name", PUBLIC)
def test_public_recordings_give_perfs_samples(xperf: Xperf, name: str) -> None:
    path = Path(os.environ.get("XPERF_TEST_DATA", "/none"), "recordings", f"perf.data.{name}")
    if not path.exists():
        cannot_run("XPERF_TEST_DATA has no perf recordings")
    xperf("import", path)
    expected: Counter[str] = Counter()
    for line in Path(f"{path}.expected.tsv").read_text().splitlines():
        event, image, count = line.split("\t")
        event = re.sub(r":p+/?", "", event).replace("/", "::")
        expected[f"{event} {image.replace('[kernel.kallsyms]', 'no-vmlinux')}"] = int(count)
    assert samples(xperf, "event", "image") == expected
    assert all(name.startswith("[") for name in functions(xperf)), "a local name was applied"


@pytest.mark.parametrize("options", [
    "-z -g --buildid-mmap", "--threads -z", "-e {task-clock:u,page-faults:u}:S",
    "--no-buildid -c 300000 --no-period --per-thread --no-timestamp",
    "-e page-faults/period=1,call-graph=dwarf/u -s -d -W --switch-events -R"])
def test_fresh_recordings_give_perfs_functions(xperf: Xperf, split: Path, options: str) -> None:
    perf(xperf, *PERF_RECORD, "-N", *options.split(), split, 3)
    xperf("import")
    ours, theirs = functions(xperf), perfs_functions(xperf)
    assert ours["half"] and ours.total() == theirs.total()
    for name in "half", "three_tenths", "fifth":
        assert ours[name] == theirs[name]


def perfs_stacks(xperf: Xperf) -> Counter[Stack]:
    """Root first."""
    found: Counter[Stack] = Counter()
    for text in perf(xperf, "script", "--no-inline", "-F", "ip,sym", "--max-stack",
                     1000).split("\n\n"):
        found[tuple(reversed([line.split()[1] for line in text.strip().splitlines()]))] += 1
    return found


def test_dwarf_stacks_of_sqlite3_are_perfs(xperf: Xperf, scratch: Path) -> None:
    script = (WORKLOADS / "database.sql").read_text().replace("1200000", "40000")
    (scratch / "short.sql").write_text(script)
    perf(xperf, *PERF_RECORD, "-N", "-c", 500000, "--call-graph", "dwarf,32768",
         need("sqlite3"), ":memory:", ".read short.sql")
    xperf("import")

    def is_sqlites(name: str) -> bool:
        """Elsewhere, the two choose differently among a function's aliases."""
        return bool(re.fullmatch(r"sqlite3\w+", name))

    def sqlites(counts: Counter[str]) -> dict[str, int]:
        return {name: count for name, count in counts.items() if is_sqlites(name)}

    ours, theirs = functions(xperf), perfs_functions(xperf)
    assert ours.total() == theirs.total()
    assert sqlites(ours) == sqlites(theirs) and ours["sqlite3VdbeExec"]

    def shape(frames: Any) -> Stack:
        return tuple(name if is_sqlites(name) else "?" for name in frames)

    our_stacks: Counter[Stack] = Counter()
    complete: Counter[Stack] = Counter()
    for stack, weight in folded(xperf).items():
        our_stacks[shape(stack.split(";")[1:])] += weight
    for frames, count in perfs_stacks(xperf).items():
        if len(frames) > 1 and frames[1].startswith("__libc_start_main"):
            complete[shape(frames)] += count
    assert complete.total() > ours.total() / 2
    assert not complete - our_stacks


def test_pipe_from_perf(xperf: Xperf, split: Path) -> None:
    words = [need("perf"), *PERF_RECORD, "-g", "-o", "-", str(split), "20", "2"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=xperf.env) as recorder:
        xperf("import", "-t", "-", stdin=recorder.stdout)
    assert functions(xperf).most_common(1)[0][0] == "half"
    assert len({row["tid"] for row in xperf.rows("--by", "thread")}) == 2


def test_names_come_only_from_the_recorded_file(xperf: Xperf, split: Path, scenes: Path,
                                                scratch: Path) -> None:
    program = Path(shutil.copy(split, scratch / "prog"))
    perf(xperf, *PERF_RECORD, program, 2)
    perf(xperf, *PERF_RECORD, "--no-buildid", "-o", "bare.data", program, 2)
    whole = (scratch / "bare.data").read_bytes()
    (scratch / "killed.data").write_bytes(whole[:48] + bytes(8) + whole[56:])
    assert "perf did not finish" in xperf("import", "killed.data").stderr
    assert samples(xperf, "image")["prog"]
    assert "recognised by their inodes" in xperf("import", "bare.data").stderr
    assert functions(xperf)["half"]

    # The cache may hold a hard link to the program.
    shutil.copytree(scratch / ".debug", scratch / "cache", symlinks=True)
    shutil.rmtree(scratch / ".debug")
    program.write_bytes(scenes.read_bytes())
    assert f"no function names for {program}" in xperf("import", "bare.data").stderr
    assert f"no function names for {program}" in xperf("import").stderr
    xperf("import", env={**xperf.env, "PERF_BUILDID_DIR": str(scratch / "cache")})
    assert functions(xperf)["half"]


def test_copies_elsewhere_give_callers(xperf: Xperf, split: Path, scenes: Path,
                                       scratch: Path) -> None:
    program = Path(shutil.copy(split, scratch / "prog"))
    perf(xperf, *PERF_RECORD, "-N", "--call-graph", "dwarf", program, 2)
    rooted = scratch / "root" / program.relative_to("/")
    rooted.parent.mkdir(parents=True)
    program.rename(rooted)
    (scratch / "other").mkdir()
    shutil.copy(scenes, scratch / "other" / "prog")

    notes = xperf("import", "-p", "other").stderr
    assert f"no function names for {program}" in notes and "import with -p" in notes
    for option in (["-p", f"other,{rooted.parent}"], ["--root", "root"]):
        assert f"no function names for {program}" not in xperf("import", *option).stderr
        assert re.search("main;.*half", xperf("export", "--format=folded").stdout)


def test_a_missing_caller_is_named(xperf: Xperf, scratch: Path) -> None:
    (scratch / "a.c").write_text("#include <string.h>\nchar b[1 << 22];\n"
                                 "int main(void) { for (int i = 0; i < 300; i++) "
                                 "memset(b, i, sizeof(b)); }\n")
    program = compile_program(scratch / "a.c", scratch / "prog", "-fno-builtin")
    perf(xperf, *PERF_RECORD, "-N", "--call-graph", "dwarf", program)
    program.unlink()
    assert re.search(f"no function names for .*{program}", xperf("import").stderr)


def test_perf_map_only_from_that_run(xperf: Xperf, scratch: Path) -> None:
    program = compile_program("toy_jit.c", scratch / "toy_jit")
    perf(xperf, *PERF_RECORD, "-N", program, "anon", "late", 30)
    perf_map = Path(f"/tmp/perf-{perf(xperf, 'script', '-F', 'pid').split()[0]}.map")
    try:
        name, written = perf_map.read_text().split()[2], perf_map.stat().st_mtime
        for shift, is_used in (0, True), (600, False), (-600, False):
            os.utime(perf_map, (written + shift, written + shift))
            xperf("import")
            assert any(found.startswith(name) for found in functions(xperf)) == is_used
    finally:
        perf_map.unlink()


@pytest.mark.parametrize("order, attr_bytes, packing", [
    ("<", 64, None), (">", 128, None), ("<", 200, 81), (">", 96, 83)])
def test_any_order_size_and_packing(xperf: Xperf, order: str, attr_bytes: int,
                                    packing: Any) -> None:
    made = perf_file.two_events(order, attr_bytes)
    if packing:
        made.compress(packing, 37)
    for contents in made.as_file(), made.as_pipe():
        piped = contents.decode(errors="surrogateescape")
        assert "truncated" not in xperf("import", "-", input=piped).stderr
        assert {(row["event"], row["image"], row["samples"], row["weight"])
                for row in xperf.rows() if row["samples"] != "0"} == {
            ("cycles", "prog", "3", "150"), ("faults", "lib.so", "2", "2000")}


def test_deferred_chains_are_joined(xperf: Xperf) -> None:
    import_bytes(xperf, perf_file.deferred_chains().as_file())
    stacks = {tuple(re.findall(r"prog|lib\.so|no-vmlinux|truncated", stack)[1:]): weight
              for stack, weight in folded(xperf).items()}
    assert stacks == {("truncated", "prog", "lib.so", "no-vmlinux"): 2,
                      ("truncated", "no-vmlinux"): 1}


def test_a_leader_samples_for_its_group(xperf: Xperf) -> None:
    import_bytes(xperf, perf_file.read_group().as_file())
    assert [(row["event"], row["samples"], row["weight"]) for row in xperf.rows()] == [
        ("cycles", "3", "60"), ("instructions", "2", "9")]


def test_fields_before_the_stack_are_stepped_over_and_named(xperf: Xperf) -> None:
    errors = import_bytes(xperf, perf_file.stack_behind_other_fields().as_file())
    assert "does not read their branch records, latencies, raw fields" in errors
    assert ["lib.so" in stack for stack in folded(xperf)] == [True]


def test_kernel_is_placed_by_the_records_and_named_from_the_cache(xperf: Xperf,
                                                                  scratch: Path) -> None:
    base = perf_file.KERNEL_BASE
    made = Recording(build_ids={"[kernel.kallsyms]": b"\xab" * 20})
    made.map_kernel()
    made.map("/lib/modules/9/snd-pcm.ko.xz", base + 0x8000, mode=perf_file.KERNEL)
    made.map("[guest.kernel.kallsyms]_text", base, mode=perf_file.GUEST_KERNEL)
    made.side_band(17, made.pack("QIHH", base + 0x200000, 64, 1, 0) + perf_file.padded("bpf_f"))
    for offset in 0x110, 0x8010, 0x200010, 0x300000:
        made.sample(base + offset, mode=perf_file.KERNEL)
    made.sample(base, mode=perf_file.GUEST_KERNEL)
    others = {"[snd_pcm] [snd_pcm]", "[bpf] bpf_f", "[unknown] [unknown]",
              "[guest kernel] [guest kernel]"}
    import_bytes(xperf, made.as_file())
    assert set(samples(xperf, "image", "symbol", words=("-l",))) == {
        "no-vmlinux [unnamed in no-vmlinux]", *others}

    cached = scratch / ".debug" / ".build-id" / "ab" / ("ab" * 19)
    cached.mkdir(parents=True)
    (cached / "kallsyms").write_text("c0000000 T _text\nc0000100 T moved\nc0000200 T next\n")
    xperf("import")
    assert set(samples(xperf, "image", "symbol", words=("-l",))) == {"kallsyms moved", *others}


def test_order_is_by_time_or_with_none_by_place(xperf: Xperf) -> None:
    late = Recording()
    late.now = 9000
    late.sample(0x1010)
    late.end_round()
    late.now = 0
    late.start_program()
    untimed = Recording([Event(fields=perf_file.IP | perf_file.TID, flag_bits=())])
    untimed.start_program()
    untimed.sample(0x1010)
    untimed.map("/none/later", 0x1000)
    for made in late, untimed:
        import_bytes(xperf, made.as_file())
        assert samples(xperf, "application", "image") == {"prog prog": 1}


def test_payloads_are_skipped_and_the_unknown_is_named(xperf: Xperf) -> None:
    made = perf_file.two_events()
    made.data += made.record(66, made.pack("II", 16, 0)) + bytes(16)
    made.data += made.record(71, made.words(300000, 0, 0, 0, 0)) + bytes(300000)
    made.data += made.record(999)
    made.sample(0x1010, made.words(50))
    errors = import_bytes(xperf, made.as_pipe())
    assert "hardware trace" in errors and "such as 999" in errors
    assert samples(xperf, "image") == {"prog": 4, "lib.so": 2}


def test_losses_that_perf_restates_count_once(xperf: Xperf) -> None:
    made = Recording([Event(read_format=0x14)])
    made.start_program()
    made.sample(0x1010)
    made.side_band(2, made.words(1, 5))
    made.now = -1000
    made.side_band(13, made.words(7))
    assert "lost 7 of 8 samples" in import_bytes(xperf, made.as_file())


def test_a_cut_file_gives_what_it_holds(xperf: Xperf) -> None:
    made = perf_file.two_events()
    whole = made.as_file()
    data_end = whole.index(made.data) + len(made.data)
    for contents, warning, count in [
            (whole[:-5], "truncated after its samples", 5), (whole[:data_end - 5], "truncated", 4),
            (made.as_pipe()[:-5], "truncated", 4), (made.as_pipe() + bytes(64), "damaged", 5)]:
        assert warning in import_bytes(xperf, contents)
        assert samples(xperf, "image").total() == count
        assert ("samples may be missing" in xperf("report").stderr) == (contents != whole[:-5])
    assert "damaged" in xperf("info").stdout


def test_endless_expansion_is_cut_off(xperf: Xperf) -> None:
    made = perf_file.two_events()
    run_of_128_kib = (131072 << 3 | 2).to_bytes(3, "little") + b"\xff"
    made.data += made.record(81, b"\x28\xb5\x2f\xfd\x00\x58" + run_of_128_kib * 1000)
    assert "expands more than any recording does" in import_bytes(xperf, made.as_pipe())


def with_events(*events: Event) -> bytes:
    made = Recording(list(events))
    made.start_program()
    return made.as_file()


@pytest.mark.parametrize("make, cause", [
    (lambda: b"", "it is empty"), (lambda: b"\x1f\x8b" * 20, "gzip -d"),
    (lambda: b"hello, this is text\n", "does not begin as a perf recording"),
    (lambda: with_events(Event())[:120], "ends before the list of its events"),
    (lambda: with_events(Event()), "holds no samples"),
    (lambda: with_events(*[Event(fields=perf_file.IP)] * 2), "cannot be told apart"),
    (lambda: with_events(*[Event()] * 4097), "more than 4096 events")])
def test_a_failure_keeps_the_stored_sessions(xperf: Xperf, make: Callable[[], bytes],
                                             cause: str) -> None:
    import_bytes(xperf, perf_file.read_group().as_file())
    import_bytes(xperf, perf_file.two_events().as_file())
    assert cause in import_bytes(xperf, make(), status=1)
    assert samples(xperf, "event") == {"cycles": 3, "faults": 2}
    assert samples(xperf, "event", words=("session:previous",))["instructions"] == 2
