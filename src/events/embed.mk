# Each file of events/ becomes a C string. Only sed runs, so cross builds need no host compiler.
EVENT_TABLES := $(sort $(wildcard events/*.txt))
EVENT_FAMILIES := $(sort $(wildcard events/families/*.txt))
GENERATED += $(BUILD)/generated/event_tables.inc $(BUILD)/generated/event_families.inc

$(BUILD)/generated/event_tables.inc: $(EVENT_TABLES) events
$(BUILD)/generated/event_families.inc: $(EVENT_FAMILIES) events/families

$(BUILD)/generated/event_tables.inc $(BUILD)/generated/event_families.inc: src/events/embed.mk
	@mkdir -p $(@D)
	$(call say,EMBED) for table in $(filter %.txt,$^); do \
		sed -e '/^#/d' -e '/^$$/d' -e 's/[\\"]/\\&/g' -e 's/.*/"&\\n"/' $$table && echo , || exit; \
	done >$@
