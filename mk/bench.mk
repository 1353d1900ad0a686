# The programs that tests/bench/ runs beside xperf.

.PHONY: bench-programs

BENCH_SOURCES := $(wildcard tests/bench/*.c)
TEST_SOURCES += $(BENCH_SOURCES)

$(BENCH_SOURCES:%.c=$(BUILD)/%.o): LANGUAGE += -Itests

$(BUILD)/tests/bench/floor $(BUILD)/tests/bench/measure: %: %.o $(LIBRARY)
	$(call say,LINK) $(LINK) $^ -o $@

$(BUILD)/tests/bench/replay: $(addprefix $(BUILD)/tests/,bench/replay.o bench/specimen_stacks.o \
		support/stream_script.o) $(LIBRARY)
	$(call say,LINK) $(LINK) $^ $(LIBS) -o $@

bench-programs: all $(addprefix $(BUILD)/tests/bench/,floor measure replay)
