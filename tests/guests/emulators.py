"""The emulated machines, and the programs that each of them carries."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from guest import Guest, pack_initramfs
from harness import BUILD, ROOT, compile_program, need, run

HERE = Path(__file__).parent

COMPILERS = {
    "amd64": ["x86_64-linux-gnu-gcc"],
    "i386": ["x86_64-linux-gnu-gcc", "-m32"],
    "armhf": ["arm-linux-gnueabihf-gcc"],
    "arm64": ["aarch64-linux-gnu-gcc"],
}

# An instruction takes a nanosecond of guest time, however busy the host is. Only for one CPU.
STEADY_TIME = "-icount shift=0"

ROUNDS = 10  # of split.c: over a thousand samples on every machine


@dataclass(frozen=True)
class Machine:
    arch: str
    qemu: str
    console: str
    board: str = ""  # the name of its device tree


MACHINES = {
    "arm64": Machine("arm64", f"qemu-system-aarch64 -M virt -cpu cortex-a57 {STEADY_TIME}",
                     "ttyAMA0"),
    "armhf": Machine("armhf", f"qemu-system-arm -M virt -cpu cortex-a15 {STEADY_TIME}",
                     "ttyAMA0", board="virt"),
    "sabrelite": Machine("armhf", f"qemu-system-arm -M sabrelite -serial null {STEADY_TIME}",
                         "ttymxc1", board="imx6q-sabrelite"),
    "pentium3": Machine("i386", f"qemu-system-i386 -cpu pentium3 {STEADY_TIME}", "ttyS0"),
    "amd64": Machine("amd64", f"qemu-system-x86_64 -cpu Opteron_G1 {STEADY_TIME}", "ttyS0"),
    "two_cpus": Machine("amd64", "qemu-system-x86_64 -cpu Skylake-Client -smp 2", "ttyS0"),
}

# The kernel would otherwise take slow emulated interrupts as a reason to cut the sampling rate.
KERNEL_ARGUMENTS = "quiet panic=-1 sysctl.kernel.perf_cpu_time_max_percent=0"
QEMU_ARGUMENTS = "-m 512 -nic none -display none -monitor none -no-reboot"


def static_xperf(arch: str) -> Path:
    return BUILD / "static" / arch / "xperf"


def add_programs(arch: str, directory: Path) -> None:
    def build(name: str, source: Path, *flags: str, target: str = arch) -> None:
        compiler, *own_flags = COMPILERS[target]
        compile_program(source, directory / name, *own_flags, *flags, cc=compiler)

    split = Path("split.c")
    shutil.copy(static_xperf(arch), directory)
    shutil.copy(ROOT / "scripts/with-profiling", directory)
    # On 32-bit ARM, C code has no unwind data unless that or debug information is asked for.
    build("split", split, "-funwind-tables")
    build("split-debug", split, "-g")
    build("split-static", split, "-static", "-funwind-tables")
    if arch == "arm64":
        build("split-armhf", split, "-static", "-funwind-tables", target="armhf")

    language = ["-static", "-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64"]
    wrapped = ["getrlimit64", "setrlimit64",
               "__fstatat64" if arch.endswith("64") else "__fstatat64_time64"]
    build("surprises", Path("surprises.c"), *language)
    build("cut_short", Path("cut_short.c"), *language)
    build("waiting", Path("waiting.c"), *language, "-funwind-tables")
    build("old_kernel", HERE / "old_kernel.c", *language)
    build("libc_calls", HERE / "libc_calls.c", *language)
    build("libc_calls-repaired", HERE / "libc_calls.c", *language,
          str(ROOT / "src/compat/glibc.c"), *(f"-Wl,--wrap={name}" for name in wrapped))


def device_tree(machine: Machine, directory: Path) -> Path:
    if machine.board != "virt":
        return BUILD / "guests" / machine.arch / f"{machine.board}.dtb"
    # QEMU emulates a PMU on 32-bit ARM, but leaves its node empty.
    tree = directory / "virt.dtb"
    run(*machine.qemu.split(), *QEMU_ARGUMENTS.split(), "-machine", f"dumpdtb={tree}")
    run(need("fdtput"), "-p", "-ts", tree, "/pmu", "compatible", "arm,cortex-a15-pmu")
    run(need("fdtput"), "-tx", tree, "/pmu", "interrupts", 1, 7, 104)
    return tree


def start(machine: Machine, directory: Path) -> Guest:
    need(machine.qemu.split()[0])
    files = BUILD / "guests" / machine.arch
    root = directory / "root"
    shutil.copytree(files / "root", root, symlinks=True)
    add_programs(machine.arch, root / "bin")
    pack_initramfs(root, directory / "initramfs")
    tree = ["-dtb", str(device_tree(machine, directory))] if machine.board else []
    return Guest([*machine.qemu.split(), *QEMU_ARGUMENTS.split(), "-serial", "stdio", *tree,
                  "-kernel", str(files / "vmlinuz"), "-initrd", str(directory / "initramfs"),
                  "-append", f"console={machine.console} {KERNEL_ARGUMENTS}"])
