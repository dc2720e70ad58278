#include "run/sccache.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/path.h"
#include "compiler/launcher.h"
#include "run/machine.h"
#include "run/slots.h"

#define SCCACHE_TRIAL ".version 7.0\n.target sm_75\n.address_size 64\n.entry trial() { ret; }\n"
#define CLUSTER_ADVICE                                                                             \
	"steps now count against this machine's cores and memory; see sccache --dist-status"

/* No step is taken to run for longer than this. */
enum { ABANDONED_SECONDS = 24 * 60 * 60 };

struct sccache_counts {
	long hits, remote, fell_back, cache_errors;
};

/* The first job of a run finds this out, and leaves it beside the request for the others. */
struct sccache_run {
	bool answers, has_cluster;
	int cores;
	struct sccache_counts at_start;
};

/* sccache's own server must not inherit a folder that goes with one job. */
static const char *outer_tmpdir(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && access(folder, W_OK) == 0 ? concat("TMPDIR=", folder, NULL) : "TMPDIR";
}

static bool sccache_run_words(const struct configuration *config, const struct list *words,
                              const char *setting, struct outcome *outcome)
{
	struct list argv = {0}, environment = {0};

	list_extend(&argv, &config->launcher);
	list_extend(&argv, words);
	list_add_all(&environment, outer_tmpdir(), setting, NULL);
	return process_run(&argv, &environment, outcome);
}

/* Either question starts the server. Returns NULL, or what it said in place of an answer. */
static const char *sccache_ask(const struct configuration *config, const char *question,
                               struct json_value *answer)
{
	struct list words = list_split(question, " ");
	struct outcome outcome;
	bool passed = sccache_run_words(config, &words, NULL, &outcome);
	char *rest = copy_text(buffer_text(&outcome.output));

	*answer = (struct json_value){0};
	for (const char *line; passed && (line = next_line(&rest));)
		if (*line == '{' && !json_parse(line, strlen(line), answer))
			return NULL;
	return trimmed(first_error(outcome.output.data) ? first_error(outcome.output.data)
	                                                : outcome.output.data);
}

/* Rust's compiles go through the same server under cargo, and are not ours. */
static long sccache_sum(const struct json_value *counts)
{
	long sum = 0;

	for (size_t i = 0; counts->type == JSON_OBJECT && i < counts->count; i++)
		sum += equal(counts->items[i].key, "Rust") ? 0 : (long)counts->items[i].number;
	return sum;
}

static struct sccache_counts sccache_count(const struct configuration *config)
{
	struct json_value answer;

	sccache_ask(config, "--show-stats --stats-format=json", &answer);

	const struct json_value *stats = json_member(&answer, "stats");
	return (struct sccache_counts){
		.hits = sccache_sum(json_member(json_member(stats, "cache_hits"), "counts")),
		.remote = sccache_sum(json_member(stats, "dist_compiles")),
		.fell_back = (long)json_member(stats, "dist_errors")->number,
		.cache_errors = (long)json_member(stats, "cache_write_errors")->number +
	                        (long)json_member(stats, "cache_timeouts")->number,
	};
}

/* As {"SchedulerStatus": [URL, {"num_servers": 2, "num_cpus": 64}]}; an empty value if not. */
static const struct json_value *scheduler_of(const struct json_value *status)
{
	const struct json_value *pair = json_member(status, "SchedulerStatus");

	return pair->type == JSON_ARRAY && pair->count == 2 ? &pair->items[1] : pair;
}

static void sccache_warn(const char *message)
{
	if (progress_add(EVENT_SCCACHE_WARNED) == 1)
		warn("%s", message);
}

/* A scheduler lists a dead server for a minute and a half, so only a step can show that one works.
 */
static bool cluster_runs_a_step(const struct job *job, const char *base)
{
	const char *input = concat(base, ".ptx", NULL), *output = concat(base, ".cubin", NULL);
	long before = sccache_count(job->config).remote;
	struct list words = {0};
	struct outcome outcome;

	list_add_all(&words, path_join(job->toolkit->bin, "ptxas"), "-arch=sm_75", input, "-o",
	             output, NULL);
	bool passed = file_write(input, SCCACHE_TRIAL, strlen(SCCACHE_TRIAL)) &&
	              sccache_run_words(job->config, &words, "SCCACHE_RECACHE=1", &outcome);
	unlink(input);
	unlink(output);
	return passed && sccache_count(job->config).remote > before;
}

static char *sccache_run_path(const struct configuration *config)
{
	return concat(config->request->path, SCCACHE_RUN_SUFFIX, NULL);
}

static struct sccache_run sccache_survey(const struct job *job)
{
	struct json_value status;
	const char *problem = sccache_ask(job->config, "--dist-status", &status);
	struct sccache_run run = {.answers = !problem};

	if (problem) {
		sccache_warn(format("sccache does not start, so this build runs without it: %s",
		                    problem));
		return run;
	}
	run.has_cluster = !json_member(&status, "Disabled")->key;
	run.cores = (int)json_member(scheduler_of(&status), "num_cpus")->number;
	if (run.cores > 0 && !cluster_runs_a_step(job, sccache_run_path(job->config)))
		run.cores = 0;
	if (run.has_cluster && run.cores <= 0)
		sccache_warn("no server of sccache's cluster answers, so " CLUSTER_ADVICE);
	run.at_start = sccache_count(job->config);
	return run;
}

static const struct sccache_run *sccache_run_of(const struct job *job)
{
	static struct sccache_run run;
	static bool known;

	if (known || !launcher_takes_steps(job->config))
		return &run;
	known = true;

	int fd = open(sccache_run_path(job->config), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	flock(fd, LOCK_EX);
	if (read(fd, &run, sizeof(run)) != sizeof(run)) {
		run = sccache_survey(job);
		write_all(fd, &run, sizeof(run));
	}
	close(fd);
	return &run;
}

bool sccache_serves(const struct job *job)
{
	return sccache_run_of(job)->answers && !progress_count(EVENT_SCCACHE_FAILED);
}

bool sccache_has_cluster(const struct job *job)
{
	return sccache_run_of(job)->has_cluster;
}

int sccache_remote_cores(const struct job *job)
{
	int cores = sccache_run_of(job)->cores;

	return cores > 0 && sccache_serves(job) && !progress_count(EVENT_CLUSTER_FAILED) ? cores
	                                                                                 : 0;
}

void sccache_admit(const struct job *job)
{
	if (job->rule->compiles && sccache_has_cluster(job))
		slots_admit(sccache_remote_cores(job) + machine_cores());
}

/*
 * A step goes on in the server after its client is killed, and would then read and write the files
 * of the job's next run. So while any runs, a note names another folder for that.
 */
static char *abandoned_note(const struct job *job)
{
	return layout_path(job->config->state, STATE_ABANDONED, job->id);
}

static struct stat note_as_found;
static int steps_in_server;

void sccache_choose_folder(struct job *job)
{
	if (stat(abandoned_note(job), &note_as_found) == 0 &&
	    time(NULL) - note_as_found.st_mtime < ABANDONED_SECONDS)
		job->folder_name = file_text(abandoned_note(job));
}

/* It starts as the id does, which is what the job's lock goes by, and has the same length. */
static void note_other_folder(const struct job *job)
{
	const char *name = format("%.11s%.5s", job->id,
	                          hash_name(hash_number(clock_ms(), (uint64_t)getpid())));

	file_replace(abandoned_note(job), name, strlen(name));
}

static void restore_note(const struct job *job)
{
	if (!job->folder_name)
		unlink(abandoned_note(job));
	else if (file_replace(abandoned_note(job), job->folder_name, strlen(job->folder_name)))
		utimensat(AT_FDCWD, abandoned_note(job),
		          (struct timespec[]){note_as_found.st_atim, note_as_found.st_mtim}, 0);
}

void sccache_start(struct child *child, struct work *work, const struct list *argv,
                   const struct list *environment, uint64_t key)
{
	const struct job *job = work->job;
	struct list words = {0}, settings = {0};

	list_extend(&words, &job->config->launcher);
	list_extend(&words, argv);
	list_extend(&settings, environment);
	list_add(&settings, outer_tmpdir());
	if (!job->rule->by_host)
		launcher_key_sccache(hash_number(hash_number(key, job->toolkit->identity),
		                                 job->config->environment_key),
		                     &settings);
	if (!steps_in_server++)
		note_other_folder(job);
	work->unmeasured = true;
	child_start(child, &words, &settings);
}

void sccache_ended(struct work *work, const struct child *child)
{
	const struct job *job = work->job;

	if (child->outcome.signal || process_interrupted())
		return;
	if (!--steps_in_server)
		restore_note(job);
	if (sccache_remote_cores(job) &&
	    sccache_count(job->config).fell_back > sccache_run_of(job)->at_start.fell_back) {
		progress_add(EVENT_CLUSTER_FAILED);
		sccache_warn("sccache's cluster failed to run a step, so " CLUSTER_ADVICE);
	}
}

void sccache_give_up(const struct job *job, const char *log)
{
	progress_add(EVENT_SCCACHE_FAILED);
	sccache_warn(format("a step of %s failed under sccache and passed without it, so the rest "
	                    "of this build runs without it: %s",
	                    job_title(job), trimmed(first_error(log) ? first_error(log) : log)));
}

static long within(long count, long most)
{
	return count < 0 ? 0 : count > most ? most : count;
}

const char *sccache_summary(const struct configuration *config)
{
	long steps = launcher_takes_steps(config) ? (long)progress_count(EVENT_STEP) : 0;
	struct buffer saved = {0};
	struct sccache_run run;

	if (!steps || !file_read(sccache_run_path(config), &saved) || saved.size != sizeof(run))
		return "";
	memcpy(&run, saved.data, sizeof(run));

	struct sccache_counts now = run.answers ? sccache_count(config) : run.at_start;
	long hits = within(now.hits - run.at_start.hits, steps);
	long remote = within(now.remote - run.at_start.remote, steps - hits);
	/* It takes a failed read for a miss, so only the write that follows shows the fault. */
	if (now.cache_errors > run.at_start.cache_errors)
		sccache_warn("sccache could not store results, so its cache is down or read-only; "
		             "see make kernels-doctor");
	return format("; steps: %ld from sccache, %ld remote, %ld local", hits, remote,
	              steps - hits - remote);
}

const char *sccache_describe(const struct configuration *config, const char **cache,
                             const char **cluster)
{
	struct json_value status, stats;
	const char *problem = sccache_ask(config, "--dist-status", &status);

	*cache = *cluster = "";
	if (problem)
		return format("sccache does not start, so a build runs without it: %s", problem);
	sccache_ask(config, "--show-stats --stats-format=json", &stats);
	if (json_member(&stats, "cache_location")->text)
		*cache = json_member(&stats, "cache_location")->text;
	if (json_member(&status, "Disabled")->key)
		return NULL;

	const struct json_value *scheduler = scheduler_of(&status);
	*cluster = format("%.0f servers with %.0f cores",
	                  json_member(scheduler, "num_servers")->number,
	                  json_member(scheduler, "num_cpus")->number);
	return json_member(scheduler, "num_cpus")->number > 0
	               ? NULL
	               : "sccache's cluster has no server that answers; see sccache --dist-status";
}
