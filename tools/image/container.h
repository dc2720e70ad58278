/* Any file that may hold device code, told apart by content. */
#ifndef KMK_IMAGE_CONTAINER_H
#define KMK_IMAGE_CONTAINER_H

#include "image/fatbin.h"
#include "image/image.h"

/* Device code that a program keeps among its data, and hands to the driver by itself. */

/* Visits each whole fatbin, cubin and PTX text in the bytes. All else is passed over. */
void embedded_search(struct span bytes, struct fatbin_walk *walk);

enum container_format {
	CONTAINER_CUBIN,
	CONTAINER_PTX,
	CONTAINER_FATBIN,
	CONTAINER_OBJECT,
	CONTAINER_ARCHIVE,
	CONTAINER_SHARED,
	CONTAINER_EXECUTABLE,
};

/* Which images of a host file count. Each scope includes the one before it. */
enum container_scope {
	SCOPE_FINAL,    /* each kernel once for each arch, as cuobjdump shows them */
	SCOPE_LOADABLE, /* also the code that the driver relinks for a GPU that a link left out */
	SCOPE_ALL,      /* also the fatbins, cubins and PTX that lie in data sections */
};

/* A global or weak symbol that host code defines. */
struct host_symbol {
	const char *name;
	struct span member;
	bool is_function, weak;
	bool hidden; /* only what it is linked into can see it */
};

typedef void symbol_visitor(const struct host_symbol *symbol, void *context);

/* Tells the format from the first bytes, and refuses a file of none of them. */
const char *container_identify(struct span bytes, enum container_format *format);
/* Visits each image in the order of the file. Reads headers alone, and unpacks nothing. */
const char *container_images(struct span bytes, enum container_scope scope, image_visitor *visit,
                             void *context);
/* Visits each host symbol. Of a shared library, only those that it exports. */
const char *container_symbols(struct span bytes, symbol_visitor *visit, void *context)
	__attribute__((nonnull(2)));

#endif
