# The source tarball and the Debian package. doc/installing.md describes both.

.PHONY: dist deb check-packages

TARBALL = $(BUILD)/xperf-$(shell sed -n 's/^AC_INIT.*\[\([0-9][^]]*\)\].*/\1/p' configure.ac).tar.gz

dist: configure
	@scripts/make-dist $(TARBALL)

deb: dist
	@scripts/make-deb $(TARBALL)

check-packages: all
	@scripts/with-profiling $(BUILD)/xperf scripts/run-tests -- tests/packages $(TESTS)
