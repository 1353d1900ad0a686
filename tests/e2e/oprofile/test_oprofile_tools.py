"""operf, ocount, ophelp and opimport, and what all of OProfile's names share."""

import errno
import os
import re
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import BUILD, Xperf, await_ready, cannot_run, compile_program, finish, start
from machines import machine


def tool(name: str, directory: Path) -> Xperf:
    return Xperf(directory, BUILD / name)


@pytest.fixture
def operf(scratch: Path) -> Xperf:
    return tool("operf", scratch)


@pytest.fixture
def ocount(scratch: Path) -> Xperf:
    return tool("ocount", scratch)


@pytest.fixture
def ophelp(scratch: Path) -> Xperf:
    return tool("ophelp", scratch)


@pytest.mark.parametrize("name", ["operf", "ocount", "ophelp", "opreport", "opannotate",
                                  "oparchive", "opgprof", "opimport"])
def test_versions_help_and_errors_go_where_scripts_expect(xperf: Xperf, name: str) -> None:
    link = tool(name, xperf.directory)
    assert link("-v").stdout.split()[:3] == [f"{name}:", "oprofile", "1.5.0"]
    assert xperf(name, "--version").stdout == link("-v").stdout

    wrong = link("--nonsense", status=1)
    assert not wrong.stdout and wrong.stderr.startswith(f"{name} error: --nonsense: unknown option")
    assert f"see '{name} --help'" in wrong.stderr

    records = name in ("operf", "ocount")
    for option in ("--help", "--usage", *(["-h", "-u"] if records else ["-?"])):
        result = link(option, status=1 if records else 0)
        assert f"Usage: {name} " in (result.stderr if records else result.stdout)
        assert not (result.stdout if records else result.stderr)


def test_operf_keeps_the_commands_status_to_itself(operf: Xperf) -> None:
    result = operf("sh", "-c", "echo mine; exit 7")
    assert result.stdout == "mine\n"
    assert "operf: Profiler started\n" in result.stderr and "status 7" in result.stderr
    assert result.stderr.endswith("\n\nProfiling done.\n")
    assert "signal 9" in operf("sh", "-c", "kill -KILL $$").stderr


@pytest.mark.parametrize("words, status, complaint", [
    ([], 1, "nothing to measure"),
    (["-s", "true"], 1, "cannot be used together"),
    (["-e", "nonsense:1000", "true"], 1, "no event named 'nonsense'"),
    (["-d", "absent", "true"], 1, "cannot record into absent"),
    (["-V", "nonsense", "true"], 1, "--verbose cannot be 'nonsense'"),
    (["-k", "absent", "true"], 1, "cannot read absent"),
    (["-k", __file__, "true"], 1, "uncompressed kernel"),
    (["--se", "true"], 1, "choose from --session-dir, --separate-thread, --separate-cpu"),
    (["./absent"], 1, "cannot run './absent'"),
    (["-p", "2147483647"], 2, "there is no process"),
])
def test_operf_fails_with_its_own_codes(operf: Xperf, words: list[str], status: int,
                                        complaint: str) -> None:
    result = operf(*words, status=status)
    assert complaint in result.stderr and "Profiling done" not in result.stderr
    assert not list(operf.directory.iterdir())


def test_operf_tells_a_refusal_from_a_failure_to_save(xperf: Xperf) -> None:
    assert "paranoid" in xperf.scripted("paranoid=3 no-ptrace")("operf", "true", status=2).stderr
    xperf.scripted("pmu=none")("operf", "-e", "instructions:100000", "true", status=1)
    xperf.scripted("paranoid=3")("ocount", "true", status=1)

    # The second call is the rename with which the recording starts.
    full = xperf.scripted("fail-at=3")("operf", "true", status=4)
    assert "No space left" in full.stderr and "Profiling done" not in full.stderr


@pytest.mark.parametrize("name, flat, with_stacks", [
    ("pentium3", "CPU_CLK_UNHALTED:100000", "CPU_CLK_UNHALTED:90000"),
    ("skylake", "cpu_clk_unhalted:100000", "cpu_clk_unhalted:30000045"),
])
def test_operf_has_oprofiles_default_events(xperf: Xperf, name: str, flat: str,
                                            with_stacks: str) -> None:
    posing = machine(xperf, name, "pmu=works")
    for flags, expected in ("", flat), ("-g", with_stacks), ("-F 999", "cycles"):
        posing("operf", *flags.split(), "true")
        assert xperf.info()["events"][0]["requested"] == expected
    posing("operf", "-e", posing("ophelp", "-d").stdout.strip(), "true")


@pytest.mark.parametrize("words", [["operf"], ["record"]])
def test_every_flag_of_operf_is_taken_abbreviated(xperf: Xperf, words: list[str]) -> None:
    (xperf.directory / "here").mkdir()
    flags = ["--c", "--separate-t", "--separate-c", "--ses=here", "--a", "--l",
             "--verb", "all,misc", "--e", "page-faults:1,cpu-clock:100000"]
    result = xperf(*words, *flags, "printf", "%s", "--l")
    assert result.stdout == "--l" and "page-faults:1 is page-faults: type 1" in result.stderr

    info = xperf.info("--session-dir", "here")
    in_order = ["cpu-clock", "page-faults"][::1 if words == ["operf"] else -1]
    assert [event["name"] for event in info["events"]] == in_order
    assert sum(info["stacks"].values())


@pytest.mark.parametrize("name, doing", [("operf", "profiling"), ("ocount", "counting")])
def test_an_attached_tool_says_how_to_stop_it(scratch: Path, name: str, doing: str) -> None:
    with start("sh", "-c", "echo ready; read -r line") as target:
        await_ready(target)
        with tool(name, scratch).start("-p", target.pid) as attached:
            assert attached.stdout
            hint = attached.stdout.readline()
            assert hint.endswith(f"'kill -SIGINT {attached.pid}' to stop {doing}\n")
            attached.send_signal(signal.SIGINT)
            finish(attached)


def test_a_foreign_vmlinux_is_not_used(xperf: Xperf, operf: Xperf) -> None:
    assert f"{BUILD}/xperf is not used" in operf("-k", BUILD / "xperf", "true").stderr
    assert not [row for row in xperf.rows("-f") if row["image"].endswith("/xperf")]


def running_kernel_id() -> str:
    notes = Path("/sys/kernel/notes")
    found = notes.exists() and re.search(rb"\x14\0\0\0\x03\0\0\0GNU\0(.{20})", notes.read_bytes(),
                                         re.DOTALL)
    return found[1].hex() if found else cannot_run("the kernel shows no build id")


def test_the_kernels_samples_refer_to_vmlinux(xperf: Xperf, operf: Xperf) -> None:
    (xperf.directory / "kernel.c").write_text("int main(void) { return 0; }\n")
    vmlinux = compile_program(xperf.directory / "kernel.c", xperf.directory / "vmlinux",
                              f"-Wl,--build-id=0x{running_kernel_id()}")
    in_kernel = "dd if=/dev/zero of=/dev/null bs=1M count=300".split()
    notes = operf("-k", "vmlinux", *in_kernel).stderr
    images = {row["image"] for row in xperf.rows("-f")}
    assert "kallsyms" not in images
    # Only a user who may see the kernel's addresses has any use for the file.
    assert (str(vmlinux) in images) != ("where the kernel lies is not known" in notes)


def test_ocount_prints_oprofiles_layouts(ocount: Xperf) -> None:
    events = "task-clock,page-faults:0:0:1"
    assert re.fullmatch(
        r"\nEvents were actively counted for (\d+ nanoseconds|[\d.]+ seconds)\.\n"
        r"Event counts \(actual\) for /.*/false:\n"
        r"\tEvent {19}Count {20}% time counted\n"
        r"\tpage-faults:0:0:1 {7}[\d, ]{25}100\.00\n"
        r"\ttask-clock {14}[\d, ]{25}100\.00\n", ocount("--ev", events, "false").stdout)

    assert not ocount("--b", "--o", "out", "--ti", "149:1", "-Ve", events, "sleep", "9").stdout
    assert re.fullmatch(r"\ntimestamp,\d+\.\d\n"
                        r"page-faults:0:0:1,\d+,[\d.]+\ntask-clock,\d+,[\d.]+\n",
                        (ocount.directory / "out").read_text())
    assert len(ocount("-b", "true").stdout.split()) == 1


@pytest.mark.parametrize("words", [["./absent"], ["-e", "nonsense", "true"], ["-t", "true"],
                                   ["-p", "2147483647"], ["-f", "/dev/full", "true"]])
def test_ocount_fails_with_1(ocount: Xperf, words: list[str]) -> None:
    assert "ocount error: " in ocount(*words, status=1).stderr


@pytest.mark.parametrize("words, answer", [
    ("-c i386/skylake l2_rqsts", "36"),
    ("-c 2 CPU_CLK_UNHALTED", "121"),
    ("-c arm/armv7-ca9 CPU_CYCLES", "255"),
    ("-c x86-64/hammer cycles", "118"),
    ("-c i386/skylake -d", "cpu_clk_unhalted:100000:0:1:1"),
    ("-c i386/piii -r", "PIII"),
    ("-c i386/skylake -u l2_rqsts", "33"),
    ("-c i386/piii -e CPU_CLK_UNHALTED:100000 INST_RETIRED:100000", "0 1 "),
])
def test_ophelp_answers(ophelp: Xperf, words: str, answer: str) -> None:
    assert ophelp(*words.split()).stdout == answer + "\n"


def test_ophelp_lists_as_oprofile_does(ophelp: Xperf) -> None:
    text = ophelp("-c", "i386/piii").stdout
    assert text.startswith('oprofile: available events for CPU type "PIII"\n')
    assert "\nCPU_CLK_UNHALTED: (counter: all)\n\t" in text
    headings = re.findall(r"\tUnit masks \(default \w+\)\n\t-{10}\n", text)
    assert len(headings) == text.count("Unit masks") > 0

    events = ElementTree.fromstring(ophelp("-X", "-c", "i386/piii").stdout)
    assert events.find("event[@event_name='CPU_CLK_UNHALTED'][@min_count='6000']") is not None
    assert "no event named 'report'" in ophelp("report", status=1).stderr
    if os.uname().machine == "x86_64":
        assert "Haswell" in ophelp("-c", "i386/haswell", "-r").stdout


def test_opimport_copies(scratch: Path) -> None:
    opimport = tool("opimport", scratch)
    contents = bytes(range(256)) * 200
    (scratch / "in").write_bytes(contents)
    opimport("-a", "abi", "-f", "-o", "out", "in")
    opimport("-o", "in", "in")
    assert (scratch / "out").read_bytes() == (scratch / "in").read_bytes() == contents
    assert "--output is missing" in opimport("in", status=1).stderr
    assert "cannot read absent" in opimport("-o", "out", "absent", status=1).stderr
    assert "cannot write /dev/full" in opimport("-o", "/dev/full", "in", status=1).stderr


@pytest.mark.parametrize("script, status, said", [
    ("pmu=works paranoid=2", 0, " can be sampled"),
    ("pmu=none paranoid=2", 0, "cpu-clock can be sampled"),
    ("paranoid=3", errno.EACCES, "perf_event_paranoid"),
    ("no-perf-events", errno.ENOSYS, "remedy"),
])
def test_op_check_perfevents_answers_by_its_status(xperf: Xperf, script: str, status: int,
                                                   said: str) -> None:
    posing = xperf.scripted(script)
    quiet = posing("op-check-perfevents", status=status)
    assert not quiet.stdout and not quiet.stderr
    assert said in posing("op-check-perfevents", "-v", status=status).stderr


def test_ocount_keeps_the_modes_apart(xperf: Xperf, split: Path) -> None:
    events = ",".join(f"cpu_clk_unhalted:0:{modes}" for modes in ("0:1", "1:0", "1:1"))
    counts = machine(xperf, "skylake", "paranoid=1")("ocount", "-b", "-e", events, split, 10).stdout
    user, kernel, both = (int(line.split(",")[-2]) for line in counts.split())
    assert 0 < kernel < user and user + kernel == pytest.approx(both, rel=0.05)
