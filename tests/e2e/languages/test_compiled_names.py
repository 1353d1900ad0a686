"""Names of compiled code: other languages' spellings, inlined functions and split DWARF."""

import shutil
from pathlib import Path

from harness import Xperf, compile_program, need, run, shares

FORTRAN = """
module mesh
contains
  subroutine refine(x)
    real(8) :: x
    integer :: i
    !$omp parallel do num_threads(1) reduction(+:x)
    do i = 1, 30000000
      x = x + sqrt(real(i, 8))
    end do
  end subroutine
end module
program p
  use mesh
  real(8) :: x = 0
  call refine(x)
  print *, x
end program
"""

INLINED = """
#define LOOP while (n--) x = (x * 2862933555777941757ULL + 3) ^ x >> 11; return x;
typedef unsigned long long word;
static inline __attribute__((always_inline)) word stir(word n, word x) { LOOP }
static inline __attribute__((always_inline)) word seed(word n) { return n * n + 7; }
__attribute__((noipa)) word parent(word n) { return stir(n, n) + 1; }
__attribute__((noipa)) word own__work(word n) { word x = seed(n); LOOP }
int main(int argc, char **argv) { return parent(60000000) == own__work(60000000); }
"""


def test_fortran_modules_and_openmp_regions(xperf: Xperf, scratch: Path) -> None:
    (scratch / "p.f90").write_text(FORTRAN)
    run(need("gfortran"), "-O2", "-fopenmp", "p.f90", "-o", "p", cwd=scratch)
    xperf("record", "./p")
    raw, shown = "__mesh_MOD_refine._omp_fn.0", "mesh::refine [OpenMP region 0]"
    for spelling in (raw, shown, "mesh::refine", "*_omp_fn*"):
        assert xperf.rows("-l", "-i", spelling)[0]["symbol"] == shown
    for spelling in (raw, shown):
        assert shown in xperf("annotate", "--assembly", spelling).stdout
    assert raw in Xperf(scratch, xperf.program.with_name("opreport"))("-l").stdout


def test_diff_decodes_the_names_of_a_binary_that_was_rebuilt(xperf: Xperf, scratch: Path) -> None:
    """Only the binary shows that this is Intel's Fortran, and the old one has gone."""
    for count in 30000000, 40000000:
        (scratch / "p.c").write_text(f"""
            void module(void) __asm__("mesh._");
            void module(void) {{ }}
            __attribute__((noipa)) void mesh_mp_refine_(volatile int n) {{ while (n--) ; }}
            int main(void) {{ mesh_mp_refine_({count}); }}""")
        xperf("record", compile_program(scratch / "p.c", scratch / "p"))
    shown = xperf("diff", "--format=tsv").stdout
    assert shown.count("mesh::refine") == 1 and "_mp_" not in shown


def test_inlined_code_is_pointed_out(xperf: Xperf, scratch: Path) -> None:
    (scratch / "a.c").write_text(INLINED)
    xperf("record", compile_program(scratch / "a.c", scratch / "app", "-g"))
    report = xperf("report", "-l")
    assert "of parent is in functions that were inlined into it; --inline" in report.stderr
    assert "own__work" in report.stdout and "own__work" not in report.stderr
    assert "--inline" not in xperf("report", "-l", "--inline").stderr
    assert "--inline" not in Xperf(scratch, xperf.program.with_name("opreport"))("-l").stderr
    assert "'stir' was inlined into parent" in xperf("report", "-l", "-i", "stir", status=1).stderr
    assert "--inline" not in xperf("report", "-l", "-i", "absent", status=1).stderr


def test_packed_split_dwarf(xperf: Xperf, scratch: Path) -> None:
    def stirs(*words: str) -> bool:
        return shares(xperf.rows("-l", "--inline", *words), "symbol").get("stir", 0) > 20

    (scratch / "a.c").write_text(INLINED)
    run(need("gcc"), "-O2", "-gdwarf-4", "-gsplit-dwarf", "-c", "a.c", cwd=scratch)
    run("gcc", "a.o", "-o", "app", cwd=scratch)
    run(need("dwp"), "-e", "app", cwd=scratch)
    (scratch / "a.dwo").unlink()
    xperf("record", "./app")
    assert stirs()
    xperf("archive", "-o", "kept")
    assert [path.name for path in (scratch / "kept").rglob("*.dw[op]")] == ["app.dwp"]

    (scratch / "packages").mkdir()
    shutil.move(scratch / "app.dwp", scratch / "packages")
    assert not stirs()
    assert "put app.dwp beside" in xperf("report", "-l", "--inline").stderr
    assert stirs("-p", "packages")
    assert stirs("archive:./kept")
