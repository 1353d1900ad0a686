# The checks that need clang's sanitizers; doc/fuzzing.md describes them. One instrumented build
# serves both the fuzzers and the sanitized tests.
#
#   FUZZ='NAME...'    which of tests/fuzz/NAME_fuzz.c (all)
#   FUZZ_SECONDS=N    how long `make fuzz` runs each
#   CLANG=COMMAND     the compiler

CLANG ?= clang
FUZZ_SECONDS ?= 60
SANITIZED := $(BUILD)/sanitized
SANITIZED_CFLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all

.PHONY: sanitized-configuration fuzz check-fuzz check-sanitized check-threads

in_sanitized = $(MAKE) --no-print-directory BUILD=$(SANITIZED) CONFIGURE_FLAGS="CC='$(CLANG)' \
	CFLAGS='$(SANITIZED_CFLAGS)' $(filter --enable-werror,$(CONFIGURE_FLAGS))"

sanitized-configuration:
	@grep -qsF -e '$(SANITIZED_CFLAGS)' $(SANITIZED)/config.mk || rm -f $(SANITIZED)/config.*
	+@$(in_sanitized) $(SANITIZED)/config.mk >/dev/null

check-sanitized: sanitized-configuration
	+@$(in_sanitized) check

fuzz: FUZZ_LENGTH = $(FUZZ_SECONDS)
check-fuzz: FUZZ_LENGTH = seeded
fuzz check-fuzz: sanitized-configuration
	@$(MAKE) --no-print-directory $(JOBS) -f mk/build.mk BUILD=$(SANITIZED) \
		FUZZ_LENGTH=$(FUZZ_LENGTH) run-fuzzers

check-threads: $(BUILD)/config.mk
	@$(MAKE) --no-print-directory $(JOBS) -f mk/build.mk BUILD=$(BUILD) CLANG='$(CLANG)' run-threads
