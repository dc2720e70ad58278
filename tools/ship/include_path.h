/* `kmk path`: where the kernels.mk is that belongs to this kmk. */
#ifndef KMK_SHIP_INCLUDE_PATH_H
#define KMK_SHIP_INCLUDE_PATH_H

/* Returns the exit status. */
int path_command(int argc, char **argv);

#endif
