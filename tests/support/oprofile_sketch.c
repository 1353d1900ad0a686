#include "support/oprofile_sketch.h"

enum {
	TABLE_HEADER_SIZE = 32,
	NODE_SIZE = 16,
	BUCKET_SIZE = 4,
	ALLOCATED_NODES = 16,
};

const struct oprofile_host oprofile_hosts[] = {
	{ "x86-64 and ARM", ORDER_LITTLE, 0x13, 32, 8, 72 },
	{ "i386", ORDER_LITTLE, 0x13, 28, 8, 64 },
	{ "POWER and s390", ORDER_BIG, 0x13, 32, 8, 72 },
	{ "m68k", ORDER_BIG, 0x13, 28, 8, 64 },
	{ "an old release on PowerPC", ORDER_BIG, 0x11, 32, 4, 88 },
	{ "an old release on x86-64", ORDER_LITTLE, 0x11, 32, 8, 96 },
	{ 0 },
};

static void poke(const struct oprofile_host *host, uint8_t *at, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		at[host->order == ORDER_BIG ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

void oprofile_sketch_file(const struct oprofile_host *host, const struct sketched_file *file,
			  struct buffer *bytes)
{
	size_t size =
		host->header_size + TABLE_HEADER_SIZE + ALLOCATED_NODES * (NODE_SIZE + BUCKET_SIZE);
	uint8_t *header = memset(buffer_extend(bytes, size), 0, size);
	uint8_t *table = header + host->header_size;
	double mhz = SKETCHED_KHZ / 1000.0;
	uint64_t mhz_bits;
	size_t used = 1;

	memcpy(&mhz_bits, &mhz, sizeof(mhz));
	memcpy(header, (const uint8_t[]){ 'D', 'A', 'E', '\n' }, 4);
	poke(host, header + 4, host->version, 4);
	poke(host, header + 8, file->cpu_type, 4);
	poke(host, header + 12, file->event_code, 4);
	poke(host, header + 24, file->is_kernel, 4);
	poke(host, header + host->mhz_at, mhz_bits, 8);
	poke(host, header + host->mhz_at + 8, file->mtime_s, host->mtime_size);
	for (; used <= ARRAY_SIZE(file->entries) && file->entries[used - 1][1]; used++) {
		uint8_t *node = table + TABLE_HEADER_SIZE + used * NODE_SIZE;

		poke(host, node, file->entries[used - 1][0], 8);
		poke(host, node + 8, file->entries[used - 1][1], 4);
	}
	poke(host, table, ALLOCATED_NODES, 4);
	poke(host, table + 4, used, 4);
}

char *oprofile_sketch_abi(const struct oprofile_host *host)
{
	return xasprintf("sizeof_time_t %u\nsizeof_odb_key_t 8\nsizeof_odb_descr_t %d\n"
			 "sizeof_odb_node_t %d\nsizeof_struct_opd_header %u\n"
			 "offsetof_node_key 0\noffsetof_node_value 8\n"
			 "offsetof_descr_size 0\noffsetof_descr_current_size 4\n"
			 "offsetof_header_cpu_type 8\noffsetof_header_ctr_event 12\n"
			 "offsetof_header_is_kernel 24\noffsetof_header_cpu_speed %u\n"
			 "offsetof_header_mtime %u\nlittle_endian %d\n",
			 host->mtime_size, TABLE_HEADER_SIZE, NODE_SIZE, host->header_size,
			 host->mhz_at, host->mhz_at + 8, host->order == ORDER_LITTLE);
}
