#include "state/journal.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/sealed.h"
#include "config/layout.h"

#define JOURNAL_HEADING "kmk-journal 1"

void journal_add(struct journal *journal, struct journal_step step)
{
	journal->steps = grow(journal->steps, journal->count, sizeof(*journal->steps));
	journal->steps[journal->count++] = step;
}

struct journal journal_load(const char *state, const char *id)
{
	char *rest = sealed_read(layout_path(state, PLACE_JOURNALS, id), JOURNAL_HEADING);
	struct journal journal = {0};
	struct buffer diagnostics = {0};

	for (const char *key, *value; rest && (key = sealed_next(&rest, &value));) {
		if (equal(key, "note")) {
			journal.note = value;
		} else if (equal(key, "said")) {
			buffer_printf(&diagnostics, "%s\n", value);
		} else if (one_of(key, "ran reused")) {
			uint64_t duration = next_hex(&value);

			journal_add(&journal,
			            (struct journal_step){value, duration, equal(key, "reused")});
		}
	}
	journal.diagnostics = buffer_text(&diagnostics);
	return journal;
}

void journal_save(const char *state, const char *id, const struct journal *journal)
{
	const char *path = layout_path(state, PLACE_JOURNALS, id);
	char *rest = copy_text(journal->diagnostics);
	struct buffer lines = {0};

	sealed_add(&lines, "note", journal->note);
	for (size_t i = 0; i < journal->count; i++) {
		const struct journal_step *step = &journal->steps[i];

		sealed_add(&lines, step->reused ? "reused" : "ran",
		           format("%" PRIx64 " %s", step->duration, step->name));
	}
	for (const char *line; (line = next_line(&rest));)
		sealed_add(&lines, "said", line);
	if (!lines.size || !sealed_write(path, JOURNAL_HEADING, &lines))
		unlink(path);
}
