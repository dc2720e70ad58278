#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/process.h"
#include "base/sealed.h"
#include "base/words.h"
#include "cuda/limits.h"
#include "cuda/target.h"
#include "cuda/toolkit.h"
#include "cuda/toolkit_find.h"

#define TOOLKIT_HEADING "kmk-toolkit 3"

struct inquiry {
	struct toolkit *toolkit;
	struct list environment;
	const char *path; /* PATH as nvcc's own steps see it */
	const char *cicc; /* folders named by nvcc's profile */
	const char *libdevice;
	const char *host_name;
};

/* Runs a program with the space-separated arguments. NULL, with the problem set, if it fails. */
static char *inquire(struct inquiry *inquiry, const struct list *program, const char *arguments)
{
	struct list argv = {0}, more = list_split(arguments, " ");
	struct outcome outcome;

	list_extend(&argv, program);
	list_extend(&argv, &more);
	if (process_run(&argv, &inquiry->environment, &outcome))
		return outcome.output.data;
	inquiry->toolkit->problem =
		format("the toolchain from %s does not work: `%s` failed\n%s\n"
	               "  choose a working one with CUDA_HOME, NVCC or CUDAHOSTCXX",
	               inquiry->toolkit->origin, words_join(&argv), trimmed(outcome.output.data));
	return NULL;
}

static struct list nvcc_with_choices(const struct toolkit *toolkit)
{
	struct list nvcc = {0};

	list_extend(&nvcc, &toolkit->nvcc);
	if (toolkit->ccbin)
		list_add_all(&nvcc, "-ccbin", toolkit->ccbin, NULL);
	if (toolkit->target_folder)
		list_add_all(&nvcc, "-target-dir", toolkit->target_folder, NULL);
	return nvcc;
}

static char *nvcc_dry_run(struct inquiry *inquiry)
{
	struct list nvcc = nvcc_with_choices(inquiry->toolkit);

	return inquire(inquiry, &nvcc, "--dryrun -ptx -x cu /dev/null -o /dev/null");
}

static void add_existing_folder(struct list *folders, const char *folder)
{
	/* The CUDA 13 wheels name lib64, and have lib. */
	if (!is_folder(folder))
		folder = replaced(folder, "/lib64", "/lib");
	if (is_folder(folder))
		list_add_new(folders, path_real(folder));
}

static void read_folder_flags(struct toolkit *toolkit, const char *flags)
{
	struct list words = {0};

	words_split(flags, &words);
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];

		if (starts_with(word, "-L"))
			add_existing_folder(ends_with(word, "/stubs") ? &toolkit->stub_folders
			                                              : &toolkit->library_folders,
			                    word + 2);
		else if (starts_with(word, "-I") || *word != '-')
			add_existing_folder(&toolkit->include_folders,
			                    word + (*word == '-' ? 2 : 0));
	}
}

/* A dry run prints "#$ NAME=value" for the profile, then "#$ command" for each step. */
static void read_dry_run(struct inquiry *inquiry, char *text)
{
	struct toolkit *toolkit = inquiry->toolkit;
	int passes = 0;

	for (const char *line, *value; (line = next_line(&text));) {
		struct list words = {0};

		if (!(line = after_prefix(line, "#$ ")))
			continue;
		if ((value = after_prefix(line, "_HERE_=")))
			toolkit->bin = path_absolute(value);
		else if ((value = after_prefix(line, "PATH=")))
			inquiry->path = value;
		else if ((value = after_prefix(line, "CICC_PATH=")))
			inquiry->cicc = value;
		else if ((value = after_prefix(line, "NVVMIR_LIBRARY_DIR=")))
			inquiry->libdevice = value;
		else if ((value = after_prefix(line, "INCLUDES=")) ||
		         (value = after_prefix(line, "SYSTEM_INCLUDES=")) ||
		         (value = after_prefix(line, "LIBRARIES=")))
			read_folder_flags(toolkit, value);
		else if (strstr(line, " -E ") && words_split(line, &words) && passes++ == 0)
			inquiry->host_name = words.items[0];
		/* Undocumented, so it counts only where nvcc is seen to pass it on itself. */
		else if (strstr(line, "--orig_src_path_name"))
			list_add_new(&toolkit->abilities, "--orig_src_path_name");
	}
	if (passes == 1)
		list_add_new(&toolkit->abilities, ABILITY_ONE_PASS);
}

static bool query_layout(struct inquiry *inquiry)
{
	struct toolkit *toolkit = inquiry->toolkit;
	char *text = nvcc_dry_run(inquiry);

	/* Through a link to the file, nvcc misses its profile. Links such as ccache's must stay. */
	if (text && !strstr(text, "#$ LIBRARIES=")) {
		toolkit->nvcc.items[0] = path_real(toolkit->nvcc.items[0]);
		text = nvcc_dry_run(inquiry);
	}
	if (!text)
		return false;
	read_dry_run(inquiry, text);
	if (inquiry->host_name && toolkit->bin)
		toolkit->host = find_program(inquiry->host_name, inquiry->path);
	if (!toolkit->host)
		toolkit->problem =
			format("%s (from %s) does not act as nvcc: its --dryrun names no host "
		               "compiler; point NVCC or CUDA_HOME at a CUDA toolkit",
		               toolkit->nvcc.items[0], toolkit->origin);
	return toolkit->host != NULL;
}

static bool query_target(struct inquiry *inquiry)
{
	struct toolkit *toolkit = inquiry->toolkit;
	struct list host = {&toolkit->host, 1};
	/* gcc would list LIBRARY_PATH too, which may differ when the answer is next used. */
	list_add(&inquiry->environment, "LIBRARY_PATH");
	const char *triple = inquire(inquiry, &host, "-dumpmachine");
	char *search = triple ? inquire(inquiry, &host, "-print-search-dirs") : NULL;

	if (!search)
		return false;
	toolkit->target = trimmed(triple);
	for (const char *line; (line = next_line(&search));) {
		const char *value = after_prefix(line, "libraries: =");
		struct list folders = list_split(value ? value : "", ":");

		for (size_t i = 0; i < folders.count; i++)
			list_add_new(&toolkit->host_library_folders, path_real(folders.items[i]));
	}
	if (toolkit->target_folder || !target_is_foreign(toolkit->target))
		return true;
	toolkit->target_folder = target_folder_instead(toolkit);
	return !toolkit->target_folder || query_layout(inquiry);
}

static void set_version(struct toolkit *toolkit, const char *version)
{
	toolkit->version = version;
	toolkit->release = cuda_version_parse(version);
}

static void set_host_version(struct toolkit *toolkit, const char *version)
{
	toolkit->host_version = version;
	toolkit->host_family = starts_with(version, "clang") ? HOST_CLANG : HOST_GCC;
}

static void add_named_archs(struct archs *archs, const char *text, bool suffixed_only)
{
	struct list words = list_split(text, BLANKS "',.");
	struct arch arch;

	for (size_t i = 0; i < words.count; i++)
		if (starts_with(words.items[i], "sm_") && arch_parse(words.items[i], &arch) &&
		    (arch.suffix || !suffixed_only))
			archs_add(archs, arch);
}

static bool query_abilities(struct inquiry *inquiry)
{
	static const char *const optional[] = {"--split-compile", "--jobserver", "--frandom-seed",
	                                       "--compress-mode"};
	struct toolkit *toolkit = inquiry->toolkit;
	const char *version = inquire(inquiry, &toolkit->nvcc, "--version");
	const char *codes = version ? inquire(inquiry, &toolkit->nvcc, "--list-gpu-code") : NULL;
	const char *help = codes ? inquire(inquiry, &toolkit->nvcc, "--help") : NULL;

	if (!help)
		return false;
	version = strstr(version, ", V");
	set_version(toolkit, version ? copy_span(version + 3, strcspn(version + 3, BLANKS)) : "0");
	add_named_archs(&toolkit->archs, codes, false);
	/* Only the help lists the "a" and "f" variants, and that of 12.0 leaves out sm_90a. */
	add_named_archs(&toolkit->archs, help, true);
	if (toolkit->release >= 12000 && strstr(codes, "sm_90"))
		add_named_archs(&toolkit->archs, "sm_90a", true);
	for (size_t i = 0; i < COUNT_OF(optional); i++)
		if (strstr(help, concat("\n", optional[i], " ", NULL)))
			list_add(&toolkit->abilities, optional[i]);
	return true;
}

static int number_after(const char *text, const char *prefix)
{
	const char *at = strstr(text, prefix);

	return at ? (int)strtol(at + strlen(prefix), NULL, 10) : 0;
}

static void watch_program(struct toolkit *toolkit, const char *path)
{
	if (path)
		stamped_add(&toolkit->programs, path, (struct stamp){0, CONTENT_UNKNOWN});
}

/* nvcc refuses a newer host compiler in crt/host_config.h, so the limit is read from there. */
static bool host_is_supported(struct toolkit *toolkit, bool clang, int major)
{
	struct list folders = {0};

	list_extend(&folders, &toolkit->include_folders);
	list_extend(&folders, &toolkit->host_include_folders);
	for (size_t i = 0; i < folders.count; i++) {
		const char *config = file_text(path_join(folders.items[i], "crt/host_config.h"));

		if (!config)
			continue;
		int newest = clang ? number_after(config, "#if (__clang_major__ >= ") - 1
		                   : number_after(config, "#if __GNUC__ > ");
		if (newest <= 0 || major <= newest)
			return true;
		toolkit->problem =
			format("the host compiler %s is %s, and CUDA %s takes %s %d at most\n"
		               "  choose an older one, as in CUDAHOSTCXX=%s-%d, or a newer toolkit",
		               toolkit->host, toolkit->host_version, toolkit->version,
		               clang ? "clang" : "gcc", newest, clang ? "clang++" : "g++", newest);
		return false;
	}
	return true;
}

static const char *host_program(struct inquiry *inquiry, const struct list *host, const char *name)
{
	const char *answer = inquire(inquiry, host, concat("-print-prog-name=", name, NULL));

	inquiry->toolkit->problem = NULL;
	return find_program(answer ? trimmed(answer) : name, inquiry->path);
}

struct list host_search_listed(char *text)
{
	char *search = strstr(text, "#include <...>");
	struct list folders = {0};

	if (search)
		next_line(&search);
	for (const char *line; search && (line = next_line(&search)) && *line == ' ';)
		list_add(&folders, path_real(line + 1));
	return folders;
}

/* The compiler leaves these out of its search, until someone makes them. */
static void watch_absent_folders(struct toolkit *toolkit, const char *text)
{
	static const char mark[] = "ignoring nonexistent directory \"";

	for (const char *at = text; (at = strstr(at, mark));) {
		at += strlen(mark);
		watch_program(toolkit, copy_span(at, strcspn(at, "\"\n")));
	}
}

/* clang takes its C++ library and start files from the newest gcc, so a new one must be seen. */
static void watch_gcc_releases(struct toolkit *toolkit, const char *text)
{
	static const char mark[] = "\nSelected GCC installation: ";
	const char *at = strstr(text, mark);

	if (!at)
		return;
	at += strlen(mark);
	watch_program(toolkit, concat(path_folder(copy_span(at, strcspn(at, "\n"))), "/", NULL));
}

static bool query_host(struct inquiry *inquiry, bool any_host)
{
	static const char *const parts[] = {"cc1plus", "cc1", "as", "ld"};
	struct toolkit *toolkit = inquiry->toolkit;
	struct list host = {0};

	list_add(&host, toolkit->host);
	char *text = inquire(inquiry, &host, "-E -dM -v -x c++ /dev/null");
	if (!text)
		return false;
	int clang = number_after(text, "#define __clang_major__ ");
	int major = clang ? clang : number_after(text, "#define __GNUC__ ");
	set_host_version(toolkit, format("%s %d.%d", clang ? "clang" : "gcc", major,
	                                 number_after(text, clang ? "#define __clang_minor__ "
	                                                          : "#define __GNUC_MINOR__ ")));
	watch_absent_folders(toolkit, text);
	watch_gcc_releases(toolkit, text);
	toolkit->host_include_folders = host_search_listed(text);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		watch_program(toolkit, host_program(inquiry, &host, parts[i]));
	toolkit->ar = host_program(inquiry, &host, "ar");
	return any_host || host_is_supported(toolkit, clang, major);
}

static void watch_toolkit(struct inquiry *inquiry)
{
	static const char *const steps[] = {"cudafe++", "ptxas", "fatbinary", "nvlink"};
	struct toolkit *toolkit = inquiry->toolkit;

	watch_program(toolkit, toolkit->host);
	watch_program(toolkit, toolkit->ar);
	watch_program(toolkit, path_join(toolkit->bin, "nvcc"));
	watch_program(toolkit, path_join(toolkit->bin, "nvcc.profile"));
	watch_program(toolkit, inquiry->cicc ? path_join(inquiry->cicc, "cicc")
	                                     : find_program("cicc", inquiry->path));
	if (inquiry->libdevice)
		watch_program(toolkit, path_join(inquiry->libdevice, "libdevice.10.bc"));
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		watch_program(toolkit, find_program(steps[i], inquiry->path));
}

/*
 * What a compiler says that it would run to compile and link a program. `flags` ask for that, and
 * for kept temporary files, whose names are then the same each time.
 */
static char *commands_shown(const struct inquiry *inquiry, struct list argv, const char *flags)
{
	struct list more = list_split(flags, " "), environment = {0};
	struct outcome outcome;

	list_extend(&argv, &more);
	list_add_all(&argv, "/dev/null", "-o", "null", NULL);
	list_extend(&environment, &inquiry->environment);
	list_add(&environment, "LIBRARY_PATH");
	process_run(&argv, &environment, &outcome);
	return outcome.output.data;
}

static char *host_commands(const struct inquiry *inquiry, const struct toolkit *toolkit)
{
	struct list host = {0};

	list_add(&host, toolkit->host);
	return commands_shown(inquiry, host, "-### -save-temps -x c++");
}

/* The host compiler indents its commands. Of nvcc's variables, one says which toolkit it is. */
static const char *ask_wrappers(const struct inquiry *inquiry, const struct toolkit *toolkit)
{
	char *host = toolkit->host_wrapped ? host_commands(inquiry, toolkit) : NULL;
	char *nvcc = toolkit->nvcc_wrapped ? commands_shown(inquiry, nvcc_with_choices(toolkit),
	                                                    "--dryrun --keep -x cu")
	                                   : NULL;
	struct buffer commands = {0};

	if (!host && !nvcc)
		return NULL;
	for (const char *line; host && (line = next_line(&host));)
		if (*line == ' ')
			buffer_printf(&commands, "%s\n", line);
	for (const char *line; nvcc && (line = next_line(&nvcc));)
		if ((line = after_prefix(line, "#$ ")) &&
		    (line[strcspn(line, "= ")] != '=' || starts_with(line, "_HERE_=")))
			buffer_printf(&commands, "%s\n", line);
	/* clang names the working folder, and a project may be moved. */
	return hash_name(hash_text(0, replaced(buffer_text(&commands), working_folder(), ".")));
}

/* gcc gives its own name, and clang starts itself for the first step. */
static const char *host_driver(const struct inquiry *inquiry)
{
	char *text = host_commands(inquiry, inquiry->toolkit);

	for (const char *line; (line = next_line(&text));) {
		const char *name = after_prefix(line, "COLLECT_GCC=");
		struct list words = {0};

		if (!name && starts_with(line, " \"") && words_split(line, &words))
			name = words.items[0];
		if (name)
			return find_program(name, inquiry->path);
	}
	return NULL;
}

/* A cache runs the compiler that it is given, so it need not be asked again. */
static bool is_wrapper(struct toolkit *toolkit, const char *called, const char *compiler)
{
	struct list scripts = {0};
	const char *binary = called ? binary_behind(called, &scripts) : NULL;

	for (size_t i = 0; i < scripts.count; i++)
		watch_program(toolkit, scripts.items[i]);
	return !binary || !compiler ||
	       !(equal(binary, path_real(compiler)) ||
	         (is_compiler_cache(binary) && equal(binary, path_real(called))));
}

static void find_wrappers(struct inquiry *inquiry)
{
	struct toolkit *toolkit = inquiry->toolkit;
	const char *driver = host_driver(inquiry), *nvcc = toolkit->nvcc.items[0];

	if (toolkit->nvcc.count > 1 && is_compiler_cache(path_real(nvcc)) &&
	    *toolkit->nvcc.items[1] != '-')
		nvcc = find_program(toolkit->nvcc.items[1], inquiry->path);
	if (driver && !equal(path_real(driver), path_real(toolkit->host)))
		watch_program(toolkit, driver);
	toolkit->nvcc_wrapped = is_wrapper(toolkit, nvcc, path_join(toolkit->bin, "nvcc"));
	toolkit->host_wrapped = is_wrapper(toolkit, toolkit->host, driver);
	toolkit->wrapped_commands = ask_wrappers(inquiry, toolkit);
}

static void toolkit_save(const struct toolkit *toolkit, const char *path, const char *key)
{
	struct buffer lines = {0};
	struct list archs = archs_names(&toolkit->archs);

	sealed_add(&lines, "key", key);
	sealed_add(&lines, "nvcc", toolkit->nvcc.items[0]);
	sealed_add(&lines, "version", toolkit->version);
	sealed_add(&lines, "bin", toolkit->bin);
	sealed_add(&lines, "archs", list_join(&archs, " "));
	sealed_add(&lines, "host", toolkit->host);
	sealed_add(&lines, "host-version", toolkit->host_version);
	sealed_add(&lines, "ar", toolkit->ar);
	sealed_add(&lines, "target", toolkit->target);
	sealed_add(&lines, "target-folder", toolkit->target_folder);
	sealed_add(&lines, "wrapped", toolkit->nvcc_wrapped ? "nvcc" : NULL);
	sealed_add(&lines, "wrapped", toolkit->host_wrapped ? "host" : NULL);
	sealed_add(&lines, "wrapped-commands", toolkit->wrapped_commands);
	sealed_add_each(&lines, "include", &toolkit->include_folders);
	sealed_add_each(&lines, "library", &toolkit->library_folders);
	sealed_add_each(&lines, "stubs", &toolkit->stub_folders);
	sealed_add_each(&lines, "host-include", &toolkit->host_include_folders);
	sealed_add_each(&lines, "host-library", &toolkit->host_library_folders);
	sealed_add_each(&lines, "ability", &toolkit->abilities);
	stamped_print(&lines, "program", &toolkit->programs);
	sealed_write(path, TOOLKIT_HEADING, &lines);
}

static void toolkit_read_field(struct toolkit *toolkit, const char *key, const char *value)
{
	if (equal(key, "version"))
		set_version(toolkit, value);
	else if (equal(key, "bin"))
		toolkit->bin = value;
	else if (equal(key, "archs"))
		add_named_archs(&toolkit->archs, value, false);
	else if (equal(key, "host"))
		toolkit->host = value;
	else if (equal(key, "host-version"))
		set_host_version(toolkit, value);
	else if (equal(key, "ar"))
		toolkit->ar = value;
	else if (equal(key, "target"))
		toolkit->target = value;
	else if (equal(key, "target-folder"))
		toolkit->target_folder = value;
	else if (equal(key, "wrapped"))
		*(equal(value, "nvcc") ? &toolkit->nvcc_wrapped : &toolkit->host_wrapped) = true;
	else if (equal(key, "wrapped-commands"))
		toolkit->wrapped_commands = value;
	else if (equal(key, "include"))
		list_add(&toolkit->include_folders, value);
	else if (equal(key, "library"))
		list_add(&toolkit->library_folders, value);
	else if (equal(key, "stubs"))
		list_add(&toolkit->stub_folders, value);
	else if (equal(key, "host-include"))
		list_add(&toolkit->host_include_folders, value);
	else if (equal(key, "host-library"))
		list_add(&toolkit->host_library_folders, value);
	else if (equal(key, "ability"))
		list_add(&toolkit->abilities, value);
	else if (equal(key, "program"))
		stamped_parse(&toolkit->programs, value);
}

static bool toolkit_load(const struct inquiry *inquiry, const char *path, const char *wanted_key)
{
	struct toolkit *toolkit = inquiry->toolkit, kept = *toolkit;
	char *rest = sealed_read(path, TOOLKIT_HEADING);
	const char *key, *value, *nvcc;
	bool renewed = false;

	if (!rest || !sealed_next(&rest, &value) || !equal(value, wanted_key) ||
	    !sealed_next(&rest, &nvcc))
		return false;
	while ((key = sealed_next(&rest, &value)))
		toolkit_read_field(&kept, key, value);
	if (stamped_changed(&kept.programs, &renewed) ||
	    (kept.wrapped_commands && !equal(kept.wrapped_commands, ask_wrappers(inquiry, &kept))))
		return false;
	*toolkit = kept;
	toolkit->nvcc.items[0] = nvcc;
	if (renewed)
		toolkit_save(toolkit, path, wanted_key);
	return true;
}

static const char *environment_path(const struct list *environment)
{
	for (size_t i = 0; i < environment->count; i++)
		if (starts_with(environment->items[i], "PATH="))
			return environment->items[i] + strlen("PATH=");
	return getenv("PATH");
}

/* Where each name leads today is in the key, as a link may be repointed or a new gcc come first. */
static char *toolkit_key(const struct inquiry *inquiry, bool any_host)
{
	const struct toolkit *toolkit = inquiry->toolkit;
	const char *host = toolkit->ccbin ? toolkit->ccbin : "gcc";
	const char *names[] = {host, "as", "ld", "ar"}, *nvcc = path_real(toolkit->nvcc.items[0]);
	uint64_t key = hash_list(hash_list(any_host, &toolkit->nvcc), &inquiry->environment);

	key = hash_text(key, nvcc);
	key = hash_text(key, toolkit->target_folder ? toolkit->target_folder : "");
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *found = find_program(names[i], inquiry->path);

		key = hash_text(hash_text(key, names[i]), found ? found : "");
		/* nvcc puts its own folder first, and people link an older gcc into it. */
		key = hash_number(key, find_program(names[i], path_folder(nvcc)) != NULL);
	}
	return hash_name(key);
}

static bool toolkit_ask(struct inquiry *inquiry, bool any_host, const char *state)
{
	struct toolkit *toolkit = inquiry->toolkit;
	const char *ccbin = toolkit->ccbin;

	if (ccbin && !is_folder(ccbin) && !find_program(ccbin, inquiry->path)) {
		toolkit->problem =
			format("the host compiler '%s' is not a program; set CUDAHOSTCXX to "
		               "one program without arguments, or unset it",
		               ccbin);
		return false;
	}
	list_add(&inquiry->environment, concat("TMPDIR=", state, NULL));
	for (size_t i = 0; i < toolkit->nvcc.count; i++)
		watch_program(toolkit, find_program(toolkit->nvcc.items[i], inquiry->path));
	if (!query_abilities(inquiry) || !query_layout(inquiry) || !query_target(inquiry) ||
	    !query_host(inquiry, any_host))
		return false;
	watch_toolkit(inquiry);
	find_wrappers(inquiry);
	for (size_t i = 0; i < toolkit->programs.count; i++)
		toolkit->programs.items[i].stamp = stamp_take(toolkit->programs.items[i].path);
	return true;
}

void toolkit_query(struct toolkit *toolkit, const struct list *environment, bool any_host,
                   const char *path)
{
	struct inquiry inquiry = {.toolkit = toolkit, .path = environment_path(environment)};

	list_extend(&inquiry.environment, environment);
	const char *key = toolkit_key(&inquiry, any_host);
	if (!toolkit_load(&inquiry, path, key)) {
		if (!toolkit_ask(&inquiry, any_host, path_folder(path)))
			return;
		toolkit_save(toolkit, path, key);
	}
	toolkit->cross = target_is_foreign(toolkit->target);
	if (toolkit->target_folder)
		list_add_all(&toolkit->nvcc, "-target-dir", toolkit->target_folder, NULL);
	toolkit->identity = hash_text(0, toolkit->host_version);
	if (toolkit->wrapped_commands)
		toolkit->identity = hash_text(toolkit->identity, toolkit->wrapped_commands);
	for (size_t i = 0; i < toolkit->programs.count; i++)
		toolkit->identity =
			hash_number(toolkit->identity, toolkit->programs.items[i].stamp.content);
}
