# The web page's files become C strings, with the hashes that its security policy names. Its
# modules are joined by dropping their imports, so main.js, the only one that acts, comes last.
# guard.js is a script of its own.
PAGE := src/present/web/page
PAGE_MODULES := $(filter-out %/main.js %/guard.js,$(sort $(wildcard $(PAGE)/*.js))) $(PAGE)/main.js
GENERATED += $(BUILD)/generated/page.inc

embed_text = echo 'static const char $(1)[] =' && \
	sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' $(2) && echo ';'
embed_hash = hash=$$(sha256sum <$(2)) && echo 'static const uint8_t $(1)[] = {' && \
	echo "$$hash" | sed -e 's/ .*//' -e 's/../0x&,/g' && echo '};'

$(BUILD)/generated/page.js: $(PAGE_MODULES) $(PAGE) src/present/web/embed.mk
	@mkdir -p $(@D)
	$(call say,JOIN) sed -e '/^import .*;$$/d' -e '/^import /,/;$$/d' -e 's/^export //' \
		$(PAGE_MODULES) >$@

$(BUILD)/generated/page.inc: $(PAGE)/page.html $(PAGE)/page.css $(PAGE)/guard.js \
		$(BUILD)/generated/page.js
	$(call say,EMBED) { $(call embed_text,page_skeleton,$(PAGE)/page.html) && \
		$(call embed_text,page_style,$(PAGE)/page.css) && \
		$(call embed_hash,page_style_hash,$(PAGE)/page.css) && \
		$(call embed_text,page_guard,$(PAGE)/guard.js) && \
		$(call embed_hash,page_guard_hash,$(PAGE)/guard.js) && \
		$(call embed_text,page_script,$(@D)/page.js) && \
		$(call embed_hash,page_script_hash,$(@D)/page.js); } >$@
