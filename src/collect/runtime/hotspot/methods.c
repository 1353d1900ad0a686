#include "methods.h"

#include "xperf/base/clock.h"
#include "xperf/base/hash.h"

enum {
	NAME_BYTES = 1024,
	HAS_LINE_TABLE = 1, /* among a ConstMethod's flags */
	LARGEST_LINE_TABLE = 64 * 1024,
	LONG_LINE_ENTRY = 0xff,
	MOST_EARLIER = 16
};

/* What tells one method from another that later gets its address. */
struct identity {
	uint64_t constant; /* its ConstMethod */
	uint64_t pool;
	char class_name[NAME_BYTES];
	char name[NAME_BYTES];
	uint64_t hash;
};

static void read_symbol(struct java_methods *methods, uint64_t symbol, char text[NAME_BYTES])
{
	const struct vm_layout *layout = methods->layout;
	size_t length = vm_number(methods->memory, symbol + layout->symbol_length, 2);

	length = MIN(length, NAME_BYTES - 1);
	vm_read(methods->memory, symbol + layout->symbol_body, text, length);
	text[length] = '\0';
	/* The VM's form of UTF-8 has no zero bytes. */
	methods->memory->failed |= !length || strlen(text) != length;
}

/* `field` holds the symbol's index in the constant pool. */
static void read_pooled_symbol(struct java_methods *methods, uint64_t pool, uint64_t field,
			       char text[NAME_BYTES])
{
	const struct vm_layout *layout = methods->layout;
	struct vm_memory *memory = methods->memory;
	uint64_t index = vm_number(memory, field, 2);

	memory->failed |= !index || (int32_t)index >= vm_int(memory, pool + layout->pool_length);
	read_symbol(methods, vm_word(memory, pool + layout->pool_size + index * VM_WORD), text);
}

void java_class_name_tidy(char *name)
{
	static const char lambda[] = "$$Lambda";
	char *address = strstr(name, "+0x");
	char *number = strstr(name, lambda);

	if (address && !address[3 + strspn(address + 3, "0123456789abcdef")])
		*address = '\0';
	if (number) {
		number += strlen(lambda);
		if (*number == '$' && !number[1 + strspn(number + 1, "0123456789")])
			*number = '\0';
	}
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
}

static bool read_identity(struct java_methods *methods, uint64_t address, struct identity *identity)
{
	const struct vm_layout *layout = methods->layout;
	struct vm_memory *memory = methods->memory;
	char signature[NAME_BYTES];

	memory->failed = address % VM_WORD;

	uint64_t constant = identity->constant = vm_word(memory, address + layout->method_const);
	uint64_t pool = identity->pool = vm_word(memory, constant + layout->const_pool);
	uint64_t class = vm_word(memory, pool + layout->pool_class);

	if (memory->failed)
		return false;
	read_symbol(methods, vm_word(memory, class + layout->class_name), identity->class_name);
	read_pooled_symbol(methods, pool, constant + layout->const_name, identity->name);
	read_pooled_symbol(methods, pool, constant + layout->const_signature, signature);
	java_class_name_tidy(identity->class_name);
	identity->hash = hash_text(identity->class_name) + 3 * hash_text(identity->name) +
			 5 * hash_text(signature);
	return !memory->failed;
}

static char *read_file(struct java_methods *methods, const struct identity *identity)
{
	const char *dot = strrchr(identity->class_name, '.');
	int package_length = dot ? (int)(dot + 1 - identity->class_name) : 0;
	char name[NAME_BYTES];

	methods->memory->failed = false;
	read_pooled_symbol(methods, identity->pool,
			   identity->pool + methods->layout->pool_source_file, name);
	if (methods->memory->failed)
		return xstrdup("");

	char *file = xasprintf("%.*s%s", package_length, identity->class_name, name);

	for (int i = 0; i < package_length; i++)
		if (file[i] == '.')
			file[i] = '/';
	return file;
}

static uint32_t signed_number(const struct vm_layout *layout, struct cursor *stream)
{
	uint32_t zigzag = vm_compressed_number(layout, stream);

	return (zigzag >> 1) ^ -(zigzag & 1);
}

/* The table follows the bytecodes. Each entry is a step from the last, most in a single byte. */
static void read_lines(struct java_methods *methods, uint64_t constant, struct java_method *method)
{
	const struct vm_layout *layout = methods->layout;
	struct vm_memory *memory = methods->memory;
	uint64_t start = method->bytecodes + method->bytecode_count;
	uint64_t end = constant + vm_number(memory, constant + layout->const_words, 4) * VM_WORD;

	if (!(vm_number(memory, constant + layout->const_flags, 1) & HAS_LINE_TABLE) ||
	    end <= start)
		return;

	size_t size = MIN(end - start, LARGEST_LINE_TABLE);
	autofree uint8_t *bytes = xmalloc(size);
	struct cursor stream = cursor_over(bytes, size, ORDER_LITTLE);
	struct java_line entry = { 0 };

	vm_read(memory, start, bytes, size);
	for (uint8_t step; (step = cursor_u8(&stream));) {
		bool is_long = step == LONG_LINE_ENTRY;

		entry.bytecode_index += is_long ? signed_number(layout, &stream) : step >> 3U;
		entry.line += is_long ? signed_number(layout, &stream) : step & 7U;
		if (!stream.failed)
			vector_push(&method->lines, entry);
	}
}

static struct java_method *read_method(struct java_methods *methods,
				       const struct identity *identity)
{
	const struct vm_layout *layout = methods->layout;
	struct java_method *method = xmalloc(sizeof(*method));

	*method = (struct java_method){
		.name = xasprintf("%s.%s", identity->class_name, identity->name),
		.file = read_file(methods, identity),
		.hash = identity->hash,
		.bytecodes = identity->constant + layout->const_size,
		.bytecode_count =
			vm_number(methods->memory, identity->constant + layout->const_code_size, 2),
	};
	read_lines(methods, identity->constant, method);
	methods->memory->failed = false;
	method->seen = sighting_now(methods->unloading);
	methods->bytes += sizeof(*method) + strlen(method->name) + strlen(method->file) +
			  method->lines.capacity * sizeof(struct java_line);
	return method;
}

/* Returns the latest method to have been seen at the address. */
static struct java_method *look_again(struct java_methods *methods, uint64_t address,
				      struct java_method *latest)
{
	struct identity identity;
	bool is_method = read_identity(methods, address, &identity);

	if (latest && !latest->seen.gone_ns) {
		if (is_method && identity.hash == latest->hash &&
		    identity.constant + methods->layout->const_size == latest->bytecodes) {
			latest->seen.last_ns = methods->memory->since_ns;
			return latest;
		}
		if (is_method || vm_memory_is_readable(methods->memory))
			latest->seen.gone_ns = clock_monotonic_ns();
	}
	if (!is_method || methods->bytes >= JAVA_METHODS_MOST_BYTES)
		return latest;

	struct java_method *method = read_method(methods, &identity);

	method->earlier = latest;
	return id_map_put(&methods->by_address, address)->pointer = method;
}

const struct java_method *java_methods_find(struct java_methods *methods, uint64_t address,
					    uint64_t time_ns)
{
	struct java_method *method = id_map_pointer(&methods->by_address, address);
	const struct java_method *after = NULL;

	if (!method || method->seen.last_ns < time_ns)
		method = look_again(methods, address, method);
	for (int i = 0; method && method->seen.last_ns >= time_ns; method = method->earlier) {
		if (++i > MOST_EARLIER)
			return NULL;
		after = method;
	}
	if (after)
		return after->seen.calm_from_ns <= time_ns ? after : NULL;
	return method && sighting_outlasts_vm(methods->unloading, &method->seen, time_ns) ? method
											  : NULL;
}

void java_methods_clear(struct java_methods *methods)
{
	id_map_for_each(entry, &methods->by_address) {
		for (struct java_method *method = entry->pointer, *next; method; method = next) {
			next = method->earlier;
			free(method->name);
			free(method->file);
			vector_clear(&method->lines);
			free(method);
		}
	}
	id_map_clear(&methods->by_address);
	methods->bytes = 0;
}

uint32_t java_method_line(const struct java_method *method, uint32_t bytecode_index)
{
	struct java_line best = { 0 };

	if (bytecode_index >= method->bytecode_count)
		return 0;
	vector_for_each(entry, &method->lines)
		if (entry->bytecode_index <= bytecode_index &&
		    entry->bytecode_index >= best.bytecode_index)
			best = *entry;
	return best.line;
}
