# Static builds, and the emulated machines that test them. doc/boards.md describes both.

ARCHITECTURES := amd64 i386 armhf arm64
ARCH ?= $(shell dpkg --print-architecture)

.PHONY: static static-all guest-files check-guests

build_static = MAKE='$(MAKE)' scripts/build-static '$(1)' '$(BUILD)/static/$(1)' \
	$(filter --enable-werror,$(CONFIGURE_FLAGS))

static: configure
	+@$(call build_static,$(ARCH))

static-all: configure
	+@$(foreach name,$(ARCHITECTURES),$(call build_static,$(name)) &&) true

guest-files: $(ARCHITECTURES:%=$(BUILD)/guests/%/vmlinuz)

$(BUILD)/guests/%/vmlinuz: tests/guests/fetch-files
	@$< $* $(@D)

check-guests: all static-all guest-files
	@XPERF_BUILD=$(BUILD) scripts/run-tests -- tests/guests $(TESTS)
