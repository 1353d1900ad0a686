# Compares events/ with Debian's three builds of libpfm4, which it downloads.

.PHONY: check-event-tables

check-event-tables: all
	@XPERF_BUILD=$(BUILD) scripts/run-tests -- tests/events $(TESTS)
