/* kernels-usage. Every line is a comment or a shell command, so the whole can be run. */
#include <string.h>

#include "base/asset.h"
#include "base/path.h"
#include "base/table.h"
#include "base/words.h"
#include "graph/module.h"
#include "ship/goals.h"
#include "ship/usage.h"
#include "state/stale.h"

ASSET(usage_paragraphs, "usage.txt");

/* In the order of the file, where an empty line ends each. */
enum usage_paragraph {
	FROM_C,
	FROM_CXX,
	FROM_CTYPES,
	FROM_RUST_AND_HASKELL,
	OF_MODULE,
	OF_EMBEDDED_C,
	OF_EMBEDDED_RUST,
	OF_IMAGES,
};

static const char *usage_paragraph(enum usage_paragraph paragraph)
{
	const char *at = usage_paragraphs;

	for (int i = 0; i < (int)paragraph; i++)
		at = strstr(at, "\n\n") + 2;
	return copy_span(at, (size_t)(strstr(at, "\n\n") + 1 - at));
}

static void usage_print_options(struct buffer *out, const char *option, const struct list *values)
{
	for (size_t i = 0; i < values->count; i++)
		buffer_printf(out, " %s", word_quote(concat(option, values->items[i], NULL)));
}

static const char *usage_of_library(const struct plan *plan, struct job *job)
{
	bool current = job->staleness == UP_TO_DATE;
	struct buffer out = {0}, rust = {0}, haskell = {0};

	if (job->skip || (current && !job_is_usable(job))) {
		buffer_add_printable(&out, format("## %s was skipped: %s", job->path,
		                                  job->skip ? job->skip : job->record->reason));
		return concat(out.data, "\n", NULL);
	}

	struct usage usage = usage_of(plan, job, NULL);
	struct list flags = usage_compile_flags(&usage), link = usage_link_flags(&usage);
	struct rust_link rustc = {0};
	list_extend(&flags, &link);
	rust_link_add(&rustc, &usage);
	usage_print_options(&rust, "-L", &rustc.folders);
	usage_print_options(&rust, "-l", &rustc.libraries);
	usage_print_options(&rust, "-Clink-arg=", &rustc.arguments);
	for (size_t i = 0; i < link.count; i++)
		usage_print_options(&haskell,
		                    starts_with_any(link.items[i], "-L -l") ? "" : "-optl",
		                    &(struct list){&link.items[i], 1});

	buffer_add(&out, usage_paragraph(usage.standard ? FROM_CXX : FROM_C));
	buffer_add(&out, job->rule->archive ? "" : usage_paragraph(FROM_CTYPES));
	buffer_add(&out, usage_paragraph(FROM_RUST_AND_HASKELL));
	return format("## %s, %s\n%s", job->path,
	              current ? format_size(job->record->size) : "once make has built it",
	              text_filled(out.data, "@FLAGS@", words_join(&flags), "@RUST@", rust.data,
	                          "@HASKELL@", haskell.data, "@FILE@",
	                          word_quote(path_resolved(job->path)), "@CALL@",
	                          job->binary->checks.verify
	                                  ? format(".%s()", job->binary->checks.verify)
	                                  : "",
	                          NULL));
}

static const char *usage_of_module(const struct job *job)
{
	const char *folder = path_resolved(path_join(job->config->build, MODULE_FOLDER));
	struct list imports = module_imports(job->binary);

	list_add(&imports, job->name);
	return text_filled(usage_paragraph(OF_MODULE), "@FILE@", job->path, "@FOLDER@",
	                   word_quote(folder), "@MODULES@", list_join(&imports, ", "), NULL);
}

int usage_goal(struct plan *plan)
{
	const struct configuration *config = &plan->config;
	const char *embedded =
		concat(config->generate.embed_c ? usage_paragraph(OF_EMBEDDED_C) : "",
	               config->generate.embed_rust ? usage_paragraph(OF_EMBEDDED_RUST) : "", NULL);
	struct list sections = {0};
	struct buffer out = {0};

	jobs_examine(&plan->jobs);
	for (size_t i = 0; i < plan->jobs.count; i++)
		if (plan->jobs.items[i]->rule->module)
			list_add(&sections, usage_of_module(plan->jobs.items[i]));
		else if (plan->jobs.items[i]->rule->library)
			list_add(&sections, usage_of_library(plan, plan->jobs.items[i]));
	if (*embedded)
		list_add(&sections,
		         text_filled(concat("## The embedded images\n", embedded, NULL), "@FOLDER@",
		                     word_quote(path_resolved(config->build)), NULL));
	if (!sections.count)
		list_add(&sections,
		         text_filled(usage_paragraph(OF_IMAGES), "@FOLDER@", config->build, NULL));
	buffer_add(&out, list_join(&sections, "\n"));
	print_buffer(&out);
	return 0;
}
