# Compiling, linking and installing. Run through the top-level Makefile.
include $(BUILD)/config.mk

.PHONY: all install uninstall demo tidy FORCE
.DELETE_ON_ERROR:
.SECONDARY:

# V=1 shows whole commands.
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $@;)

LANGUAGE = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(DEFS) -Iinclude -I$(BUILD)/generated
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes -Wvla
COMPILE = $(CC) $(LANGUAGE) $(CPPFLAGS) $(WARNINGS) $(WERROR) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) -Wl,--as-needed $(LDFLAGS)

SOURCES := $(sort $(wildcard src/*/*.c))
MAIN_OBJECT := $(BUILD)/src/cli/main.o
LIBRARY_OBJECTS := $(filter-out $(MAIN_OBJECT),$(SOURCES:%.c=$(BUILD)/%.o))
LIBRARY := $(BUILD)/libxperf.a
COMMANDS := $(patsubst src/cli/%_command.c,%,$(filter src/cli/%_command.c,$(SOURCES)))
GENERATED := $(BUILD)/generated/commands.inc

all: $(BUILD)/xperf

# A stage that embeds data adds its rules and its part of GENERATED.
include $(wildcard src/*/embed.mk)

# Rewritten only when the text differs, so that a source added or removed is noticed.
write_if_changed = @mkdir -p $(@D); printf '%s\n' $(1) | cmp -s - $@ || printf '%s\n' $(1) >$@

$(BUILD)/generated/commands.inc: FORCE
	$(call write_if_changed,$(foreach name,$(COMMANDS),'COMMAND($(name))'))

$(BUILD)/generated/sources.list: FORCE
	$(call write_if_changed,$(SOURCES))

$(BUILD)/%.o: %.c $(BUILD)/config.mk | $(GENERATED)
	@mkdir -p $(@D)
	$(call say,CC) $(COMPILE) -c $< -o $@

$(LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/generated/sources.list
	$(call say,AR) rm -f $@ && $(AR) qcs $@ $(LIBRARY_OBJECTS)

$(BUILD)/xperf: $(MAIN_OBJECT) $(LIBRARY)
	$(call say,LINK) $(LINK) $^ $(LIBS) -o $@

MANUALS := $(wildcard man/*.1)

install: all
	install -D -m 755 $(BUILD)/xperf "$(DESTDIR)$(bindir)/xperf"
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man1" $(MANUALS)
	install -D -m 644 -t "$(DESTDIR)$(docdir)" README.md $(wildcard doc/*.*)

uninstall:
	rm -f "$(DESTDIR)$(bindir)/xperf" $(MANUALS:man/%="$(DESTDIR)$(mandir)/man1/%")
	rm -rf "$(DESTDIR)$(docdir)"

demo: all
	@scripts/with-profiling $(BUILD)/xperf scripts/demo $(BUILD)/xperf

include mk/tests.mk

# A file is checked again only when its object is rebuilt.
tidy: $(patsubst %.c,$(BUILD)/%.tidy,$(SOURCES) $(TEST_SOURCES) $(WORKLOAD_SOURCES))

$(BUILD)/%.tidy: $(BUILD)/%.o .clang-tidy
	$(call say,TIDY) clang-tidy --quiet $*.c -- $(LANGUAGE) -Itests $(CPPFLAGS) >$@.log 2>&1 \
		|| { cat $@.log; exit 1; }; mv $@.log $@

-include $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(TEST_SOURCES))
