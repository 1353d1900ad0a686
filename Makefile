# The targets people type. Only `deps` installs packages. The rules that need
# configure's results are in mk/, so that `make deps demo` works on a bare machine.
#
#   BUILD=DIR              where everything is built (build)
#   CONFIGURE_FLAGS=...    for configure, when make has to run it
#   ARCH=NAME              for `static`: amd64, i386, armhf or arm64 (this machine's)
#   TESTS='-k NAME'        for pytest, in `check`, `check-e2e` and `check-guests`

BUILD ?= build
CONFIGURED_TARGETS := all install uninstall demo check check-unit check-e2e test-programs \
	bench-programs tidy
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: $(CONFIGURED_TARGETS) deps deps-ci lint format clean distclean
.NOTPARALLEL:
.DEFAULT_GOAL := all

$(CONFIGURED_TARGETS): $(BUILD)/config.mk
	@$(MAKE) --no-print-directory $(JOBS) -f mk/build.mk BUILD=$(BUILD) $@

configure: configure.ac
	autoconf --force

# What was configured before, by make or by hand, keeps its options.
$(BUILD)/config.mk: configure mk/config.mk.in mk/Makefile.in
	@mkdir -p $(BUILD)
	@if [ -x $(BUILD)/config.status ]; then \
		cd $(BUILD) && ./config.status --quiet --recheck && ./config.status --quiet; \
	elif [ $(BUILD) = build ] && [ -x config.status ]; then \
		./config.status --quiet --recheck && ./config.status --quiet; \
	else \
		source=$$(realpath --relative-to=$(BUILD) .) && \
		cd $(BUILD) && "$$source/configure" --quiet $(CONFIGURE_FLAGS); \
	fi

deps:
	@scripts/install-packages build test

deps-ci:
	@scripts/install-packages build test cross ci

lint: tidy
	scripts/check-cycles $(BUILD)
	BUILD=$(BUILD) scripts/lint

format:
	find src include tests -name '*.[ch]' -exec clang-format -i {} +

clean:
	rm -rf $(BUILD)

# A tarball keeps its configure.
distclean: clean
	rm -rf $(if $(wildcard MANIFEST),,configure) configure~ autom4te.cache config.log config.status

include $(wildcard mk/targets/*.mk)
