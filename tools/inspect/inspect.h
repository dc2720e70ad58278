/* kmk inspect: lists the images and kernels in binaries. */
#ifndef KMK_INSPECT_INSPECT_H
#define KMK_INSPECT_INSPECT_H

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int inspect_command(int argc, char **argv);

#endif
