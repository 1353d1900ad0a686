# Builds xperf as RHEL 8 and as a system with musl would, and profiles a program with each build.
# doc/installing.md describes both.

PORTABLE_SYSTEMS := el8 musl
PORTABLE_BUILDS := $(PORTABLE_SYSTEMS:%=portable-%)
PORTABLE_CHECKS := $(PORTABLE_SYSTEMS:%=check-portable-%)

.PHONY: $(PORTABLE_BUILDS) $(PORTABLE_CHECKS) check-portable

# Stored sessions must give the same reports in every build.
PORTABLE_TESTS := tests/portable tests/e2e/profile/test_stored.py::test_every_kind_gives_its_reports

$(PORTABLE_BUILDS): portable-%: configure
	+@MAKE='$(MAKE)' scripts/build-portable $* '$(BUILD)/portable/$*'

$(PORTABLE_CHECKS): check-portable-%: portable-%
	@XPERF_BUILD=$(BUILD)/portable/$* scripts/with-profiling $(BUILD)/portable/$*/xperf \
		scripts/run-tests -- $(PORTABLE_TESTS) $(TESTS)

check-portable: $(PORTABLE_CHECKS)
