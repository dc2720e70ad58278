/* kmk size: shows where the bytes of device code are. */
#ifndef KMK_INSPECT_SIZE_H
#define KMK_INSPECT_SIZE_H

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int size_command(int argc, char **argv);

#endif
