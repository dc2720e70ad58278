#include "ship/answer.h"

#include "base/json.h"
#include "base/path.h"
#include "base/table.h"
#include "graph/module.h"
#include "state/stale.h"

static void answer_add_field(struct buffer *json, const char *name, const char *value)
{
	buffer_printf(json, "%s\"%s\": ", json->size ? ", " : "{", name);
	json_add_string(json, value);
}

void answer_add_module(struct answer *answer, struct job *job, const char *path)
{
	const struct binary *binary = job->binary;
	struct list imports = module_imports(binary);
	int abi3 = binary->outside.abi3;
	struct buffer json = {0};

	answer_add_field(&json, "name", binary->name);
	answer_add_field(&json, "file", path_below(job->file, MODULE_FOLDER));
	answer_add_field(&json, "path", path_absolute(path));
	answer_add_field(&json, "sha256", job_record(job)->sha256);
	answer_add_field(&json, "abi3", abi3 ? format("3.%d", abi3) : NULL);
	buffer_add(&json, ", \"imports\": ");
	json_add_list(&json, &imports);
	list_add(&answer->modules, concat(json.data, "}", NULL));
}

void answer_add_file(struct answer *answer, const char *file, const char *path)
{
	struct buffer json = {0};

	answer_add_field(&json, "file", file);
	answer_add_field(&json, "path", path_absolute(path));
	list_add(&answer->files, concat(json.data, "}", NULL));
}

void answer_print(const struct answer *answer, const char *package)
{
	struct buffer json = {0};

	buffer_add(&json, "kernels-answer: {\"schema\": 1");
	answer_add_field(&json, "package", package);
	buffer_printf(&json, ", \"modules\": [%s], \"files\": [%s], \"sources\": ",
	              list_join(&answer->modules, ", "), list_join(&answer->files, ", "));
	json_add_list(&json, &answer->sources);
	buffer_add(&json, "}\n");
	print_buffer(&json);
}
