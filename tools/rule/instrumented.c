#include "rule/instrumented.h"

#include <string.h>

#include "base/file.h"
#include "config/tool_words.h"

/*
 * A program that loads libraries, calls a function, and reports as gate_call expects. Its arguments
 * are a file for the sanitizer's output, the descriptor to report on, the function and the
 * libraries. CUDA maps memory into the range that AddressSanitizer guards by default.
 */
static const char loader_source[] =
	"#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
	"extern \"C\" const char *__asan_default_options() { return \"protect_shadow_gap=0\"; }\n"
	"int main(int count, char **words) {\n"
	"  int report = atoi(words[2]);\n"
	"  void *library = freopen(words[1], \"w\", stderr);\n"
	"  for (int i = 4; i < count; i++) library = dlopen(words[i], RTLD_NOW);\n"
	"  if (!library) { dprintf(report, \"refused %s\", dlerror()); _exit(0); }\n"
	"  dprintf(report, \"loaded \");\n"
	"  dprintf(report, \"returned %d\", ((int (*)())dlsym(library, words[3]))());\n"
	"  _exit(0);\n"
	"}\n";

static struct list sanitizer_words(const struct work *work)
{
	struct list words = command_words(&work->command, WORD_FLAG), chosen = {0};

	words = tool_words_opened(&words, NULL);
	for (size_t i = 0; i < words.count; i++)
		if (starts_with(words.items[i], "-fsanitize=") ||
		    starts_with(words.items[i], "-fno-sanitize=") ||
		    (strstr(words.items[i], "-lib") && ends_with(words.items[i], "san")))
			list_add(&chosen, words.items[i]);
	return chosen;
}

void instrumented_call(struct work *work, const char *function, const struct list *first,
                       struct verdict *verdict)
{
	const struct toolkit *toolkit = work->job->toolkit;
	const char *source = work_file(work, "loader.cpp"), *program = work_file(work, "loader"),
		   *log = work_file(work, "loader.log");
	struct list argv = {0}, sanitizers = sanitizer_words(work), loader = {0};

	if (!sanitizers.count || toolkit->cross) {
		gate_call(work->product, function, first, &loader, verdict);
		return;
	}
	list_add_all(&argv, toolkit->host, source, "-o", program, "-ldl", "-Wl,--no-as-needed",
	             "-lstdc++", NULL);
	list_extend(&argv, &sanitizers);
	if (starts_with(toolkit->host_version, "clang"))
		list_add(&argv, "-fsanitize-link-c++-runtime");
	if (!file_write(source, loader_source, strlen(loader_source)) ||
	    work_run(work, &argv) != RESULT_MADE) {
		list_add(&verdict->failures,
		         format("%s cannot be called, since no program links with %s; install the "
		                "host compiler's sanitizer libraries",
		                function, sanitizers.items[0]));
		return;
	}
	list_add_all(&loader, program, log, NULL);
	gate_call(work->product, function, first, &loader, verdict);
	file_read(log, &work->log);
}

const char *instrumented_symbols_file(struct work *work)
{
	const struct job *job = work->job;
	const char *lto = host_words_last(&job->binary->runtime_words, "-flto"),
		   *trial = work_file(work, "trial.so");
	struct list argv = {0};

	if (!job->rule->archive || !lto)
		return work->product;
	list_add_all(&argv, job->toolkit->host, "-shared", lto, "-O0", "-w", "-Wl,--whole-archive",
	             work->product, "-Wl,--no-whole-archive,--allow-multiple-definition", "-o",
	             trial, NULL);
	return work_ask(work, &argv) ? trial : work->product;
}
