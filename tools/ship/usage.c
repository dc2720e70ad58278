/* kernels-usage. Every line is a comment or a shell command, so the whole can be run. */
#include "ship/usage.h"

#include <string.h>

#include "base/json.h"
#include "base/path.h"
#include "base/table.h"
#include "base/words.h"
#include "graph/module.h"
#include "ship/consumer.h"
#include "ship/rust_link.h"
#include "state/stale.h"

static void usage_add(struct buffer *out, const char *language, const struct list *words)
{
	buffer_printf(out, "# %s\n%s\n", language, words_join(words));
}

static void usage_add_c(struct buffer *out, const struct plan *plan, const struct binary *library,
                        const struct list *flags)
{
	struct list words = list_split("cc main.c -o main", " ");
	struct list own = consumer_header_includes(library);
	struct list toolkit = consumer_toolkit_includes(plan, library);
	struct list public_flags = consumer_public_flags(library, false);

	list_extend(&words, &own);
	list_extend(&words, &toolkit);
	list_extend(&words, &public_flags);
	list_extend(&words, flags);
	usage_add(out, "C", &words);
}

static void usage_add_python(struct buffer *out, const struct job *job)
{
	struct list words = list_split("python3 -c", " ");
	struct buffer code = {0};

	buffer_add(&code, "import ctypes; lib = ctypes.CDLL(");
	json_add_string(&code, consumer_path(job->path));
	buffer_printf(&code, "); print(lib%s)",
	              job->binary->verify ? format(".%s()", job->binary->verify) : "");
	list_add(&words, code.data);
	usage_add(out, "Python", &words);
}

static void usage_add_options(struct list *words, const char *option, const struct list *values)
{
	for (size_t i = 0; i < values->count; i++)
		list_add(words, concat(option, values->items[i], NULL));
}

static void usage_add_rust(struct buffer *out, const struct plan *plan, const struct job *job)
{
	struct list words = list_split("rustc main.rs -o main", " ");
	struct rust_link link = {0};

	rust_link_add(&link, plan, job);
	usage_add_options(&words, "-L", &link.folders);
	usage_add_options(&words, "-l", &link.libraries);
	usage_add_options(&words, "-Clink-arg=", &link.arguments);
	usage_add(out, "Rust (in a crate, let build.rs run make kernels-cargo)", &words);
}

static void usage_add_haskell(struct buffer *out, const struct list *flags)
{
	struct list words = list_split("ghc Main.hs -o main", " ");

	for (size_t i = 0; i < flags->count; i++) {
		const char *flag = flags->items[i];
		bool known = starts_with(flag, "-L") || starts_with(flag, "-l");

		list_add(&words, known ? flag : concat("-optl", flag, NULL));
	}
	usage_add(out, "Haskell", &words);
}

static void usage_add_library(struct buffer *out, const struct plan *plan, struct job *job)
{
	buffer_add(out, out->size ? "\n## " : "## ");
	bool current = job->staleness == UP_TO_DATE;
	if (job->skip || (current && !consumer_can_use(job))) {
		buffer_add_printable(out, format("%s was skipped: %s", job->path,
		                                 job->skip ? job->skip : job->record->reason));
		buffer_add(out, "\n");
		return;
	}

	struct list flags = consumer_link_flags(plan, job);
	buffer_printf(out, "%s, %s\n", job->path,
	              current ? format_size(job->record->size) : "once make has built it");
	usage_add_c(out, plan, job->binary, &flags);
	if (!job->rule->archive)
		usage_add_python(out, job);
	usage_add_rust(out, plan, job);
	usage_add_haskell(out, &flags);
}

static void usage_add_module(struct buffer *out, const struct job *job)
{
	const char *folder = consumer_path(path_join(job->config->build, MODULE_FOLDER));
	struct list imports = module_imports(job->binary);

	list_add(&imports, job->name);
	buffer_printf(out,
	              "%s## %s\n# Python, from a folder that does not hold the package's "
	              "sources\nPYTHONPATH=%s python3 -c 'import %s'\n",
	              out->size ? "\n" : "", job->path, word_quote(folder),
	              list_join(&imports, ", "));
}

static void usage_add_embedding(struct buffer *out, const struct configuration *config)
{
	const char *folder = word_quote(consumer_path(config->build));

	buffer_printf(out, "%s## The embedded images\n", out->size ? "\n" : "");
	if (config->embed_c)
		buffer_printf(out,
		              "# C, with #include \"kernels_embed.h\"\n"
		              "cc main.c -o main -I%s %s/kernels_embed.c\n",
		              folder, folder);
	if (config->embed_rust)
		buffer_printf(out,
		              "# Rust, with mod kernels { include!(concat!(env!(\"KERNELS_DIR\"), "
		              "\"/kernels.rs\")); }\nKERNELS_DIR=%s rustc main.rs -o main\n",
		              folder);
}

int usage_goal(struct plan *plan)
{
	struct buffer out = {0};

	jobs_examine(&plan->jobs);
	for (size_t i = 0; i < plan->jobs.count; i++)
		if (plan->jobs.items[i]->rule->module)
			usage_add_module(&out, plan->jobs.items[i]);
		else if (plan->jobs.items[i]->rule->library)
			usage_add_library(&out, plan, plan->jobs.items[i]);
	if (plan->config.embed_c || plan->config.embed_rust)
		usage_add_embedding(&out, &plan->config);
	if (!out.size)
		buffer_printf(
			&out,
			"# No library is declared. Load the images in %s with cuModuleLoad,\n"
			"# or set KERNELS_EMBED = c or rust to compile them into a program.\n",
			plan->config.build);
	print_buffer(&out);
	return 0;
}
