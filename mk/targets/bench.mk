# Needs perf, g++ and sqlite3. BENCH narrows it: the repeats, then the parts (BENCH='5 stacks').
.PHONY: bench

bench: bench-programs
	@XPERF_BUILD=$(BUILD) PYTHONDONTWRITEBYTECODE=1 python3 tests/bench/bench.py $(BUILD)/xperf $(BENCH)
