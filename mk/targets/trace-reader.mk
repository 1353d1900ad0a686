# Loads a trace into the Firefox Profiler's command-line reader, which it downloads with npm.

.PHONY: check-trace-reader

TRACE_READER_VERSION := 0.10.0
TRACE_READER_SHA256 := 41a25d3ef0c1131f5286eb098489f2868d7b9a627424023fc6e7aff9a33f85e2

$(BUILD)/trace-reader/package:
	@mkdir -p $(@D)
	@cd $(@D) && \
		packed=$$(npm pack --silent @firefox-devtools/profiler-cli@$(TRACE_READER_VERSION)) && \
		echo "$(TRACE_READER_SHA256)  $$packed" | sha256sum --check --quiet && tar xzf "$$packed"

check-trace-reader: all $(BUILD)/trace-reader/package
	@XPERF_BUILD=$(BUILD) scripts/run-tests -- tests/trace_reader $(TESTS)
