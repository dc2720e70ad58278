/* kernels-install and kernels-uninstall. */
#include "ship/install.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "base/sealed.h"
#include "run/work.h"
#include "ship/goals.h"
#include "ship/shipment.h"
#include "state/manifest.h"

#define RECEIPT_HEADING "kmk-installed 1"

void receipt_add(struct receipt *receipt, const char *path, const char *digest)
{
	struct claim *claim = map_get(&receipt->claims, path);

	if (!claim) {
		claim = allocate(sizeof(*claim));
		map_put(&receipt->claims, path, claim);
	}
	list_add(&claim->digests, digest);
	list_add(&receipt->paths, path);
	list_add(&receipt->digests, digest);
}

const struct claim *receipt_claim(const struct receipt *receipt, const char *path)
{
	static const struct claim none;
	const struct claim *claim = map_get(&receipt->claims, path);

	return claim ? claim : &none;
}

bool receipt_load(const char *path, struct receipt *receipt)
{
	char *whole = sealed_read(path, RECEIPT_HEADING), *rest = whole ? whole : file_text(path);

	for (const char *key, *value; rest && (key = sealed_next(&rest, &value));) {
		size_t length = strcspn(value, " ");

		if (equal(key, "folder"))
			list_add(&receipt->folders, value);
		else if (equal(key, "file") && value[length])
			receipt_add(receipt, value + length + 1, copy_span(value, length));
	}
	return whole != NULL;
}

void receipt_save(const char *path, const struct receipt *receipt)
{
	struct buffer lines = {0};

	for (size_t i = 0; i < receipt->paths.count; i++)
		sealed_add(&lines, "file",
		           concat(receipt->digests.items[i], " ", receipt->paths.items[i], NULL));
	sealed_add_each(&lines, "folder", &receipt->folders);
	if (!sealed_write(path, RECEIPT_HEADING, &lines))
		die("cannot write %s: %s; choose another PREFIX or DESTDIR, or install as its "
		    "owner",
		    path, strerror(errno));
}

size_t receipt_remove_files(const struct receipt *receipt, const char *destdir,
                            const struct map *kept)
{
	struct map visited = {0};
	size_t removed = 0;

	for (size_t i = 0; i < receipt->paths.count; i++) {
		const char *name = receipt->paths.items[i], *path = concat(destdir, name, NULL);

		if (map_get(kept, path_real_folder(path)) || !map_mark(&visited, name) ||
		    !file_or_link_exists(path))
			continue;
		if (owner_remove(path, receipt_claim(receipt, name)))
			removed++;
		else if (errno == EEXIST)
			warn("%s has changed since it was installed, so it stays", path);
		else
			die("cannot remove %s: %s; run make as its owner", path, strerror(errno));
	}
	return removed;
}

void receipt_remove_folders(struct receipt *receipt, const char *destdir)
{
	struct list left = {0};

	list_sort(&receipt->folders);
	for (size_t i = receipt->folders.count; i--;)
		if (rmdir(concat(destdir, receipt->folders.items[i], NULL)) != 0 && errno != ENOENT)
			list_add(&left, receipt->folders.items[i]);
	list_sort(&left);
	receipt->folders = left;
}

#define INSTALL_COMMON_NAMES "src source csrc cuda gpu kernel kernels lib native build"

/* NULL if it is unset. */
static const char *install_variable(const char *name)
{
	const char *value = trimmed(getenv(name) ? getenv(name) : "");

	for (const char *c = value; *c; c++)
		if (iscntrl((unsigned char)*c) || *c == '\\')
			die("%s has a backslash or a control character; choose another folder",
			    name);
	/* Only some shells expand the tilde in PREFIX=~/x. */
	if ((equal(value, "~") || starts_with(value, "~/")) && getenv("HOME"))
		return concat(getenv("HOME"), value + 1, NULL);
	return *value ? value : NULL;
}

static const char *install_folder(const char *name, const char *base, const char *preset)
{
	const char *value = install_variable(name);

	return path_fold(path_join(base, value ? value : preset));
}

/* A tarball's folder ends in its version, and the next release is the same package. */
static const char *install_folder_name(const char *folder)
{
	char *name = copy_text(path_base(folder));

	for (char *c = name; *c; c++)
		if (c > name && *c == '-' && isdigit((unsigned char)c[1 + (c[1] == 'v')]))
			return copy_span(name, (size_t)(c - name));
	return name;
}

static const char *install_package(const struct request *request)
{
	const char *name = request_value(request, "KERNELS_PACKAGE");

	if (!name) {
		const char *parent = install_folder_name(path_folder(working_folder()));

		name = install_folder_name(working_folder());
		if (one_of(name, INSTALL_COMMON_NAMES) && *parent)
			name = concat(parent, "-", name, NULL);
	}
	if (!*name || one_of(name, ". ..") || strpbrk(name, "/\n"))
		die("'%s' cannot name the installed folder; set KERNELS_PACKAGE to a plain name",
		    name);
	return name;
}

static struct install_dirs install_dirs_load(const struct request *request)
{
	struct install_dirs dirs = {.destdir = install_variable("DESTDIR"),
	                            .package = install_package(request)};

	dirs.destdir = dirs.destdir ? path_clean(dirs.destdir) : "";
	dirs.prefix = install_folder("PREFIX", working_folder(), "/usr/local");
	dirs.bindir = install_folder("BINDIR", dirs.prefix, "bin");
	dirs.libdir = install_folder("LIBDIR", dirs.prefix, "lib");
	dirs.includedir = install_folder("INCLUDEDIR", dirs.prefix, "include");
	dirs.images = path_join(dirs.libdir, concat("kernels/", dirs.package, NULL));
	dirs.cmake = path_join(dirs.libdir, "cmake");
	dirs.pkgconfig = path_join(dirs.libdir, "pkgconfig");
	return dirs;
}

struct install {
	struct plan *plan;
	struct install_dirs dirs;
	struct shipment shipment;
	struct receipt receipt, old;
	bool old_is_damaged;
	struct map declared; /* the real paths of the project's own sources, headers and outputs */
};

static const char *install_staged(const struct install_dirs *dirs, const char *path)
{
	return concat(dirs->destdir, path, NULL);
}

static const char *install_receipt_path(const struct install_dirs *dirs)
{
	return install_staged(dirs, path_join(dirs->images, RECEIPT_NAME));
}

static void install_note_declared(struct install *install, const char *path)
{
	map_mark(&install->declared, path_real_folder(path));
	map_mark(&install->declared, path_real(path));
}

/* With the project's own folder as PREFIX, a file can be both declared and a destination. */
static struct install install_begin(struct plan *plan)
{
	struct install install = {.plan = plan, .dirs = install_dirs_load(plan->config.request)};
	const char *receipt = install_receipt_path(&install.dirs);

	install.old_is_damaged = !receipt_load(receipt, &install.old) && file_exists(receipt);
	for (size_t i = 0; i < plan->jobs.count; i++)
		install_note_declared(&install, plan->jobs.items[i]->path);
	for (size_t i = 0; i < plan->sources.names.count; i++)
		install_note_declared(&install, source_locate(plan->config.request,
		                                              plan->sources.names.items[i]));
	for (size_t i = 0; i < plan->binary_count; i++)
		for (size_t j = 0; j < plan->binaries[i]->headers.count; j++)
			install_note_declared(&install,
			                      source_locate(plan->config.request,
			                                    plan->binaries[i]->headers.items[j]));
	return install;
}

/* False if an equal file of someone else's is there, which then stays theirs. Dies on any other. */
static bool install_may_write(struct install *install, const char *name, const char *digest)
{
	const char *path = install_staged(&install->dirs, name);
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

/* The first of the receipt's files, besides a manifest, that this install also has. Or NULL. */
static const char *install_shared_file(const struct install *install, const struct receipt *other)
{
	for (size_t i = 0; i < other->paths.count; i++)
		if (map_get(&install->shipment.digests, other->paths.items[i]) &&
		    !equal(path_base(other->paths.items[i]), MANIFEST_NAME))
			return other->paths.items[i];
	return NULL;
}

static void install_check_neighbours(const struct install *install)
{
	const struct install_dirs *dirs = &install->dirs;
	const char *all = install_staged(dirs, path_folder(dirs->images)), *file;
	struct list packages = folder_names(all);

	for (size_t i = 0; i < packages.count; i++) {
		const char *name = packages.items[i];
		struct receipt other = {0};

		if (!equal(name, dirs->package) &&
		    receipt_load(format("%s/%s/" RECEIPT_NAME, all, name), &other) &&
		    (file = install_shared_file(install, &other)))
			die("%s belongs to the installed package %s; if that is this project, set "
			    "KERNELS_PACKAGE = %s, and if not, rename the file or choose another "
			    "PREFIX",
			    install_staged(dirs, file), name, name);
	}
}

/* Left in the state folder: this build wrote that receipt. */
static const char *install_mark_path(const struct install *install)
{
	uint64_t key = hash_text(0, path_absolute(install_receipt_path(&install->dirs)));

	return layout_install_mark(install->plan->config.state, hash_name(key));
}

/* A name that was only guessed may be another project's too. */
static void install_check_package(const struct install *install, const struct receipt *old)
{
	if (old->paths.count > 1 &&
	    !request_value(install->plan->config.request, "KERNELS_PACKAGE") &&
	    !install_shared_file(install, old) && !file_exists(install_mark_path(install)))
		die("%s holds a package that has no file in common with this one; give this one "
		    "its own name with KERNELS_PACKAGE, or set that to %s to replace it",
		    install_staged(&install->dirs, install->dirs.images), install->dirs.package);
}

static void install_note_folders(struct install *install)
{
	struct list *folders = &install->receipt.folders;

	for (size_t i = 0; i < install->receipt.paths.count; i++)
		for (const char *at = path_folder(install->receipt.paths.items[i]);
		     !equal(at, "/") && !is_folder(install_staged(&install->dirs, at));
		     at = path_folder(at))
			list_add_new(folders, at);
}

/* Leaves the files that are to be written, side by side with those of the new receipt. */
static void install_drop_foreign(struct install *install)
{
	struct shipped_file *files = install->shipment.files;

	for (size_t i = 0; i < install->shipment.count; i++) {
		if (!install_may_write(install, files[i].path, files[i].sha256))
			continue;
		files[install->receipt.paths.count] = files[i];
		receipt_add(&install->receipt, files[i].path, files[i].sha256);
	}
}

static void install_write(struct install *install, const struct shipped_file *file)
{
	const char *path = install_staged(&install->dirs, file->path);
	struct buffer bytes = shipped_content(file);

	if (!owner_write(path, receipt_claim(&install->old, file->path), &bytes, file->mode))
		die("cannot write %s: %s; choose another PREFIX or DESTDIR, or install as its "
		    "owner",
		    path, strerror(errno));
	buffer_free(&bytes);
	map_mark(&install->declared, path_real_folder(path));
	if (install->plan->config.verbose)
		progress_say("INSTALL %s", path);
}

static void install_tell_left_out(const struct plan *plan)
{
	for (size_t i = 0; i < plan->jobs.count; i++) {
		struct job *job = plan->jobs.items[i];

		if (job->rule->module)
			note("%s is not installed, since it is a Python module; use pip for it",
			     job->name);
		else if (job->rule->binary && job->rule->name && !job->rule->private &&
		         !(job->rule->archive && job->binary->jobs.shared) && !job_is_usable(job))
			warn("the %s %s was skipped, so it is not installed",
			     job->rule->program ? "program" : "library", job->name);
	}
}

int install_goal(struct plan *plan)
{
	struct install install = install_begin(plan);
	const char *receipt = install_receipt_path(&install.dirs), *destdir = install.dirs.destdir;
	struct receipt *old = &install.old;

	install.shipment = shipment_of(plan, &install.dirs);
	install_tell_left_out(plan);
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
	for (size_t i = 0; i < install.receipt.paths.count; i++)
		install_write(&install, &install.shipment.files[i]);

	size_t dropped = receipt_remove_files(old, destdir, &install.declared);
	receipt_remove_folders(&install.receipt, destdir);
	receipt_save(receipt, &install.receipt);
	progress_say("kernels: %zu installed in %s%s", install.receipt.paths.count,
	             install_staged(&install.dirs, install.dirs.prefix),
	             dropped ? format(", %zu no longer declared and removed", dropped) : "");
	return 0;
}

int uninstall_goal(struct plan *plan)
{
	struct install install = install_begin(plan);
	const struct install_dirs *dirs = &install.dirs;
	const char *receipt = install_receipt_path(dirs);

	if (install.old_is_damaged)
		die("%s is damaged; run make kernels-install to renew it", receipt);
	if (!file_exists(receipt)) {
		note("nothing to uninstall: there is no %s", receipt);
		return 0;
	}

	size_t removed = receipt_remove_files(&install.old, dirs->destdir, &install.declared);
	/* Its seal has shown it to be ours. */
	if (!owner_remove(receipt, &(struct claim){.content = stamp_take(receipt).content}))
		die("cannot remove %s: %s; run make as its owner", receipt, strerror(errno));
	remove_tree(install_mark_path(&install));
	list_add(&install.old.folders, path_folder(dirs->images));
	receipt_remove_folders(&install.old, dirs->destdir);
	progress_say("kernels: %zu removed from %s", removed, install_staged(dirs, dirs->prefix));
	return 0;
}
