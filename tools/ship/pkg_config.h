/* The file by which pkg-config finds an installed library. */
#ifndef KMK_SHIP_PKG_CONFIG_H
#define KMK_SHIP_PKG_CONFIG_H

#include "graph/plan.h"
#include "ship/places.h"

/* The text of the library's .pc file. Dies on a path that such a file cannot hold. */
char *pc_file_text(const struct install_dirs *places, const struct plan *plan,
                   const struct binary *library);

#endif
