/* kmk sass: shows a kernel's machine code or PTX, or how it changed. */
#ifndef KMK_INSPECT_SASS_H
#define KMK_INSPECT_SASS_H

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int sass_command(int argc, char **argv);

#endif
