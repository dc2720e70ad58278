#include "config/layout.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"

#define STATE_NAME ".kmk"

static bool caches_aside;

void layout_set_caches_aside(void)
{
	caches_aside = true;
}

char *layout_state(const char *build)
{
	return path_join(build, STATE_NAME);
}

char *layout_path(const char *state, enum place place, const char *name)
{
	static const char *const names[] = {
		[PLACE_RECORDS] = "records", [PLACE_SYSTEM] = "system",
		[PLACE_KEPT] = "kept",       [PLACE_JOURNALS] = "journals",
		[PLACE_STORE] = "store",     [PLACE_LOGS] = "logs",
		[PLACE_EARLIER] = "earlier", [PLACE_CHANGED] = "changed",
		[PLACE_LINED] = "lined",     [PLACE_TEMPORARY] = "temporary",
		[PLACE_WROTE] = "wrote",     [PLACE_CLANGD] = "clangd",
		[PLACE_WHEEL] = "wheel",     [PLACE_TOOLKIT] = "toolkit",
		[PLACE_GPUS] = "gpus",       [PLACE_INVOCATIONS] = "invocations",
		[PLACE_SLOTS] = "slots",     [PLACE_MACROS] = "macros",
		[PLACE_SPOILED] = "spoiled", [PLACE_ABANDONED] = "abandoned",
	};

	if (caches_aside && (place == PLACE_TOOLKIT || place == PLACE_GPUS))
		return concat(state, "/", names[place], "-late", NULL);
	return concat(state, "/", names[place], name ? "/" : NULL, name, NULL);
}

char *layout_object(const char *binary, const char *name)
{
	return concat(STATE_NAME "/objects/", binary, "/", name, NULL);
}

char *layout_signatures(const char *name)
{
	return concat(STATE_NAME "/signatures/", name, ".json", NULL);
}

bool layout_is_private(const char *file)
{
	return equal(file, STATE_NAME) || starts_with(file, STATE_NAME "/");
}

char *layout_install_mark(const char *state, const char *hash)
{
	return concat(state, "/installed-", hash, NULL);
}

long layout_run_process(const char *name)
{
	return starts_with(name, "run-") ? strtol(after_prefix(name, "run-"), NULL, 10) : 0;
}
