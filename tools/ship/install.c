#include "ship/install.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "compiler/run_path.h"
#include "image/linkage.h"
#include "run/work.h"
#include "ship/cmake.h"
#include "ship/consumer.h"
#include "ship/pkg_config.h"
#include "ship/receipt.h"
#include "state/manifest.h"
#include "state/record.h"
#include "state/stale.h"

struct install_item {
	const char *path;
	const char *from, *text, *link; /* one of them */
	mode_t mode;
	const char *old_way, *new_way; /* a folder of its run path, and what takes its place */
};

struct install {
	struct plan *plan;
	struct places places;
	struct install_item *items; /* side by side with the receipt's files */
	struct receipt receipt, old;
	bool old_is_damaged;
	struct map digests;  /* by path */
	struct map declared; /* the real paths of the project's own sources, headers and outputs */
};

static const char *install_staged(const struct places *places, const char *path)
{
	return concat(places->destdir, path, NULL);
}

static const char *install_receipt_path(const struct places *places)
{
	return install_staged(places, path_join(places->images, RECEIPT_NAME));
}

static struct buffer install_content(const struct install_item *item)
{
	struct buffer bytes = {0};

	if (!item->from)
		buffer_add(&bytes, item->text ? item->text : item->link);
	else if (!file_read(item->from, &bytes))
		die("cannot install %s: %s; make it first, or correct the list that names it",
		    item->from, strerror(errno));
	if (item->old_way &&
	    !run_path_replace(bytes.data, bytes.size, item->old_way, item->new_way))
		die("cannot change the run path of %s to %s; choose a BINDIR nearer to LIBDIR, or "
		    "set its .rpath",
		    item->from, item->new_way);
	return bytes;
}

static void install_note_declared(struct install *install, const char *path)
{
	map_mark(&install->declared, path_real_folder(path));
	map_mark(&install->declared, path_real(path));
}

/* With the project's own folder as PREFIX, a file can be both declared and a destination. */
static struct install install_begin(struct plan *plan)
{
	struct install install = {.plan = plan, .places = places_load()};
	const char *receipt = install_receipt_path(&install.places);

	install.old_is_damaged = !receipt_load(receipt, &install.old) && file_exists(receipt);
	for (size_t i = 0; i < plan->jobs.count; i++)
		install_note_declared(&install, plan->jobs.items[i]->path);
	for (size_t i = 0; i < plan->sources.names.count; i++)
		install_note_declared(&install, source_locate(plan->sources.names.items[i]));
	for (size_t i = 0; i < plan->binary_count; i++)
		for (size_t j = 0; j < plan->binaries[i]->headers.count; j++)
			install_note_declared(&install,
			                      source_locate(plan->binaries[i]->headers.items[j]));
	return install;
}

/* False if an equal file of someone else's is there, which then stays theirs. Dies on any other. */
static bool install_may_write(struct install *install, const char *name, const char *digest)
{
	const char *path = install_staged(&install->places, name);
	bool declared = map_get(&install->declared, path_real_folder(path));

	if (!declared && !owner_is_foreign(path, receipt_claim(&install->old, name)))
		return true;

	const char *there = owner_digest(path), *behind = owner_digest(path_real(path));
	if ((!there || !equal(there, digest)) && (!behind || !equal(behind, digest)))
		die("%s is in the way: %s; remove it, or choose another PREFIX", path,
		    declared ? "it is one of the project's own files"
		    : receipt_claim(&install->old, name)->digests.count
		            ? "it has changed since it was installed"
		            : "kernels.mk did not install it");
	if (declared || !install->old_is_damaged)
		return false;
	receipt_add(&install->old, name, there);
	return true;
}

static void install_add(struct install *install, struct install_item item)
{
	struct buffer bytes = install_content(&item);
	char *digest = sha256_hex(bytes.data, bytes.size);
	const char *earlier = map_get(&install->digests, item.path);
	size_t count = install->receipt.paths.count;

	buffer_free(&bytes);
	if (earlier && !equal(earlier, digest))
		die("%s and another file would both be installed as %s; rename one",
		    item.from ? item.from : item.path, item.path);
	if (earlier)
		return;
	map_put(&install->digests, item.path, digest);
	install->items = grow(install->items, count, sizeof(item));
	install->items[count] = item;
	receipt_add(&install->receipt, item.path, digest);
}

static struct list install_run_paths(const char *path)
{
	struct mapping mapping;
	struct linkage linkage;

	if (!mapping_open(path, &mapping) ||
	    linkage_read((struct span){mapping.data, mapping.size}, &linkage))
		die("cannot read the run path of %s; run make kernels-clean, and build again",
		    path);

	struct list folders = list_split(linkage.run_path ? linkage.run_path : "", ":");
	free(linkage.imports);
	mapping_close(&mapping);
	return folders;
}

static void install_check_folder(const struct install *install, const struct job *job,
                                 const char *folder, bool run_path)
{
	const char *build = consumer_path(install->plan->config.build),
		   *real = consumer_path(folder);
	bool installed = equal(real, consumer_path(install->places.libdir));
	bool in_build =
		*folder != '$' && !installed && (equal(real, build) || path_below(real, build));
	bool stubs = run_path && strstr(concat("/", folder, "/", NULL), "/stubs/");

	if (in_build || stubs)
		die("%s would be installed with the %s path %s, which is %s; take it out of "
		    "%s.ldflags, LDFLAGS or LD_RUN_PATH",
		    job->file, run_path ? "run" : "link", folder,
		    stubs ? "for linking only" : "in the build folder", job->binary->subject);
}

static void install_check_run_path(const struct install *install, const struct job *job)
{
	struct list folders = install_run_paths(job->path);

	for (size_t i = 0; i < folders.count; i++)
		install_check_folder(install, job, folders.items[i], true);
}

static void install_add_shared(struct install *install, const struct job *job)
{
	const struct binary *library = job->binary;
	const char *libdir = install->places.libdir;
	struct list names = {0};

	install_check_run_path(install, job);
	if (library->version)
		list_add(&names, concat(job->file, ".", library->version, NULL));
	list_add_new(&names, library->soname);
	list_add_new(&names, job->file);
	for (size_t i = 0; i < names.count; i++)
		install_add(install,
		            (struct install_item){.path = path_join(libdir, names.items[i]),
		                                  .from = i ? NULL : job->path,
		                                  .link = i ? names.items[i - 1] : NULL,
		                                  .mode = 0755});
}

static void install_add_archive(struct install *install, const struct job *job)
{
	struct list flags = consumer_dependencies(job);

	for (size_t i = 0; i < flags.count; i++) {
		const char *flag = flags.items[i];

		if (starts_with(flag, "-L"))
			install_check_folder(install, job, flag + 2, false);
		else if (starts_with(flag, "-Wl,-rpath"))
			install_check_folder(install, job, flag + strlen("-Wl,-rpath,"), true);
	}
	install_add(install,
	            (struct install_item){.path = path_join(install->places.libdir, job->file),
	                                  .from = job->path});
}

static void install_add_headers(struct install *install, const struct binary *binary)
{
	for (size_t i = 0; i < binary->headers.count; i++) {
		const char *header = binary->headers.items[i];
		const char *path =
			path_join(install->places.includedir, consumer_header_name(binary, header));

		install_add(install,
		            (struct install_item){.path = path, .from = source_locate(header)});
	}
}

/* A relative run path lets the whole prefix be moved, or be used below DESTDIR. */
static void install_add_program(struct install *install, struct job *job)
{
	const struct places *places = &install->places;
	struct install_item item = {.path = path_join(places->bindir, job->file),
	                            .from = job->path,
	                            .mode = 0755,
	                            .old_way = run_path_to_siblings(job)};

	if (!consumer_can_use(job)) {
		warn("the program %s was skipped, so it is not installed", job->name);
		return;
	}
	install_check_run_path(install, job);
	item.new_way = path_clean(
		path_join("$ORIGIN", path_relative(path_folder(item.path), places->libdir)));
	install_add(install, item);
	install_add_headers(install, job->binary);
	job->installed_as = path_relative(places->images, item.path);
	job->record->sha256 = map_get(&install->digests, item.path);
}

static void install_add_library(struct install *install, const struct binary *library)
{
	const struct places *places = &install->places;

	if (library->outside.module) {
		note("%s is not installed, since it is a Python module; use pip for it",
		     library->name);
		return;
	}
	if (!consumer_can_use(library->shared ? library->shared : library->archive)) {
		warn("the library %s was skipped, so it is not installed", library->name);
		return;
	}
	if (library->shared)
		install_add_shared(install, library->shared);
	if (library->archive)
		install_add_archive(install, library->archive);
	install_add_headers(install, library);

	const char *path = path_join(places->libdir, format("pkgconfig/%s.pc", library->name));
	const char *text = pc_file_text(places, install->plan, library);
	install_add(install, (struct install_item){.path = path, .text = text});

	struct cmake_files files = {0};
	cmake_files_add(&files, install->plan, library, places);
	for (size_t i = 0; i < files.names.count; i++)
		install_add(install, (struct install_item){.path = path_join(places->libdir,
		                                                             files.names.items[i]),
		                                           .text = files.texts.items[i]});
}

/* The manifest comes last, so that what it lists is there. Placeholders stay behind. */
static void install_add_images(struct install *install)
{
	struct jobs built = manifest_jobs(install->plan), listed = {0};
	const char *folder = install->places.images;

	for (size_t i = 0; i < built.count; i++) {
		struct job *job = built.items[i];

		if (job->extra || job->rule->module ||
		    (job->binary && job->binary->program && job->binary->program->rule->private))
			continue;
		if (!job->rule->binary && job->record->status == STATUS_BUILT)
			install_add(install,
			            (struct install_item){.path = path_join(folder, job->file),
			                                  .from = job->path});
		jobs_add(&listed, job);
	}
	install_add(install, (struct install_item){.path = path_join(folder, MANIFEST_NAME),
	                                           .text = manifest_text(install->plan, &listed,
	                                                                 MANIFEST_INSTALLED)});
}

/* The first of the receipt's files, besides a manifest, that this install also has. Or NULL. */
static const char *install_shared_file(const struct install *install, const struct receipt *other)
{
	for (size_t i = 0; i < other->paths.count; i++)
		if (map_get(&install->digests, other->paths.items[i]) &&
		    !equal(path_base(other->paths.items[i]), MANIFEST_NAME))
			return other->paths.items[i];
	return NULL;
}

static void install_check_neighbours(const struct install *install)
{
	const struct places *places = &install->places;
	const char *all = install_staged(places, path_folder(places->images)), *file;
	struct list packages = folder_names(all);

	for (size_t i = 0; i < packages.count; i++) {
		const char *name = packages.items[i];
		struct receipt other = {0};

		if (!equal(name, places->package) &&
		    receipt_load(format("%s/%s/" RECEIPT_NAME, all, name), &other) &&
		    (file = install_shared_file(install, &other)))
			die("%s belongs to the installed package %s; if that is this project, set "
			    "KERNELS_PACKAGE = %s, and if not, rename the file or choose another "
			    "PREFIX",
			    install_staged(places, file), name, name);
	}
}

/* Left in the state folder: this build wrote that receipt. */
static const char *install_mark_path(const struct install *install)
{
	uint64_t key = hash_text(0, path_absolute(install_receipt_path(&install->places)));

	return layout_install_mark(install->plan->config.state, hash_name(key));
}

/* A name that was only guessed may be another project's too. */
static void install_check_package(const struct install *install, const struct receipt *old)
{
	if (old->paths.count > 1 && !request_value("KERNELS_PACKAGE") &&
	    !install_shared_file(install, old) && !file_exists(install_mark_path(install)))
		die("%s holds a package that has no file in common with this one; give this one "
		    "its own name with KERNELS_PACKAGE, or set that to %s to replace it",
		    install_staged(&install->places, install->places.images),
		    install->places.package);
}

static void install_note_folders(struct install *install)
{
	struct list *folders = &install->receipt.folders;

	for (size_t i = 0; i < install->receipt.paths.count; i++)
		for (const char *at = path_folder(install->receipt.paths.items[i]);
		     !equal(at, "/") && !is_folder(install_staged(&install->places, at));
		     at = path_folder(at))
			list_add_new(folders, at);
}

static void install_drop_foreign(struct install *install)
{
	struct receipt all = install->receipt;

	install->receipt = (struct receipt){0};
	for (size_t i = 0; i < all.paths.count; i++) {
		if (!install_may_write(install, all.paths.items[i], all.digests.items[i]))
			continue;
		install->items[install->receipt.paths.count] = install->items[i];
		receipt_add(&install->receipt, all.paths.items[i], all.digests.items[i]);
	}
}

static void install_write(const struct install *install, const struct install_item *item)
{
	const char *path = install_staged(&install->places, item->path);
	struct buffer bytes = install_content(item);
	mode_t mode = item->link ? S_IFLNK : item->mode ? item->mode : 0644;

	if (!owner_write(path, receipt_claim(&install->old, item->path), &bytes, mode))
		die("cannot write %s: %s; choose another PREFIX or DESTDIR, or install as its "
		    "owner",
		    path, strerror(errno));
	buffer_free(&bytes);
	if (install->plan->config.verbose)
		progress_say("INSTALL %s", path);
}

static void refuse_partial_outputs(const struct plan *plan)
{
	for (size_t i = 0; i < plan->jobs.count; i++)
		if (plan->jobs.items[i]->listed && job_record(plan->jobs.items[i])->partial)
			die("%s is partial, since KERNELS_ONLY left kernels out of it; install "
			    "without that variable",
			    plan->jobs.items[i]->path);
}

int install_goal(struct plan *plan)
{
	refuse_partial_outputs(plan);

	struct install install = install_begin(plan);
	const char *receipt = install_receipt_path(&install.places),
		   *destdir = install.places.destdir;
	struct receipt *old = &install.old;

	for (size_t i = 0; i < plan->binary_count; i++) {
		struct job *program = plan->binaries[i]->program;

		if (plan->binaries[i]->declaration->is_library)
			install_add_library(&install, plan->binaries[i]);
		else if (program && !program->rule->private)
			install_add_program(&install, program);
	}
	install_add_images(&install);
	install_check_neighbours(&install);
	install_check_package(&install, old);
	install_drop_foreign(&install);

	/* The receipt lists old and new files until the end, so a killed install can be undone. */
	install.receipt.folders = old->folders;
	install_note_folders(&install);
	old->folders = install.receipt.folders;
	for (size_t i = 0; i < install.receipt.paths.count; i++)
		receipt_add(old, install.receipt.paths.items[i], install.receipt.digests.items[i]);
	umask(022);
	receipt_save(receipt, old);
	file_write(install_mark_path(&install), "", 0);
	for (size_t i = 0; i < install.receipt.paths.count; i++) {
		install_write(&install, &install.items[i]);
		map_mark(&install.declared,
		         path_real_folder(install_staged(&install.places, install.items[i].path)));
	}

	size_t dropped = receipt_remove_files(old, destdir, &install.declared);
	receipt_remove_folders(&install.receipt, destdir);
	receipt_save(receipt, &install.receipt);
	progress_say("kernels: %zu installed in %s%s", install.receipt.paths.count,
	             install_staged(&install.places, install.places.prefix),
	             dropped ? format(", %zu no longer declared and removed", dropped) : "");
	return 0;
}

int uninstall_goal(struct plan *plan)
{
	struct install install = install_begin(plan);
	const struct places *places = &install.places;
	const char *receipt = install_receipt_path(places);

	if (install.old_is_damaged)
		die("%s is damaged; run make kernels-install to renew it", receipt);
	if (!file_exists(receipt)) {
		note("nothing to uninstall: there is no %s", receipt);
		return 0;
	}

	size_t removed = receipt_remove_files(&install.old, places->destdir, &install.declared);
	/* Its seal has shown it to be ours. */
	if (!owner_remove(receipt, &(struct claim){.content = stamp_take(receipt).content}))
		die("cannot remove %s: %s; run make as its owner", receipt, strerror(errno));
	remove_tree(install_mark_path(&install));
	list_add(&install.old.folders, path_folder(places->images));
	receipt_remove_folders(&install.old, places->destdir);
	progress_say("kernels: %zu removed from %s", removed,
	             install_staged(places, places->prefix));
	return 0;
}
