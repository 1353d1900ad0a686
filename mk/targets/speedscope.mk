# Loads exports into speedscope, which it downloads with npm, in Chromium.

.PHONY: check-speedscope

SPEEDSCOPE_VERSION := 1.25.0
SPEEDSCOPE_SHA256 := 2831f1e0d26df914b477e522d78b8485511495a6af81a0b88158f8b48f9e0d03

$(BUILD)/speedscope/package:
	@mkdir -p $(@D)
	@cd $(@D) && packed=$$(npm pack --silent speedscope@$(SPEEDSCOPE_VERSION)) && \
		echo "$(SPEEDSCOPE_SHA256)  $$packed" | sha256sum --check --quiet && tar xzf "$$packed"

check-speedscope: all $(BUILD)/speedscope/package
	@XPERF_BUILD=$(BUILD) scripts/run-tests -- tests/speedscope $(TESTS)
