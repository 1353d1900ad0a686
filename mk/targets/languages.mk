# Profiles real programs in each language, and in each version of Python and Java.
#
#   RUNTIMES=DIR    where the versions that Debian lacks are installed

.PHONY: runtimes check-languages

RUNTIMES ?= $(BUILD)/runtimes

runtimes:
	@scripts/fetch-runtimes $(abspath $(RUNTIMES))

check-languages: all runtimes
	@XPERF_BUILD=$(BUILD) XPERF_RUNTIMES=$(abspath $(RUNTIMES)) \
		scripts/with-profiling $(BUILD)/xperf scripts/run-tests -- tests/e2e/languages $(TESTS)
