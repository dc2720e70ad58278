#include "config/configuration.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/words.h"
#include "config/names.h"
#include "config/tool_words.h"
#include "cuda/target.h"

enum { USUAL_TIMEOUT = 300, LONGEST_TIMEOUT = 1000000 };

struct list known_variables(void)
{
	struct list all = variables_with(0, VAR_READ_ONLY), ours = {0};

	for (size_t i = 0; i < all.count; i++)
		if (starts_with(all.items[i], "KERNELS_"))
			list_add(&ours, all.items[i]);
	return ours;
}

static const char *goal_among(const struct request *request, const char *targets)
{
	for (size_t i = 0; i < request->make.goals.count; i++)
		if (one_of(request->make.goals.items[i], targets))
			return request->make.goals.items[i];
	return NULL;
}

const char *goal_that_retries(const struct request *request)
{
	return goal_among(request, "kernels-retry");
}

bool goal_prints_result(const struct request *request)
{
	return goal_among(request,
	                  "kernels-cargo kernels-usage kernels-python kernels-wheel kernels-sdist");
}

bool make_can_hold(const char *path, bool with_spaces)
{
	if (!*path || strchr("-~ ", *path))
		return false;
	for (const unsigned char *c = (const unsigned char *)path; *c; c++) {
		bool letter = (*c | 0x20) >= 'a' && (*c | 0x20) <= 'z';

		if (!letter && *c < 0x80 && (*c < '-' || *c > '9') && !strchr("_+@~^", *c) &&
		    !(with_spaces && *c == ' '))
			return false;
	}
	return true;
}

const struct variable *long_or_short(const struct variable *long_name,
                                     const struct variable *short_name)
{
	if (short_name && !*short_name->value)
		short_name = NULL;
	if (!long_name || !*long_name->value)
		return short_name;
	return short_name && short_name->origin > long_name->origin ? short_name : long_name;
}

static struct list shell_words_of(const struct request *request, const char *name,
                                  struct notices *notices)
{
	struct list words = {0};

	if (request_value(request, name) && !words_split(request_value(request, name), &words))
		notice(&notices->errors, "%s has a quote that is never closed; close it", name);
	return words;
}

struct list declared_words(const struct request *request, const char *name, struct notices *notices)
{
	const struct variable *variable = request_variable(request, name);

	if (!variable || variable->origin == FROM_ENVIRONMENT)
		return (struct list){0};
	return shell_words_of(request, name, notices);
}

static void check_variable_names(const struct request *request, struct list *errors)
{
	struct list known = known_variables();

	for (size_t i = 0; i < request->count; i++) {
		const struct variable *variable = request->variables[i];

		if (!starts_with(variable->name, "KERNELS_") ||
		    variable->origin == FROM_ENVIRONMENT || list_has(&known, variable->name))
			continue;
		if (variable_is(variable->name, VAR_READ_ONLY))
			notice(errors, "%s is read-only; remove the assignment%s", variable->name,
			       strstr(variable->name, "ARCH")
			               ? ", and choose the archs with KERNELS_ARCH"
			               : "");
		else if (equal(variable->name, "KERNELS_DIR"))
			notice(errors,
			       "KERNELS_DIR is reserved, since it tells tests and crates where the "
			       "outputs are; to choose that folder, set KERNELS_BUILD_DIR");
		else
			notice(errors, "there is no variable %s%s", variable->name,
			       suggestion(&known, variable->name));
	}
}

static bool option_switch(const struct request *request, const char *name, bool preset,
                          struct list *errors)
{
	bool on = preset;

	if (request_value(request, name) && !parse_switch(request_value(request, name), &on))
		notice(errors, "%s is '%s'; write 1 or 0", name, request_value(request, name));
	return on;
}

/* The place of the variable's value among the choices; the first if it is unset. */
static int option_choice(const char *name, const char *value, const char *choices,
                         struct list *errors)
{
	struct list words = list_split(choices, " ");

	for (size_t i = 0; value && i < words.count; i++)
		if (equal(lowered(value), words.items[i]))
			return (int)i;
	if (value)
		notice(errors, "%s has '%s'; the choices are %s", name, value,
		       list_join(&words, ", "));
	return 0;
}

static void load_folders(struct configuration *config, struct list *errors)
{
	const char *build =
		path_clean(config->request->make.build ? config->request->make.build : "build");
	const char *below = path_below(build, working_folder()), *here = working_folder();

	/* A relative name leaves out whatever is odd in the project's own path. */
	if (below && !make_can_hold(build, false))
		build = below;
	if (!make_can_hold(build, true))
		notice(errors,
		       "the build folder '%s' has a character that Make cannot hold in a rule; "
		       "choose another BUILD_DIR",
		       build);
	if (strpbrk(here, "`\"\\") || strstr(here, "$(") || strstr(here, "${") ||
	    strstr(here, "$["))
		notice(errors, "nvcc would run the name of the folder %s as shell code; rename it",
		       word_quote(here));
	config->build = build;
	config->state = layout_state(build);

	const char *makefile =
		path_real(config->request->make.makefile ? config->request->make.makefile : "");
	below = path_below(makefile, here);
	config->owner = hash_text(0, below ? below : makefile);
	if (*build == '/' ? !path_below(build, here) : starts_with(build, ".."))
		config->owner = hash_text(config->owner, here);
}

static void load_verbosity(struct configuration *config)
{
	const struct variable *brief = request_variable(config->request, "V");
	const struct variable *level =
		long_or_short(request_variable(config->request, "KERNELS_VERBOSE"),
	                      brief && brief->origin != FROM_ENVIRONMENT ? brief : NULL);
	bool on;

	if (level)
		config->verbose =
			parse_switch(level->value, &on) ? on : (int)strtol(level->value, NULL, 10);
}

static const char *load_flags(const struct request *request, const char *name, struct flags *flags,
                              struct list *errors)
{
	struct flags more = {0};
	const char *text = request_value(request, name) ? request_value(request, name) : "";
	const char *problem = starts_with(name, "NVCC_") ? flags_parse_variable(text, &more)
	                                                 : flags_parse(text, &more);

	if (problem)
		notice(errors, "%s %s", name, problem);
	flags_extend(flags, &more);
	return more.ccbin;
}

/* NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS move to the command line, where a cache sees them. */
static void load_nvcc_flags(struct configuration *config, struct list *errors)
{
	struct cargo_compiler for_cargo = cargo_compiler(&config->request->values);
	const char *choices[7] = {request_value(config->request, "NVCC_CCBIN")};

	flags_parse(config->debug ? "-G -g" : "", &config->first_flags);
	config->first_flags.release = !config->debug;
	choices[1] =
		load_flags(config->request, "NVCC_PREPEND_FLAGS", &config->first_flags, errors);
	choices[2] = for_cargo.program;
	choices[3] = request_value(config->request, "CUDAHOSTCXX");
	choices[4] = load_flags(config->request, "KERNELS_FLAGS", &config->first_flags, errors);
	choices[5] = load_flags(config->request, "NVCCFLAGS", &config->last_flags, errors);
	choices[6] = load_flags(config->request, "NVCC_APPEND_FLAGS", &config->last_flags, errors);
	for (size_t i = 0; i < COUNT_OF(choices); i++)
		config->ccbin = choices[i] ? choices[i] : config->ccbin;
	for (size_t i = 0; config->ccbin == for_cargo.program && i < for_cargo.arguments.count; i++)
		flags_add(&config->first_flags, "-Xcompiler", for_cargo.arguments.items[i]);
	config->target_folder = flags_value(flags_have(&config->last_flags, MEANS_TARGET_FOLDER)
	                                            ? &config->last_flags
	                                            : &config->first_flags,
	                                    MEANS_TARGET_FOLDER);
}

/* nvcc takes flags from the value of NVCC too, and its steps from PTXAS_FLAGS and the like. */
static void load_step_files(struct configuration *config)
{
	const char *name = cargo_name_in_use("NVCC", &config->request->values);
	const char *command = request_value(
		config->request, request_value(config->request, name) ? name : "CUDACXX");
	struct list words = {0}, implicit = variables_with(VAR_IMPLICIT, 0);
	struct flags flags = {0};

	flags_parse(command ? command : "", &flags);
	flags_add_files(&flags, true, &config->step_files);
	list_extend(&config->step_files, &flags.option_files);
	for (size_t i = 0; i < implicit.count; i++)
		if (ends_with(implicit.items[i], "_FLAGS") &&
		    request_value(config->request, implicit.items[i]))
			words_split(request_value(config->request, implicit.items[i]), &words);
	tool_words_opened(&words, &config->step_files);
}

/* Without the -MMD and -MF that are there for the makefile's own rules. */
static void add_packager_flags(const struct request *request, struct list *flags, const char *name,
                               struct notices *notices)
{
	struct list said = shell_words_of(request, name, notices),
		    more = cargo_flags_for(name, &request->values);

	list_extend(&said, &more);

	struct list words = host_words_listing_all(&said);
	for (size_t i = 0; i < words.count; i++) {
		if (one_of(words.items[i], "-MF -MT -MQ"))
			i += i + 1 < words.count && *words.items[i + 1] != '-';
		else if (!starts_with(words.items[i], "-M"))
			list_add(flags, words.items[i]);
	}
}

static void load_host_flags(struct configuration *config, struct notices *notices)
{
	const struct variable *ldflags = request_variable(config->request, "LDFLAGS");

	add_packager_flags(config->request, &config->host.cflags, "CPPFLAGS", notices);
	list_extend(&config->host.cxxflags, &config->host.cflags);
	add_packager_flags(config->request, &config->host.cflags, "CFLAGS", notices);
	add_packager_flags(config->request, &config->host.cxxflags, "CXXFLAGS", notices);
	config->host.ldflags = shell_words_of(config->request, "LDFLAGS", notices);
	/* Packagers double the dollar for Make, and the environment reaches us unexpanded. */
	for (size_t i = 0; i < config->host.ldflags.count && ldflags->origin == FROM_ENVIRONMENT;
	     i++)
		config->host.ldflags.items[i] = replaced(config->host.ldflags.items[i], "$$", "$");
}

/* Make cannot say whether a variable is exported, so the names that its makefiles list stand in. */
static uint64_t hash_exports(uint64_t key, const struct list *names)
{
	for (size_t i = 0; i < names->count; i++)
		if (variable_is(names->items[i], VAR_IMPLICIT) || strchr(names->items[i], '$'))
			key = hash_text(key, names->items[i]);
	return hash_text(key, "");
}

static void load_environment(struct configuration *config, struct list *errors)
{
	struct list implicit = variables_with(VAR_IMPLICIT, 0), *environment = &config->environment;
	bool in_makefile = false;

	/* nvcc would paste the first three into its commands, but makefiles use those names. */
	*environment = list_split("INCLUDES SYSTEM_INCLUDES LIBRARIES NVCC_PREPEND_FLAGS "
	                          "NVCC_APPEND_FLAGS NVCC_CCBIN DEPENDENCIES_OUTPUT LC_ALL=C",
	                          " ");
	if (request_value(config->request, "PATH"))
		list_add(environment,
		         concat("PATH=", request_value(config->request, "PATH"), NULL));
	for (size_t i = 0; i < implicit.count; i++) {
		const struct variable *variable =
			request_variable(config->request, implicit.items[i]);

		if (!variable || !*variable->value)
			continue;
		config->environment_key = hash_text(
			hash_text(config->environment_key, variable->name), variable->value);
		config->environment_key = hash_if_native(config->environment_key, variable->value);
		in_makefile |=
			variable->origin == FROM_MAKEFILE || variable->origin == FROM_OVERRIDE;
		if (ends_with(variable->name, "_FLAGS") && variable->origin != FROM_MAKEFILE &&
		    (strstr(variable->value, "-arch") || strstr(variable->value, "--gpu-name")))
			notice(errors,
			       "%s has an arch flag; archs come from ARCH or a .arch setting "
			       "alone, so move it there",
			       variable->name);
	}
	if (!in_makefile)
		return;

	const struct makefiles *makefiles = request_makefiles(config->request);
	uint64_t key = hash_number(config->environment_key,
	                           makefiles->exports_all + 2U * makefiles->exports_unknown);
	config->environment_key =
		hash_exports(hash_exports(key, &makefiles->exported), &makefiles->unexported);
}

static void load_limits(struct configuration *config, struct notices *notices)
{
	const char *memory = request_value(config->request, "KERNELS_MEMORY");

	if (memory && (!parse_size(memory, &config->memory) || config->memory < 1 << 20))
		notice(&notices->errors, "KERNELS_MEMORY is '%s'; write a size such as 8G or 512M",
		       memory);
	config->launcher = shell_words_of(config->request, "KERNELS_LAUNCHER", notices);
	if (!request_variable(config->request, "KERNELS_LAUNCHER") &&
	    cargo_compiler(&config->request->values).launcher)
		list_add(&config->launcher, cargo_compiler(&config->request->values).launcher);
	if (config->launcher.count &&
	    !find_program(config->launcher.items[0], request_value(config->request, "PATH")))
		notice(&notices->errors,
		       "KERNELS_LAUNCHER is '%s', which is not on PATH; install it, or "
		       "unset the variable",
		       config->launcher.items[0]);
}

static void load_store(struct configuration *config, struct list *errors)
{
	const char *folder = request_value(config->request, "KERNELS_STORE"),
		   *size = request_value(config->request, "KERNELS_STORE_SIZE");
	const char *home = request_value(config->request, "HOME");

	config->store.folder =
		folder ? trimmed(folder) : layout_path(config->state, STATE_STORE, NULL);
	/* No shell sees an assignment in a makefile. */
	if (starts_with(config->store.folder, "~/") && home)
		config->store.folder = path_join(home, config->store.folder + 2);
	if (folder && file_exists(config->store.folder) && !is_folder(config->store.folder))
		notice(errors, "KERNELS_STORE is '%s', which is a file; name a folder", folder);
	config->store.size = (uint64_t)2 << 30;
	if (size && (!parse_size(size, &config->store.size) || config->store.size < 1 << 20))
		notice(errors, "KERNELS_STORE_SIZE is '%s'; write a size of 1M or more, such as 2G",
		       size);
}

static void load_only(struct configuration *config, struct list *errors)
{
	const char *problem =
		only_parse(&config->only, request_value(config->request, "KERNELS_ONLY"));

	if (problem)
		notice(errors, "%s", problem);
	else if (config->only.count && config->strict)
		notice(errors, "KERNELS_ONLY leaves kernels out, which KERNELS_STRICT=1 refuses; "
		               "unset one of them");
}

static void load_choices(struct configuration *config, struct list *errors)
{
	struct list languages = request_list(config->request, "KERNELS_EMBED", BLANKS ",;");
	struct list hooks = request_list(config->request, "KERNELS_HOOKS", BLANKS);

	config->missing_nvcc = (enum missing_nvcc)option_choice(
		"KERNELS_MISSING_NVCC", request_value(config->request, "KERNELS_MISSING_NVCC"),
		"error skip fetch", errors);
	for (size_t i = 0; i < languages.count; i++) {
		int choice =
			option_choice("KERNELS_EMBED", languages.items[i], "c rust both", errors);

		config->generate.embed_c |= choice != 1;
		config->generate.embed_rust |= choice != 0;
	}
	languages = request_list(config->request, "KERNELS_BINDINGS", BLANKS ",;");
	for (size_t i = 0; i < languages.count; i++)
		config->generate.bindings |=
			1u << option_choice("KERNELS_BINDINGS", languages.items[i], "c rust python",
		                            errors);
	for (size_t i = 0; i < hooks.count; i++)
		if (!one_of(hooks.items[i], "all check clean install uninstall"))
			notice(errors,
			       "KERNELS_HOOKS has '%s'; the choices are all, clean, install, "
			       "uninstall, check",
			       hooks.items[i]);
}

long parse_timeout(const char *variable, const char *value, struct list *errors)
{
	char *end;
	long seconds = strtol(value, &end, 10);

	if (end != value && (!*end || equal(end, "s")) && seconds >= 0 &&
	    seconds <= LONGEST_TIMEOUT)
		return seconds;
	notice(errors, "%s is '%s'; write whole seconds up to %d, or 0 for no limit", variable,
	       value, LONGEST_TIMEOUT);
	return 0;
}

static void load_testing(struct configuration *config, struct notices *notices)
{
	const char *timeout = request_value(config->request, "KERNELS_TIMEOUT");
	struct list hooks = request_list(config->request, "KERNELS_HOOKS", BLANKS);

	config->tests.filter = request_list(config->request, "KERNELS_TEST_FILTER", BLANKS ",;");
	config->tests.runner = shell_words_of(config->request, "KERNELS_RUNNER", notices);
	config->tests.timeout =
		timeout ? parse_timeout("KERNELS_TIMEOUT", timeout, &notices->errors)
			: USUAL_TIMEOUT;
	config->tests.wanted = list_has(&config->goals, "kernels-test") ||
	                       list_has(&config->goals, "kernels-time") ||
	                       (list_has(&config->goals, "check") && list_has(&hooks, "check"));
}

void configuration_load(struct request *request, struct configuration *config,
                        struct notices *notices)
{
	struct list *errors = &notices->errors;
	const char *debug = request->make.debug;

	config->request = request;
	check_variable_names(request, errors);
	load_folders(config, errors);
	load_verbosity(config);
	config->goals = request->make.goals;
	config->for_wheel = list_has(&config->goals, "kernels-wheel");
	config->always = request_has_option(request, "B");
	if (debug && !parse_switch(debug, &config->debug))
		notice(errors, "DEBUG or KERNELS_DEBUG is '%s'; write 1 or 0", debug);
	config->strict = option_switch(request, "KERNELS_STRICT", false, errors);
	config->skip = option_switch(request, "KERNELS_SKIP", false, errors);
	config->split = option_switch(request, "KERNELS_SPLIT", false, errors);
	config->share_ptx = option_switch(request, "KERNELS_SHARE_PTX", true, errors);
	config->steps = option_switch(request, "KERNELS_STEPS", true, errors);
	load_store(config, errors);
	load_only(config, errors);
	load_choices(config, errors);
	load_limits(config, notices);
	load_testing(config, notices);
	load_nvcc_flags(config, errors);
	load_step_files(config);
	load_host_flags(config, notices);
	load_environment(config, errors);
}
