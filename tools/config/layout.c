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

char *layout_path(const char *state, enum state_entry entry, const char *name)
{
	static const char *const names[] = {
		[STATE_RECORDS] = "records",  [STATE_SYSTEM] = "system",
		[STATE_KEPT] = "kept",        [STATE_JOURNALS] = "journals",
		[STATE_STORE] = "store",      [STATE_LOGS] = "logs",
		[STATE_PREVIOUS] = "earlier", [STATE_CHANGED] = "changed",
		[STATE_LINE_INFO] = "lined",  [STATE_TEMPORARY] = "temporary",
		[STATE_WROTE] = "wrote",      [STATE_CLANGD] = "clangd",
		[STATE_WHEEL] = "wheel",      [STATE_TOOLKIT] = "toolkit",
		[STATE_GPUS] = "gpus",        [STATE_INVOCATIONS] = "invocations",
		[STATE_SLOTS] = "slots",      [STATE_MACROS] = "macros",
		[STATE_SPOILED] = "spoiled",  [STATE_ABANDONED] = "abandoned",
	};

	if (caches_aside && (entry == STATE_TOOLKIT || entry == STATE_GPUS))
		return concat(state, "/", names[entry], "-late", NULL);
	return concat(state, "/", names[entry], name ? "/" : NULL, name, NULL);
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
