#include "steps/front.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "steps/preprocessed.h"

void front_set_text(struct front *front, struct buffer text)
{
	const struct stage *source = stage_source(front->stage);

	front->text = text;
	front->keeps_lines = front->stage->pipeline->steps.leaks.device_lines;
	if (front->keeps_lines)
		front->content = digest_bytes(digest_text(NO_DIGEST, working_folder()), text.data,
		                              text.size);
	else
		front->content =
			text.data == source->text.data ? source->meaning : text_meaning(&text);
}

struct buffer front_module_id(const struct front *front)
{
	const struct step *split = steps_find(&front->stage->pipeline->steps, STEP_SPLIT);
	struct buffer id = {0};

	if (split)
		file_read(split->module_id, &id);
	return id;
}

struct digest front_key(const struct front *front, const char *arch, struct digest module_id)
{
	struct digest key = digest_text(stage_key(front->stage, "device"), arch);

	return digest_join(digest_join(key, front->content), module_id);
}

/* Within a family, that line is all that cicc writes differently. */
static bool retarget(struct buffer *ptx, const char *arch)
{
	static const char directive[] = "\n.target sm_";
	const char *found = strstr(buffer_text(ptx), directive);
	struct buffer changed = {0};

	if (!found)
		return false;
	found += strlen(directive);
	buffer_add_bytes(&changed, ptx->data, (size_t)(found - ptx->data));
	buffer_add(&changed, arch);
	found += strcspn(found, ", \r\n");
	buffer_add_bytes(&changed, found, (size_t)(ptx->data + ptx->size - found));
	buffer_free(ptx);
	*ptx = changed;
	return true;
}

bool front_take(struct front *front, struct digest key)
{
	const struct store *store = &front->stage->pipeline->store;

	front->found = store_find(store, key, &front->entry, sizeof(front->entry)) &&
	               store_fetch(store, front->entry.log, &front->log) &&
	               store_fetch(store, front->entry.ptx, &front->ptx) && front->ptx.size &&
	               (front->archs.count == 1 || retarget(&front->ptx, front->stage->step->arch));
	return front->found;
}

bool front_find(struct front *front, struct digest module_id)
{
	for (size_t i = 0; i < front->archs.count; i++)
		if (front_take(front, front_key(front, front->archs.items[i], module_id)))
			return true;
	return false;
}

static struct digest history_key(const struct front *front, const char *arch)
{
	const struct pipeline *pipeline = front->stage->pipeline;
	struct digest key = digest_text(stage_key(front->stage, "history"), arch);

	return digest_number(key, steps_find(&pipeline->steps, STEP_SPLIT) != NULL);
}

bool history_load(struct front *front)
{
	struct history_entry *history = &front->history;

	for (size_t i = 0; i < front->archs.count; i++)
		if (store_find(&front->stage->pipeline->store,
		               history_key(front, front->archs.items[i]), history,
		               sizeof(*history)) &&
		    digest_is_set(history->result) && !history->arch[sizeof(history->arch) - 1] &&
		    list_has(&front->archs, history->arch))
			return true;
	*history = (struct history_entry){0};
	return false;
}

void history_save(const struct front *front, const struct history_entry *history)
{
	store_put(&front->stage->pipeline->store, history_key(front, front->stage->step->arch),
	          history, sizeof(*history));
}

struct buffer front_comparable_text(const struct front *front)
{
	struct buffer text = {0};

	if (!front->keeps_lines)
		return text_without_lines(&front->text);
	buffer_add_bytes(&text, front->text.data, front->text.size);
	return text;
}

/* The front end numbers its diagnostics, as in "warning #177-D", and indents what they quote. */
bool only_front_end_spoke(const char *log)
{
	char *rest = copy_text(log);

	for (const char *line; (line = next_line(&rest));)
		if (*line && *line != ' ' && !strstr(line, "): warning #") &&
		    !strstr(line, "): remark #") && !strstr(line, "): note #") &&
		    !starts_with(line, "Remark: The warnings can be"))
			return false;
	return true;
}
