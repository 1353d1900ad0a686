# tests/unit/STAGE/NAME_test.c is a cmocka program, linked with tests/support/.
# tests/scripted/ is a kernel that tests can script; xperf-scripted is xperf on top of it.
# tests/e2e/ drives the built programs with pytest; TESTS narrows it (TESTS='-k threads').
# tests/fuzz/NAME_fuzz.c is a libFuzzer target; mk/targets/fuzz.mk sets up the build for it.

.PHONY: test-programs check check-unit check-e2e run-fuzzers run-threads

UNIT_SOURCES := $(sort $(wildcard tests/unit/*/*_test.c))
SUPPORT_SOURCES := $(wildcard tests/support/*.c)
SCRIPTED_SOURCES := $(wildcard tests/scripted/*.c)
FUZZ_SOURCES := $(sort $(wildcard tests/fuzz/*.c))
TEST_SOURCES := $(UNIT_SOURCES) $(SUPPORT_SOURCES) $(SCRIPTED_SOURCES) $(FUZZ_SOURCES)
WORKLOAD_SOURCES := $(wildcard tests/workloads/*.c tests/guests/*.c tests/portable/*.c)

UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
SUPPORT_OBJECTS := $(SUPPORT_SOURCES:%.c=$(BUILD)/%.o)
SCRIPTED_OBJECTS := $(SCRIPTED_SOURCES:%.c=$(BUILD)/%.o)

# Each function for which the scripted kernel defines a __wrap_ is diverted to it.
WRAPPED := $(sort $(shell cat /dev/null $(SCRIPTED_SOURCES) | grep -o '__wrap_[a-z0-9_]*'))
WRAP_FLAGS := $(WRAPPED:__wrap_%=-Wl,--wrap=%)

$(TEST_SOURCES:%.c=$(BUILD)/%.o): LANGUAGE += -Itests

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(SUPPORT_OBJECTS) $(SCRIPTED_OBJECTS) $(LIBRARY)
	$(call say,LINK) $(LINK) $(WRAP_FLAGS) $^ $(LIBS) -lcmocka -o $@

$(BUILD)/tests/xperf-scripted: $(MAIN_OBJECT) $(SCRIPTED_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) $(WRAP_FLAGS) $^ $(LIBS) -o $@

test-programs: all $(UNIT_TESTS) $(BUILD)/tests/xperf-scripted

RUN_TESTS = XPERF_BUILD=$(BUILD) scripts/with-profiling $(BUILD)/xperf scripts/run-tests
# Those of languages need more compilers and runtimes, and have a target of their own.
QUICK_E2E := tests/e2e --ignore=tests/e2e/languages

check: test-programs
	@$(RUN_TESTS) $(UNIT_TESTS) -- $(QUICK_E2E) $(TESTS)

check-unit: test-programs
	@$(RUN_TESTS) $(UNIT_TESTS)

check-e2e: all $(BUILD)/tests/xperf-scripted
	@$(RUN_TESTS) -- $(QUICK_E2E) $(TESTS)

FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(filter %_fuzz.c,$(FUZZ_SOURCES)))
FUZZ_SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_fuzz.c,$(FUZZ_SOURCES)))

$(BUILD)/tests/fuzz/%_fuzz: $(BUILD)/tests/fuzz/%_fuzz.o $(FUZZ_SUPPORT_OBJECTS) $(SUPPORT_OBJECTS) $(LIBRARY)
	$(call say,LINK) $(LINK) -fsanitize=fuzzer $^ $(LIBS) -lcmocka -o $@

run-fuzzers: $(FUZZ:%=$(BUILD)/tests/fuzz/%_fuzz)
	@tests/fuzz/run $(FUZZ_LENGTH) $(BUILD)/fuzz $^

# Only the stages whose data the recorder's threads share are compiled again, for ThreadSanitizer.
THREADED_SOURCES := $(filter $(addprefix src/,base/% host/% collect/recorder/% collect/rings/% \
	collect/ptrace/% collect/frames/stack_ends.c collect/stream/% collect/target/% cli/record_% cli/common/record_% \
	collect/runtime/python/% collect/wall/look.c profile/store/background_sync.c \
	profile/store/commit.c profile/store/compact.c profile/store/writer.c),$(SOURCES))
THREADED_OBJECTS := $(THREADED_SOURCES:%.c=$(BUILD)/threads/%.o)

$(BUILD)/threads/%.o: %.c $(BUILD)/%.o
	@mkdir -p $(@D)
	$(call say,CC) $(CLANG) $(LANGUAGE) $(CPPFLAGS) -O1 -g -fsanitize=thread -c $< -o $@

$(BUILD)/threads/xperf: $(MAIN_OBJECT) $(THREADED_OBJECTS) $(LIBRARY)
	$(call say,LINK) $(CLANG) -fsanitize=thread $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/threads/xperf-scripted: $(MAIN_OBJECT) $(THREADED_OBJECTS) $(SCRIPTED_OBJECTS) $(LIBRARY)
	$(call say,LINK) $(CLANG) -fsanitize=thread $(LDFLAGS) $(WRAP_FLAGS) $^ $(LIBS) -o $@

run-threads: all $(BUILD)/threads/xperf $(BUILD)/threads/xperf-scripted
	@$(RUN_TESTS) -- tests/threads $(TESTS)
