#include "rules.h"

#include "xperf/base/text.h"

#define RUNTIME_PREFIX "runtime."

/* The runtime's functions that are not called, or do not return, in the usual way. */
static const struct special_function {
	const char *name;
	enum go_role role;
} special_functions[] = {
	{ "goexit", GO_ROOT },
	{ "mstart", GO_ROOT },
	{ "rt0_go", GO_ROOT },
	{ "mcall", GO_LEAVES_GOROUTINE },
	{ "morestack", GO_LEAVES_GOROUTINE },
	{ "clone", GO_LEAVES_GOROUTINE },
	{ "systemstack", GO_CALLS_RUNTIME },
	{ "asmcgocall", GO_CALLS_C },
	{ "cgocallback", GO_CALLED_BACK },
	{ "asyncPreempt", GO_INJECTED },
	{ "sigpanic", GO_INJECTED },
	{ "sigpanic0", GO_INJECTED },
	/* It is flagged as a root, but a signal frame lies above it. */
	{ "sigtramp", GO_ORDINARY },
	/* Go 1.16 has no flag for these. */
	{ "gogo", GO_SWITCHES },
	{ "jmpdefer", GO_SWITCHES },
	{ "nanotime1", GO_SWITCHES },
	{ "walltime1", GO_SWITCHES },
};

static enum go_role role_by_name(const char *name)
{
	if (!text_starts_with(name, RUNTIME_PREFIX))
		return GO_NONE;
	name += strlen(RUNTIME_PREFIX);
	for (size_t i = 0; i < ARRAY_SIZE(special_functions); i++)
		if (strcmp(name, special_functions[i].name) == 0)
			return special_functions[i].role;
	return GO_NONE;
}

bool go_symbol_is_root(const char *name)
{
	enum go_role role = role_by_name(name);

	return role == GO_ROOT || role == GO_LEAVES_GOROUTINE || role == GO_CALLS_RUNTIME;
}

static enum go_role role_of(const struct go_table *table, const struct go_function *function)
{
	enum go_role role = role_by_name(function->name);

	if (role == GO_CALLS_C && go_table_has_callbacks(table))
		return GO_CALLS_C_AND_BACK;
	if (role != GO_NONE)
		return role;
	if (function->flags & GO_FLAG_TOP_FRAME)
		return GO_ROOT;
	return function->flags & GO_FLAG_WRITES_SP ? GO_SWITCHES : GO_ORDINARY;
}

/* Go saves the link register at the bottom of a frame. To inject a call, the signal handler first
 * pushes the interrupted function's own. */
static void describe_link(const struct register_roles *roles, unsigned word_size,
			  struct unwind_rule *rule)
{
	int32_t pushed = word_size == 8 ? 16 : 4;

	rule->return_address = rule->cfa.offset ? unwind_slot(UNWIND_CFA, -rule->cfa.offset)
						: (struct unwind_value){ .base = roles->link };
	if (rule->go_role != GO_INJECTED)
		return;
	rule->cfa.offset += pushed;
	if (rule->return_address.loads)
		rule->return_address.offset -= pushed;
	unwind_rule_save(rule, roles->link, unwind_slot(UNWIND_CFA, -pushed));
}

bool unwind_rule_from_go(const struct go_table *table, const struct unwind_arch *arch,
			 unsigned word_size, uint64_t vaddr, struct unwind_rule *rule)
{
	const struct register_roles *roles = unwind_arch_registers(arch);
	struct go_function function;
	int32_t frame_size;

	/* The unwinder knows a signal trampoline by its code. */
	if (!go_table_find(table, vaddr, &function) ||
	    text_starts_with(function.name, RUNTIME_PREFIX "sigreturn") ||
	    !go_table_frame_size(table, &function, vaddr, &frame_size))
		return false;
	rule->go_role = role_of(table, &function);
	rule->ends_here = vaddr + 1 == function.vaddr + function.size;
	if (rule->go_role == GO_ROOT) {
		rule->kind = RULE_ROOT;
		return true;
	}
	if (frame_size < 0 || frame_size > INT32_MAX / 2) {
		rule->kind = RULE_SWITCH;
		return true;
	}
	rule->kind = RULE_CALL;
	rule->cfa = (struct unwind_value){ .base = roles->sp, .offset = frame_size };
	if (roles->link != roles->pc) {
		describe_link(roles, word_size, rule);
		return true;
	}
	rule->cfa.offset += (int32_t)word_size;
	rule->return_address = unwind_slot(UNWIND_CFA, -(int32_t)word_size);
	return true;
}
