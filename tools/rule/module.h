#ifndef KMK_RULE_MODULE_H
#define KMK_RULE_MODULE_H

#include "analysis/gate.h"
#include "deps/python.h"

/* What a build asks of a Python extension module. */

/*
 * The symbols that the module needs and that neither Python nor one of `libraries` will supply.
 * Files among those that are not shared libraries are passed over.
 */
struct list module_unresolved(const char *path, const struct list *libraries);

struct module_trial {
	const struct python *python;
	const char *path, *name;
	struct list imports; /* packages to import first */
	/* Their libraries, which load much faster, and so are tried in their place first. */
	struct list libraries;
	const char *library_folder; /* where the build's own shared libraries are */
};

/* Imports it in a child. What the machine lacks, such as a driver, makes it unchecked. */
void gate_import(const struct module_trial *trial, struct verdict *verdict);

#endif
