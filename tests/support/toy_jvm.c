#include "support/toy_jvm.h"

#define AT(offset) (TOY_JVM_BASE + (offset))

/* An entry of a table is four words: two names, whether it is static, and its value. */
enum {
	STATICS = AT(0x100),
	POOL = AT(0x500),
	HEAP = AT(0x800),
	TEXTS = AT(0xb00),
	FIELDS = AT(0x1800),
	TYPES = AT(0x2e00),
	ENTRY_BYTES = 32
};

/* Each is a field and its offset or address, or with no field a type and its size. */
static const char tables[] =
	"Abstract_VM_Version _vm_major_version=100100; CodeCache _heaps=100108;"
	"AbstractInterpreter _code=100110; StubRoutines _call_stub_return_address=100118;"
	"JVMFlag =10 flags=100128 numFlags=100128 _name=0 _addr=8;"
	"PerfMemory _prologue=100120; PerfDataPrologue num_entries=0 entry_offset=4;"
	"PerfDataEntry entry_length=0 name_offset=4 data_offset=8;"
	"Universe _collectedHeap=100128; CollectedHeap _total_collections=0;"
	"GrowableArrayBase _len=0; GrowableArray<int> _data=8;"
	"CodeHeap _memory=0 _segmap=10 _log2_segment_size=20; VirtualSpace _low=0 _high=8;"
	"HeapBlock::Header _used=8; HeapBlock =10; StubQueue _stub_buffer=0 _queue_end=8;"
	"InterpreterCodelet _description=0 _size=8;"
	"CodeBlob _name=0 _size=8 _frame_size=c _code_begin=10 _code_end=18;"
	"CompiledMethod _method=20 _deopt_handler_begin=38 _deopt_mh_handler_begin=38"
	" _scopes_data_begin=40;"
	"nmethod _compile_id=28 _stub_offset=2c _verified_entry_point=30 _orig_pc_offset=48"
	" _metadata_offset=4c _scopes_pcs_offset=50 _dependencies_offset=54;"
	"PcDesc =8 _pc_offset=0 _scope_decode_offset=4; Method _constMethod=0;"
	"ConstMethod =20 _constants=0 _constMethod_size=8 _flags=c _code_size=e _name_index=10"
	" _signature_index=12;"
	"ConstantPool =10 _pool_holder=0 _length=8 _source_file_name_index=c;"
	"Klass _name=0; Symbol _length=0 _body=2";

void toy_jvm_put(struct toy_jvm *toy, uint64_t address, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		toy->bytes[address - TOY_JVM_BASE + i] = (uint8_t)(value >> (8 * i));
}

static void put_bytes(struct toy_jvm *toy, uint64_t address, const void *bytes, size_t size)
{
	memcpy(&toy->bytes[address - TOY_JVM_BASE], bytes, size);
}

static void put_words(struct toy_jvm *toy, uint64_t address, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		toy_jvm_put(toy, address + i * VM_WORD, words[i], VM_WORD);
}

#define PUT_WORDS(toy, address, ...)                               \
	put_words(toy, address, (const uint64_t[]){ __VA_ARGS__ }, \
		  sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))
#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))

static uint64_t put_text(struct toy_jvm *toy, uint64_t *next, const char *text)
{
	uint64_t address = *next;

	put_bytes(toy, address, text, strlen(text) + 1);
	*next += strlen(text) + 1;
	return address;
}

static void put_tables(struct toy_jvm *toy, uint64_t *texts)
{
	autofree char *copy = xstrdup(tables);
	uint64_t field = FIELDS, size = TYPES;
	char *lines, *words;

	PUT_WORDS(toy, AT(0), FIELDS, ENTRY_BYTES, 0, 8, 16, 24, 24, TYPES, ENTRY_BYTES, 0, 24);
	for (char *line = strtok_r(copy, ";", &lines); line; line = strtok_r(NULL, ";", &lines)) {
		uint64_t type = put_text(toy, texts, strtok_r(line, " ", &words));

		for (char *word; (word = strtok_r(NULL, " ", &words));) {
			const char *name = strsep(&word, "=");
			uint64_t value = strtoull(word, NULL, 16);
			uint64_t *entry = *name ? &field : &size;

			PUT_WORDS(toy, *entry, type, put_text(toy, texts, name),
				  value >= TOY_JVM_BASE, value);
			*entry += ENTRY_BYTES;
		}
	}
}

static void put_methods(struct toy_jvm *toy)
{
	static const char *const symbols[] = { "demo/Toy", "Toy.java", "outer", "inner", "()V" };

	PUT_WORDS(toy, POOL, POOL + 0x80, PAIR(ARRAY_SIZE(symbols), 1));
	PUT_WORDS(toy, POOL + 0x80, AT(0x600));
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		uint64_t symbol = AT(0x600) + i * 0x20;

		PUT_WORDS(toy, POOL + 0x10 + i * VM_WORD, symbol);
		toy_jvm_put(toy, symbol, strlen(symbols[i]), 2);
		put_bytes(toy, symbol + 2, symbols[i], strlen(symbols[i]));
	}
	/* Eight bytecodes each, the first four on line 10 or 20 and the others on the next. */
	for (uint64_t i = 0; i < 2; i++) {
		uint64_t method = TOY_OUTER + i * 0x80;

		PUT_WORDS(toy, method, method + 0x20);
		PUT_WORDS(toy, method + 0x20, POOL, PAIR(6, 8 << 16 | 1), 4 << 16 | (2 + i));
		put_bytes(toy, method + 0x48, i ? "\xff\x00\x28\x21" : "\xff\x00\x14\x21", 4);
	}
}

/* The heap has two blocks of two segments, each of 128 bytes. */
static void put_code(struct toy_jvm *toy, uint64_t *texts)
{
	PUT_WORDS(toy, AT(0x200), 1, AT(0x210), AT(0x220));
	PUT_WORDS(toy, AT(0x220), HEAP, HEAP + 0x200, AT(0x260), AT(0x264), 7);
	put_bytes(toy, AT(0x260), "\0\1\0\1", 4);

	PUT_WORDS(toy, HEAP, 2, 1, put_text(toy, texts, "Interpreter"), 0xf0, HEAP + 0x80,
		  HEAP + 0x100);
	PUT_WORDS(toy, AT(0x280), HEAP + 0x80, 0x20);
	PUT_WORDS(toy, HEAP + 0x80, put_text(toy, texts, "method entry point"), 0x20);
	put_bytes(toy, HEAP + 0x90, "\x58\x50\x55\x48\x8b\xec\x41\x55", 8);

	PUT_WORDS(toy, TOY_NMETHOD - 0x10, 2, 1, put_text(toy, texts, "nmethod"),
		  PAIR(0xf0, TOY_FRAME_BYTES / VM_WORD), TOY_CODE, TOY_CODE + 0x20, TOY_OUTER,
		  PAIR(1, 0x80), TOY_CODE, TOY_DEOPT_HANDLER, TOY_CODE + 0x30, PAIR(8, 0x90),
		  PAIR(0xb0, 0xb8));
	put_bytes(toy, TOY_CODE, "\x55\x48\x83\xec\x20\xe8\0\0\0\0\x48\x83\xc4\x20\x5d\xc3", 16);
	PUT_WORDS(toy, TOY_CODE + 0x20, TOY_OUTER, TOY_INNER);
	put_bytes(toy, TOY_CODE + 0x30, "\xff\0\1\2\1\2\6", 7);
	PUT_WORDS(toy, TOY_CODE + 0x40, PAIR(TOY_RETURN - TOY_CODE, 4));
}

void toy_jvm_build(struct toy_jvm *toy)
{
	uint64_t texts = TEXTS, counter_name = AT(0x1a0);

	*toy = (struct toy_jvm){ 0 };
	put_tables(toy, &texts);
	PUT_WORDS(toy, STATICS, 17, AT(0x200), AT(0x280), HEAP + 0x70, AT(0x180));
	PUT_WORDS(toy, AT(0x180), PAIR(1, 8), PAIR(0x40, 0x18), 0x38);
	put_text(toy, &counter_name, "java.cls.unloadedClasses");
	put_methods(toy);
	put_code(toy, &texts);
}

static size_t read_toy(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct toy_jvm *toy = context;
	uint64_t offset = address - TOY_JVM_BASE;

	if (toy->has_ended || offset > TOY_JVM_BYTES || size > TOY_JVM_BYTES - offset)
		return 0;
	memcpy(bytes, &toy->bytes[offset], size);
	return size;
}

struct vm *toy_jvm_open(struct toy_jvm *toy)
{
	uint64_t exports[EXPORT_COUNT];
	int version;

	for (size_t i = 0; i < EXPORT_COUNT; i++)
		exports[i] = AT(i * VM_WORD);
	return vm_new(read_toy, toy, exports, &version);
}
