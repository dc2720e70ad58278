#include "base/dynamic.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"

typedef char *(*demangle_function)(const char *, char *, size_t *, int *);

dynamic_function dynamic_find(void *handle, const char *name)
{
	/* ISO C has no cast from an object pointer to a function pointer. */
	union {
		void *object;
		dynamic_function function;
	} found = {handle ? dlsym(handle, name) : NULL};

	return found.function;
}

/* The prefix is __nv_static_N_, then N characters that stand for the source, then _. */
const char *symbol_without_source(const char *symbol)
{
	const char *count = after_prefix(symbol, "__nv_static_");
	char *rest;

	if (!count)
		return symbol;
	size_t skipped = strtoul(count, &rest, 10);
	return skipped < strlen(rest) && skipped + 2 < strlen(rest) ? rest + skipped + 2 : symbol;
}

char *demangle(const char *symbol)
{
	static demangle_function function;
	static bool sought;
	int status;
	const char *own = symbol_without_source(symbol);

	if (!starts_with(own, "_Z"))
		return own == symbol ? NULL : copy_text(own);
	if (!sought)
		function = (demangle_function)dynamic_find(dlopen("libstdc++.so.6", RTLD_LAZY),
		                                           "__cxa_demangle");
	sought = true;
	return function ? function(own, NULL, NULL, &status) : NULL;
}

const char *demangled(const char *symbol)
{
	static struct map known;
	char *name = map_get(&known, symbol);

	if (!name) {
		char *key = copy_text(symbol);

		name = demangle(key);
		name = name ? name : key;
		map_put(&known, key, name);
	}
	return name;
}
