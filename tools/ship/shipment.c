#include "ship/shipment.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "compiler/run_path.h"
#include "config/link_options.h"
#include "graph/module.h"
#include "image/elf.h"
#include "ship/goals.h"
#include "state/manifest.h"
#include "state/stale.h"

const struct install_dirs wheel_dirs = {
	.in_wheel = true,
	.prefix = "/",
	.bindir = "/bin",
	.libdir = "/",
	.includedir = "/include",
	.images = "/",
	.cmake = "/share/cmake",
	.pkgconfig = "/share/pkgconfig",
};

static struct linkage shipped_linkage(const char *path, const void *bytes, size_t size)
{
	struct linkage linkage;
	const char *problem = linkage_read((struct span){bytes, size}, &linkage);

	if (problem)
		die("cannot read %s: %s; run make kernels-clean, and build again", path, problem);
	free(linkage.imports);
	return linkage;
}

struct buffer shipped_content(const struct shipped_file *file)
{
	struct buffer bytes = {0};

	if (!file->from)
		buffer_add(&bytes, file->text ? file->text : file->link);
	else if (!file_read(file->from, &bytes))
		die("cannot install %s: %s; make it first, or correct the list that names it",
		    file->from, strerror(errno));
	if (file->run_path) {
		struct linkage linkage = shipped_linkage(file->from, bytes.data, bytes.size);

		linkage_set_run_path(&linkage, (unsigned char *)bytes.data, file->run_path);
	}
	return bytes;
}

static void shipment_add(struct shipment *shipment, struct shipped_file file)
{
	bool unread = shipment->dirs->in_place && file.from;
	struct buffer bytes = unread ? (struct buffer){0} : shipped_content(&file);
	char *digest = unread ? path_real(file.from) : sha256_hex(bytes.data, bytes.size);
	const char *taken = map_get(&shipment->digests, file.path);

	buffer_free(&bytes);
	if (taken && !equal(taken, digest))
		die("%s and another file would both be installed as %s; rename one",
		    file.from ? file.from : file.path, file.path + shipment->dirs->in_wheel);
	if (taken)
		return;
	file.sha256 = digest;
	file.mode = file.link ? S_IFLNK : file.mode ? file.mode : 0644;
	map_put(&shipment->digests, file.path, digest);
	shipment->files = grow(shipment->files, shipment->count, sizeof(file));
	shipment->files[shipment->count++] = file;
	/* The record in memory follows, so that the manifest tells of the shipped file. */
	if (file.job && !unread)
		file.job->record->sha256 = digest;
}

static void shipment_check_folder(const struct shipment *shipment, const struct job *job,
                                  const char *folder, bool run_path)
{
	const char *build = path_resolved(job->config->build), *real = path_resolved(folder);
	bool in_build = *folder != '$' && !equal(real, path_resolved(shipment->dirs->libdir)) &&
	                path_within(real, build);
	bool stubs = run_path && strstr(concat("/", folder, "/", NULL), "/stubs/");

	if (in_build || stubs)
		die("%s would be installed with the %s path %s, which is %s; take it out of "
		    "%s.ldflags, LDFLAGS or LD_RUN_PATH",
		    job->file, run_path ? "run" : "link", folder,
		    stubs ? "for linking only" : "in the build folder", job->binary->subject);
}

/*
 * A program's way to its siblings stays relative, so that the prefix can be moved. LDFLAGS,
 * LD_RUN_PATH and conda's compilers add folders of this machine, and a wheel keeps only those of a
 * .rpath. NULL if nothing changes.
 */
static const char *shipment_run_path(const struct shipment *shipment, const struct job *job,
                                     const char *path)
{
	const char *way = job->rule->program ? run_path_to_siblings(job) : NULL;
	const char *libdir = path_relative(path_folder(path), shipment->dirs->libdir);
	struct buffer bytes = shipped_content(&(struct shipped_file){.from = job->path});
	const char *linked = shipped_linkage(job->path, bytes.data, bytes.size).run_path;
	const char *old = copy_text(linked ? linked : "");
	struct list folders = list_split(old, ":"), kept = {0};

	buffer_free(&bytes);
	for (size_t i = 0; i < folders.count; i++) {
		const char *folder = folders.items[i];

		if (way && equal(folder, way))
			folder = path_clean(path_join("$ORIGIN", libdir));
		else if (shipment->dirs->in_wheel &&
		         !list_has(&job->binary->link.run_path, folder) &&
		         !starts_with_any(folder, "$ORIGIN ${ORIGIN}"))
			continue;
		shipment_check_folder(shipment, job, folder, true);
		list_add(&kept, folder);
	}

	const char *shipped = list_join(&kept, ":");
	if (strlen(shipped) > strlen(old))
		die("cannot change the run path of %s to %s; choose a BINDIR nearer to LIBDIR, or "
		    "set its .rpath",
		    job->path, shipped);
	return equal(shipped, old) ? NULL : shipped;
}

static void shipment_check_archive(const struct shipment *shipment, const struct job *job)
{
	struct list flags = usage_of(shipment->plan, job, shipment->dirs).link_flags;
	struct link_options options = link_options_read(&flags);

	for (size_t i = 0; i < options.count; i++)
		if (options.items[i].role == LINK_FOLDER || options.items[i].role == LINK_RUN_PATH)
			shipment_check_folder(shipment, job, options.items[i].value,
			                      options.items[i].role == LINK_RUN_PATH);
}

/* The name of the file, then those of the links that each lead to the one before. */
static struct list shipment_names(const struct install_dirs *dirs, const struct job *job)
{
	struct list names = {0};

	if (job->rule->module) {
		list_add(&names, path_below(job->file, MODULE_FOLDER));
	} else if (!job->binary || job != job->binary->jobs.shared) {
		list_add(&names, job->file);
	} else if (dirs->in_wheel) {
		list_add(&names, job->binary->soname);
	} else {
		if (job->binary->version)
			list_add(&names, concat(job->file, ".", job->binary->version, NULL));
		list_add_new(&names, job->binary->soname);
		list_add_new(&names, job->file);
	}
	return names;
}

/* A linked file holds the archives that it uses, and needs only its shared siblings. */
static void shipment_check_siblings(const struct job *job)
{
	for (size_t i = 0; job->binary && i < job->binary->sibling_count; i++) {
		const struct sibling *sibling = &job->binary->siblings[i];
		const char *name = sibling->binary->subject;

		if (!sibling->binary->shipped &&
		    (!sibling->as_archive ||
		     (job->rule->archive && sibling->linked && !sibling->in_shared)))
			die("%s cannot be shipped without %s, whose .install is 0; remove that "
			    "setting, or set %s.install = 0 too",
			    job->file, name, job->binary->subject);
	}
}

static void shipment_add_output(struct shipment *shipment, struct job *job)
{
	const struct install_dirs *dirs = shipment->dirs;
	const char *folder = job->rule->program  ? dirs->bindir
	                     : job->rule->binary ? dirs->libdir
	                                         : dirs->images;
	struct list names = shipment_names(dirs, job);
	struct shipped_file file = {
		.path = path_join(folder, names.items[0]), .job = job, .from = job->path};

	if (job->rule->archive && !dirs->in_place) {
		shipment_check_archive(shipment, job);
	} else if (job->rule->binary && !dirs->in_place) {
		file.mode = 0755;
		file.run_path = shipment_run_path(shipment, job, file.path);
	}
	shipment_add(shipment, file);
	for (size_t i = 1; i < names.count; i++) {
		file = (struct shipped_file){.path = path_join(folder, names.items[i]),
		                             .link = names.items[i - 1]};
		shipment_add(shipment, file);
	}
	job->installed_as = path_relative(dirs->images, file.path);
}

static void shipment_add_text(struct shipment *shipment, const char *folder, const char *name,
                              const char *text)
{
	if (text)
		shipment_add(shipment,
		             (struct shipped_file){.path = path_join(folder, name), .text = text});
}

static void shipment_add_interface(struct shipment *shipment, const struct job *job)
{
	const struct install_dirs *dirs = shipment->dirs;
	const struct binary *binary = job->binary;
	struct cmake_files files = {0};

	for (size_t i = 0; i < binary->headers.count; i++) {
		const char *header = binary->headers.items[i];
		const char *path = path_join(dirs->includedir, usage_header_name(binary, header));

		shipment_add(
			shipment,
			(struct shipped_file){.path = path,
		                              .from = source_locate(job->config->request, header)});
	}
	if (!job->rule->library || job->rule->module || (dirs->in_wheel && !binary->headers.count))
		return;
	shipment_add_text(shipment, dirs->pkgconfig, concat(binary->name, ".pc", NULL),
	                  pc_file_text(shipment->plan, binary, dirs));
	cmake_files_add(&files, shipment->plan, binary, dirs);
	for (size_t i = 0; i < files.names.count; i++)
		shipment_add_text(shipment, dirs->cmake, files.names.items[i],
		                  files.texts.items[i]);
}

/* Most archives only feed a module. A wheel needs one if its users are to link it. */
static bool wheel_needs_archive(const struct plan *plan, const struct binary *library)
{
	for (size_t i = 0; i < plan->binary_count; i++) {
		const struct binary *user = plan->binaries[i];

		if (!user->shipped || !user->jobs.archive || user->jobs.shared ||
		    !user->headers.count)
			continue;
		if (user == library)
			return true;
		for (size_t j = 0; j < user->sibling_count; j++)
			if (user->siblings[j].binary == library && user->siblings[j].as_archive)
				return true;
	}
	return false;
}

bool shipment_takes(const struct plan *plan, const struct install_dirs *dirs, const struct job *job)
{
	if (job->extra || (job->binary && !job->binary->shipped) ||
	    (job->binary && job->binary->jobs.program && job->binary->jobs.program->rule->private))
		return false;
	if (!dirs->in_wheel)
		return !job->rule->module;
	return job->rule->archive ? wheel_needs_archive(plan, job->binary)
	                          : job->rule->image || job->rule->binary;
}

/* These go with the images. The bindings for C and Rust hold their own, and are not shipped. */
static void shipment_add_bindings(struct shipment *shipment, const char *file)
{
	const struct job *job = map_get(&shipment->plan->by_file, file);
	const char *path = path_join(shipment->dirs->images, file);

	if (job)
		shipment_add(shipment, (struct shipped_file){.path = path, .from = job->path});
}

struct shipment shipment_of(const struct plan *plan, const struct install_dirs *dirs)
{
	struct shipment shipment = {.plan = plan, .dirs = dirs};
	struct jobs all = manifest_jobs(plan), listed = {0};

	for (size_t i = 0; !dirs->in_place && i < plan->jobs.count; i++)
		if (plan->jobs.items[i]->listed && job_record(plan->jobs.items[i])->partial)
			die("%s is partial, since KERNELS_ONLY left kernels out of it; %s without "
			    "that variable",
			    plan->jobs.items[i]->path,
			    dirs->in_wheel ? "build the wheel" : "install");
	for (size_t i = 0; i < all.count; i++) {
		struct job *job = all.items[i];

		if (!shipment_takes(plan, dirs, job))
			continue;
		if (!job->rule->module)
			jobs_add(&listed, job);
		if (job->record->status != STATUS_BUILT)
			continue;
		shipment_check_siblings(job);
		shipment_add_output(&shipment, job);
		if (job->rule->binary && !(job->rule->archive && job->binary->jobs.shared))
			shipment_add_interface(&shipment, job);
	}
	shipment_add_bindings(&shipment, "kernels_bindings.py");
	if (!dirs->in_wheel)
		shipment_add_bindings(&shipment, "kernels_bindings.json");
	if (listed.count || !dirs->in_wheel)
		shipment_add_text(
			&shipment, dirs->images, MANIFEST_NAME,
			manifest_text(plan, &listed,
		                      dirs->in_wheel ? MANIFEST_IN_WHEEL : MANIFEST_INSTALLED));
	return shipment;
}
