/* The names and source lines of a VM's methods. */
#pragma once

#include "sightings.h"
#include "xperf/base/id_map.h"

struct java_line {
	uint16_t bytecode_index;
	uint16_t line;
};

struct java_method {
	char *name; /* java.util.HashMap.get */
	char *file; /* java/util/HashMap.java; "" if its class does not say */
	uint64_t hash; /* of the class, name and signature: the same in every run */
	uint64_t bytecodes; /* their address */
	uint32_t bytecode_count; /* 0 for a native method */
	VECTOR(struct java_line) lines;

	struct sighting seen;
	struct java_method *earlier; /* that was at the same address */
};

/* No more are read until they are cleared, however many one stack refers to. */
#define JAVA_METHODS_MOST_BYTES (128 * MIB)

/* Set the first three members, and zero the rest. */
struct java_methods {
	const struct vm_layout *layout;
	struct vm_memory *memory;
	struct unloading *unloading;
	struct id_map by_address;
	size_t bytes;
};

/* What the VM's `Method *` pointed to at that time. NULL if that is no method, or if classes were
 * unloaded and it may have been another. It lasts until the methods are cleared. */
const struct java_method *java_methods_find(struct java_methods *methods, uint64_t address,
					    uint64_t time_ns);
void java_methods_clear(struct java_methods *methods);

/* 0 if unknown. */
uint32_t java_method_line(const struct java_method *method, uint32_t bytecode_index);

/* Turns a class's name in the VM into Java's, less the numbers that differ from run to run. */
void java_class_name_tidy(char *name);
