# Needs perf, g++ and sqlite3. BENCH narrows it: the repeats, then the parts (BENCH='5 stacks').
.PHONY: bench

bench: $(BUILD)/config.mk
	@$(MAKE) --no-print-directory $(JOBS) -f mk/build.mk -f mk/bench.mk BUILD=$(BUILD) \
		bench-programs
	@XPERF_BUILD=$(BUILD) PYTHONDONTWRITEBYTECODE=1 python3 tests/bench/bench.py $(BUILD)/xperf $(BENCH)
