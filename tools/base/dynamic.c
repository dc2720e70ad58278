#include "base/dynamic.h"

#include <dlfcn.h>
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

char *demangle(const char *symbol)
{
	static demangle_function function;
	static bool sought;
	int status;

	/* -rdc puts a prefix before the mangled name of a static kernel. */
	if (starts_with(symbol, "__nv_static_") && strstr(symbol, "__Z"))
		symbol = strstr(symbol, "__Z") + 1;
	if (!starts_with(symbol, "_Z"))
		return NULL;
	if (!sought)
		function = (demangle_function)dynamic_find(dlopen("libstdc++.so.6", RTLD_LAZY),
		                                           "__cxa_demangle");
	sought = true;
	return function ? function(symbol, NULL, NULL, &status) : NULL;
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
