#include "late_library.h"

#ifndef STATIC_BUILD

#include <dlfcn.h>
#include <string.h>

struct error *late_library_load(const char *soname, const struct late_symbol *symbols, size_t count)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
	void *address = library;

	for (size_t i = 0; address && i < count; i++) {
		address = dlsym(library, symbols[i].name);
		memcpy(symbols[i].pointer, &address, sizeof(address));
	}
	if (address)
		return NULL;
	return error_set_remedy(
		error_set_cause(error_new("cannot load %s", soname), "%s", dlerror()),
		"install the package that has it");
}

#endif
