#include "xperf/base/libc.h"

#include <string.h>

#include "xperf/base/alloc.h"

#undef qsort_r

struct ordering {
	int (*compare)(const void *, const void *, void *);
	void *context;
};

static int compare_then_by_place(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const char *a = *(const char *const *)left;
	const char *b = *(const char *const *)right;

	return ordering->compare(a, b, ordering->context) ?: COMPARE(a, b);
}

void stable_qsort_r(void *items, size_t count, size_t item_size,
		    int (*compare)(const void *, const void *, void *), void *context)
{
	if (count < 2)
		return;

	autofree char *unsorted = xreallocarray(NULL, count, item_size);
	autofree const char **order = xreallocarray(NULL, count, sizeof(*order));

	memcpy(unsorted, items, count * item_size);
	for (size_t i = 0; i < count; i++)
		order[i] = unsorted + i * item_size;
	qsort_r(order, count, sizeof(*order), compare_then_by_place,
		&(struct ordering){ compare, context });
	for (size_t i = 0; i < count; i++)
		memcpy((char *)items + i * item_size, order[i], item_size);
}

static int compare_without_context(const void *a, const void *b, void *context)
{
	int (**compare)(const void *, const void *) = context;

	return (*compare)(a, b);
}

void stable_qsort(void *items, size_t count, size_t item_size,
		  int (*compare)(const void *, const void *))
{
	stable_qsort_r(items, count, item_size, compare_without_context, &compare);
}
