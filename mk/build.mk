# Compiling, linking and installing. Run through the top-level Makefile.
include $(BUILD)/config.mk

.PHONY: all install uninstall demo tidy clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:

# V=1 shows whole commands.
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $@;)

LANGUAGE = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 $(DEFS) \
	-Iinclude -I$(BUILD)/generated
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes -Wvla
COMPILE = $(CC) $(LANGUAGE) $(CPPFLAGS) $(WARNINGS) $(WERROR) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) -Wl,--as-needed $(LDFLAGS)

SOURCES := $(sort $(wildcard src/*/*.c src/*/*/*.c src/*/*/*/*.c))
MAIN_OBJECT := $(BUILD)/src/cli/main.o
GLIBC_OBJECT := $(BUILD)/src/compat/glibc.o
LIBRARY_OBJECTS := $(filter-out $(MAIN_OBJECT) $(GLIBC_OBJECT),$(SOURCES:%.c=$(BUILD)/%.o))
LIBRARY := $(BUILD)/libxperf.a
COMMANDS := $(patsubst src/cli/%_command.c,%,$(filter src/cli/%_command.c,$(SOURCES)))
GENERATED := $(BUILD)/generated/commands.inc

# Each of OProfile's tools that is a link to xperf, and the command whose manual it shares.
OPROFILE_MANUALS := operf:record opreport:report opannotate:annotate ophelp:help ocount:count \
	oparchive:archive opgprof:export
# Those that have no xperf command, and so a manual of their own.
OPROFILE_ONLY := opimport op-check-perfevents
OPROFILE_TOOLS := $(foreach pair,$(OPROFILE_MANUALS),$(firstword $(subst :, ,$(pair)))) \
	$(OPROFILE_ONLY)

all: $(BUILD)/xperf $(OPROFILE_TOOLS:%=$(BUILD)/%)

$(OPROFILE_TOOLS:%=$(BUILD)/%): | $(BUILD)/xperf
	$(call say,LN) ln -sf xperf $@

# A stage that embeds data adds its rules and its part of GENERATED.
include $(wildcard src/*/embed.mk src/*/*/embed.mk)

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

$(BUILD)/xperf: $(MAIN_OBJECT) $(if $(GLIBC_WRAPPED),$(GLIBC_OBJECT)) $(LIBRARY)
	$(call say,LINK) $(LINK) $(GLIBC_WRAPPED:%=-Wl,--wrap=%) $^ $(LIBS) -o $@

MANUALS := $(filter-out $(if $(OPROFILE_LINKS),,$(OPROFILE_ONLY:%=man/%.1)),$(wildcard man/*.1))
DOCUMENTS = $(shell find LICENSE $(wildcard README.md doc contrib) -type f)
COMPLETIONS = $(DESTDIR)$(datadir)/bash-completion/completions
# Programs that read OProfile's XML look for its schemas here.
OPROFILE_DOCDIR = $(DESTDIR)$(datadir)/doc/oprofile
SCHEMAS := $(notdir $(wildcard doc/schemas/*.xsd))
install_files = for file in $(1); do install -D -m 644 $(2)/$$file "$(DESTDIR)$(3)/$$file" || exit; done

install: all
	install -D -m 755 $(BUILD)/xperf "$(DESTDIR)$(bindir)/xperf"
	$(call install_files,$(MANUALS:man/%=%),man,$(mandir)/man1)
	$(call install_files,$(DOCUMENTS),.,$(docdir))
	sed -i 's|/usr/local/bin/|$(bindir)/|' "$(DESTDIR)$(docdir)/contrib/xperf.service"
	install -D -m 644 completion/xperf.bash "$(COMPLETIONS)/xperf"
ifneq ($(OPROFILE_LINKS),)
	for tool in $(OPROFILE_TOOLS); do \
		ln -sf xperf "$(DESTDIR)$(bindir)/$$tool" && \
		ln -sf xperf "$(COMPLETIONS)/$$tool" || exit; \
	done
	for pair in $(OPROFILE_MANUALS); do \
		ln -sf "xperf-$${pair#*:}.1" "$(DESTDIR)$(mandir)/man1/$${pair%:*}.1" || exit; \
	done
	install -d "$(OPROFILE_DOCDIR)"
	for schema in $(SCHEMAS); do \
		ln -sfr "$(DESTDIR)$(docdir)/doc/schemas/$$schema" "$(OPROFILE_DOCDIR)/$$schema" || exit; \
	done
endif

# OProfile's own files of the same names are left alone.
remove_our_link = case $$(readlink $(1)) in xperf* | */doc/schemas/*) rm -f $(1);; esac

uninstall:
	for tool in $(OPROFILE_TOOLS); do \
		$(call remove_our_link,"$(DESTDIR)$(bindir)/$$tool"); \
		$(call remove_our_link,"$(COMPLETIONS)/$$tool"); \
		$(call remove_our_link,"$(DESTDIR)$(mandir)/man1/$$tool.1"); \
	done
	for schema in $(SCHEMAS); do $(call remove_our_link,"$(OPROFILE_DOCDIR)/$$schema"); done
	[ ! -d "$(OPROFILE_DOCDIR)" ] || rmdir --ignore-fail-on-non-empty "$(OPROFILE_DOCDIR)"
	rm -f "$(DESTDIR)$(bindir)/xperf" "$(COMPLETIONS)/xperf"
	rm -f $(MANUALS:man/%="$(DESTDIR)$(mandir)/man1/%")
	rm -f $(DOCUMENTS:%="$(DESTDIR)$(docdir)/%")
	[ ! -d "$(DESTDIR)$(docdir)" ] || find "$(DESTDIR)$(docdir)" -type d -empty -delete

demo: all
	@scripts/demo $(BUILD)/xperf

include mk/tests.mk mk/bench.mk

# A file is checked again only when its object is rebuilt.
STEMS := $(patsubst %.c,$(BUILD)/%,$(SOURCES) $(TEST_SOURCES) $(WORKLOAD_SOURCES))
tidy: $(STEMS:=.tidy)

# Huge pages save the analyser several percent of its time.
$(BUILD)/%.tidy: export GLIBC_TUNABLES = glibc.malloc.hugetlb=1
$(BUILD)/%.tidy: $(BUILD)/%.o .clang-tidy
	$(call say,TIDY) clang-tidy --quiet $*.c -- $(LANGUAGE) -Itests $(CPPFLAGS) $(WARNINGS) \
		>$@.log 2>&1 || { cat $@.log; exit 1; }; mv $@.log $@

# For a build directory of the user's choosing, which may hold other things.
clean:
	@rm -f $(foreach stem,$(STEMS),$(stem) $(stem).o $(stem).d $(stem).tidy) $(LIBRARY) \
		$(GENERATED) $(addprefix $(BUILD)/,generated/page.js generated/sources.list xperf \
		tests/xperf-scripted $(OPROFILE_TOOLS))

-include $(STEMS:=.d)
