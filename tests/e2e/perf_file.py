"""Makes up perf recordings, with what the perf and the kernel at hand cannot write.

Run with a directory, it leaves some there as seeds for fuzzing."""

import struct
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Sequence

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD = (1 << bit for bit in range(9))
RAW, BRANCHES, REGISTERS, STACK, WEIGHT = (1 << bit for bit in range(10, 15))
IDENTIFIER = 1 << 16
USUAL = IP | TID | TIME | IDENTIFIER

KERNEL, USER, GUEST_KERNEL, GUEST_USER = 1, 2, 4, 5
IN_KERNEL, IN_USER, DEFERRED = (2**64 - n for n in (128, 512, 640))
KERNEL_BASE = 0xffffffff81000000
SAMPLE_ID_ALL, COMM_EXEC = 18, 24


@dataclass
class Event:
    name: str = "cycles"
    fields: int = USUAL
    kind: int = 0
    config: int = 0
    read_format: int = 0
    branch_type: int = 0
    register_mask: int = 0
    flag_bits: Sequence[int] = (SAMPLE_ID_ALL, COMM_EXEC)


@dataclass
class Recording:
    """Each event's id is its place plus one."""

    events: list[Event] = field(default_factory=lambda: [Event()])
    order: str = "<"
    attr_bytes: int = 128
    texts: dict[int, str] = field(default_factory=lambda: {3: "elsewhere", 6: "x86_64"})
    build_ids: dict[str, bytes] = field(default_factory=dict)
    data: bytearray = field(default_factory=bytearray)
    now: int = 0

    def pack(self, shape: str, *values: Any) -> bytes:
        return struct.pack(self.order + shape, *values)

    def words(self, *values: int) -> bytes:
        return self.pack(f"{len(values)}Q", *values)

    def record(self, kind: int, body: bytes = b"", misc: int = 0) -> bytes:
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def identity(self, event: int, pid: int, wanted: Sequence[int]) -> bytes:
        parts = {TID: self.pack("II", pid, pid), TIME: self.words(self.now), ADDR: self.words(7),
                 ID: self.words(event + 1), CPU: self.pack("II", 1, 0),
                 IDENTIFIER: self.words(event + 1)}
        return b"".join(parts[bit] for bit in wanted if self.events[event].fields & bit)

    def side_band(self, kind: int, body: bytes, misc: int = 0, pid: int = 100,
                  event: int = 0) -> None:
        self.now += 1000
        if SAMPLE_ID_ALL in self.events[event].flag_bits:
            body += self.identity(event, pid, (TID, TIME, ID, CPU, IDENTIFIER))
        self.data += self.record(kind, body, misc)

    def map(self, path: str, start: int, size: int = 0x1000, offset: int = 0, mode: int = USER,
            pid: int = 100, event: int = 0) -> None:
        body = self.pack("IIQQQ", pid, pid, start, size, offset) + padded(path)
        self.side_band(1, body, mode, pid, event)

    def start_program(self, path: str = "/none/prog", pid: int = 100, event: int = 0) -> None:
        """It is mapped at 0x1000, and a library at 0x7000."""
        self.side_band(3, self.pack("II", pid, pid) + padded(Path(path).name), 1 << 13, pid, event)
        self.map(path, 0x1000, pid=pid, event=event)
        self.map("/none/lib.so", 0x7000, pid=pid, event=event)

    def map_kernel(self) -> None:
        self.map("[kernel.kallsyms]_text", KERNEL_BASE, 0x100000, KERNEL_BASE, KERNEL)

    def sample(self, ip: int, tail: bytes = b"", mode: int = USER, event: int = 0,
               pid: int = 100) -> None:
        """`tail` is all that follows the CPU."""
        self.now += 1000
        body = self.identity(event, pid, [IDENTIFIER]) + self.words(ip)
        self.data += self.record(9, body + self.identity(event, pid, (TID, TIME, ADDR, ID, CPU))
                                 + tail, mode)

    def chain(self, *addresses: int) -> bytes:
        return self.words(len(addresses), *addresses)

    def end_round(self) -> None:
        self.data += self.record(68)

    def compress(self, kind: int, piece_bytes: int) -> None:
        """Into one unfinished zstd frame of stored blocks, cut without regard to anything."""
        frame = b"\x28\xb5\x2f\xfd\x00\x58" + b"".join(
            (len(block) << 3).to_bytes(3, "little") + block for block in pieces(self.data, 100))
        self.data = bytearray()
        for piece in pieces(frame, piece_bytes):
            aligned = self.words(len(piece)) + piece + bytes(-len(piece) % 8)
            self.data += self.record(kind, piece if kind == 81 else aligned)

    def attr(self, event: Event) -> bytes:
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in event.flag_bits)
        whole = self.pack("II10Q", event.kind, self.attr_bytes, event.config, 1000, event.fields,
                          event.read_format, flags, 0, 0, 0, event.branch_type,
                          event.register_mask)
        return whole.ljust(self.attr_bytes, b"\0")[:self.attr_bytes]

    def text(self, text: str) -> bytes:
        return self.pack("I", len(padded(text))) + padded(text)

    def features(self) -> dict[int, bytes]:
        found = {number: self.text(text) for number, text in self.texts.items()}
        found[2] = b"".join(self.record(0, bytes(4) + build_id.ljust(24, b"\0") + padded(path),
                                        KERNEL if path.startswith("[kernel") else USER)
                            for path, build_id in self.build_ids.items())
        found[12] = self.pack("II", len(self.events), self.attr_bytes) + b"".join(
            self.attr(event) + self.pack("I", 1) + self.text(event.name) + self.words(place + 1)
            for place, event in enumerate(self.events))
        return dict(sorted(found.items()))

    def magic(self) -> bytes:
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def as_pipe(self) -> bytes:
        attrs = (self.record(64, self.attr(event) + self.words(place + 1))
                 for place, event in enumerate(self.events))
        features = (self.record(80, self.words(number) + body)
                    for number, body in self.features().items())
        return self.magic() + self.words(16) + b"".join([*attrs, *features, self.data])

    def as_file(self) -> bytes:
        ids = self.words(*range(1, len(self.events) + 1))
        attrs = b"".join(self.attr(event) + self.words(104 + 8 * place, 8)
                         for place, event in enumerate(self.events))
        data_start = 104 + len(ids) + len(attrs)
        features = self.features()
        offset = data_start + len(self.data) + 16 * len(features)
        table = b""
        for body in features.values():
            table += self.words(offset, len(body))
            offset += len(body)
        header = self.words(104, self.attr_bytes + 16, 104 + len(ids), len(attrs), data_start,
                            len(self.data), 0, 0, sum(1 << bit for bit in features), 0, 0, 0)
        return b"".join([self.magic(), header, ids, attrs, self.data, table, *features.values()])


def padded(text: str) -> bytes:
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def pieces(whole: Any, size: int) -> list[bytes]:
    return [bytes(whole[start:start + size]) for start in range(0, len(whole), size)]


def two_events(order: str = "<", attr_bytes: int = 128) -> Recording:
    """Their samples and trailers differ. cycles has 3 in prog, and faults 2 in lib.so."""
    made = Recording([Event("cycles:u", USUAL | PERIOD),
                      Event("faults", IDENTIFIER | IP | TID | TIME | ADDR | CPU, 1, 2)],
                     order, attr_bytes)
    made.start_program(event=1)
    for _ in range(3):
        made.sample(0x1010, made.words(50))
    made.end_round()
    for _ in range(2):
        made.sample(0x7010, event=1)
    return made


def deferred_chains() -> Recording:
    """Two samples get their user frames later; the third's thread ends first."""
    made = Recording([Event(fields=USUAL | CALLCHAIN)])
    made.map_kernel()
    made.start_program()
    for cookie in 5, 5, 6:
        made.sample(KERNEL_BASE, made.chain(IN_KERNEL, KERNEL_BASE, DEFERRED, cookie), KERNEL)
        made.end_round()
        if made.now == 6000:
            made.side_band(22, made.words(5) + made.chain(IN_USER, 0x7010, 0x1020))
    made.side_band(4, made.pack("IIIIQ", 100, 1, 100, 1, made.now))
    return made


def read_group() -> Recording:
    """The leader's three samples read a member that stands still for one of them."""
    fields, group_with_times_ids_and_losses = USUAL | READ, 0x1f
    made = Recording([Event("cycles", fields, read_format=group_with_times_ids_and_losses),
                      Event("instructions", fields, config=1)])
    made.start_program()
    for cycles, instructions in (10, 4), (30, 4), (60, 9):
        made.sample(0x1010, made.words(2, 99, 99, cycles, 1, 0, instructions, 2, 0))
    return made


def stack_behind_other_fields() -> Recording:
    """Its registers, which give the stack, follow raw data and branches with all their extras."""
    made = Recording([Event(fields=USUAL | RAW | BRANCHES | REGISTERS | STACK | WEIGHT,
                            branch_type=1 << 17 | 1 << 19, register_mask=0x1c0)])
    made.map_kernel()
    made.start_program()
    made.sample(KERNEL_BASE, made.pack("I", 12) + b"\xff" * 12 + made.words(2) + b"\xff" * 72
                + made.words(2, 0, 0x9000, 0x7010) + made.words(8, 0, 8) + made.words(3), KERNEL)
    return made


def write_seeds(directory: Path) -> None:
    packed = two_events()
    packed.compress(83, 90)
    packed.build_ids = {"/none/prog": b"\x11" * 20}
    for number, made in enumerate([two_events(), two_events(">", 64), packed, deferred_chains(),
                                   read_group(), stack_behind_other_fields()]):
        (directory / f"{2 * number}.data").write_bytes(made.as_file())
        (directory / f"{2 * number + 1}.data").write_bytes(made.as_pipe())


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
