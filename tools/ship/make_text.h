/* What can be told from the text of the project's makefiles. */
#ifndef KMK_SHIP_MAKE_TEXT_H
#define KMK_SHIP_MAKE_TEXT_H

#include "base/list.h"
#include "config/request.h"

/* The makefiles that Make had read at the include, and those that it read after. */
struct list makefiles_read(const struct request *request);
/*
 * The names that these makefiles may read from the environment. Make keeps no list of those, so
 * this errs towards too many.
 */
struct list makefile_variables(const struct list *makefiles);

#endif
