/* gmon.out, version 1: a header, then tagged records. */
#include "xperf/oprofile/gmon.h"
#include "xperf/base/buffer.h"

enum {
	TAG_HISTOGRAM,
	TAG_ARC
};

enum {
	GMON_VERSION = 1,
	SPARE_BYTES = 12,
	DIMENSION_BYTES = 15,
	/* gprof goes through its symbols once for each range, so near ones are joined. */
	WIDEST_GAP = 16384,
};

struct gmon {
	const struct histogram *histogram;
	struct buffer bytes;
};

static void put(struct gmon *gmon, uint64_t value, size_t width)
{
	if (gmon->histogram->order == ORDER_BIG)
		value = __builtin_bswap64(value) >> (64 - 8 * width);
	buffer_put_le(&gmon->bytes, value, width);
}

static void put_zeros(struct gmon *gmon, size_t size)
{
	if (size)
		memset(buffer_extend(&gmon->bytes, size), 0, size);
}

static void put_range(struct gmon *gmon, const struct histogram_bin *bins, size_t count)
{
	static const char dimension[DIMENSION_BYTES] = "samples";
	uint64_t next = bins[0].vaddr;
	uint64_t end = bins[count - 1].vaddr + HISTOGRAM_BIN_BYTES;

	put(gmon, TAG_HISTOGRAM, 1);
	put(gmon, next, gmon->histogram->word_size);
	put(gmon, end, gmon->histogram->word_size);
	put(gmon, (end - next) / HISTOGRAM_BIN_BYTES, sizeof(uint32_t));
	put(gmon, 1, sizeof(uint32_t)); /* counts in a unit */
	buffer_put(&gmon->bytes, dimension, sizeof(dimension));
	put(gmon, '1', 1); /* the unit's abbreviation */
	for (size_t i = 0; i < count; i++) {
		put_zeros(gmon, (bins[i].vaddr - next) / HISTOGRAM_BIN_BYTES * sizeof(uint16_t));
		put(gmon, bins[i].samples, sizeof(uint16_t));
		next = bins[i].vaddr + HISTOGRAM_BIN_BYTES;
	}
}

/* A count has 16 bits, but gprof adds up the records that have the same range. */
static void put_overfull_bin(struct gmon *gmon, const struct histogram_bin *bin)
{
	for (uint32_t left = bin->samples; left;) {
		struct histogram_bin part = { bin->vaddr, MIN(left, UINT16_MAX) };

		put_range(gmon, &part, 1);
		left -= part.samples;
	}
}

static void put_bins(struct gmon *gmon)
{
	const struct histogram_bin *bins = gmon->histogram->bins.items;
	size_t count = gmon->histogram->bins.count;

	for (size_t first = 0, end; first < count; first = end) {
		end = first + 1;
		if (bins[first].samples > UINT16_MAX) {
			put_overfull_bin(gmon, &bins[first]);
			continue;
		}
		while (end < count && bins[end].samples <= UINT16_MAX &&
		       bins[end].vaddr - bins[end - 1].vaddr <= WIDEST_GAP)
			end++;
		put_range(gmon, &bins[first], end - first);
	}
}

void render_gmon(FILE *out, const struct histogram *histogram)
{
	struct gmon gmon = { .histogram = histogram };

	buffer_put(&gmon.bytes, "gmon", strlen("gmon"));
	put(&gmon, GMON_VERSION, sizeof(uint32_t));
	put_zeros(&gmon, SPARE_BYTES);
	put_bins(&gmon);
	vector_for_each(arc, &histogram->arcs) {
		put(&gmon, TAG_ARC, 1);
		put(&gmon, arc->caller_vaddr, histogram->word_size);
		put(&gmon, arc->callee_vaddr, histogram->word_size);
		put(&gmon, arc->samples, sizeof(uint32_t));
	}
	fwrite(gmon.bytes.bytes, 1, gmon.bytes.size, out);
	buffer_clear(&gmon.bytes);
}
