/* kmk symbols: lists a binary's host symbols and kernels, or checks for some. */
#ifndef KMK_INSPECT_SYMBOLS_H
#define KMK_INSPECT_SYMBOLS_H

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int symbols_command(int argc, char **argv);

#endif
