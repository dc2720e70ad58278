/* The commands of kmk that look into any binary. Each is one file of this folder. */
#ifndef KMK_INSPECT_COMMANDS_H
#define KMK_INSPECT_COMMANDS_H

/* kmk inspect: lists the images and kernels in binaries. */

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int inspect_command(int argc, char **argv);

/* kmk diff: compares two builds, and fails on a regression. */

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int diff_command(int argc, char **argv);

/* kmk runs-on: tells which GPUs can run a binary. */

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int runs_on_command(int argc, char **argv);

/* kmk sass: shows a kernel's machine code or PTX, or how it changed. */

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int sass_command(int argc, char **argv);

/* kmk size: shows where the bytes of device code are. */

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int size_command(int argc, char **argv);

/* kmk symbols: lists a binary's host symbols and kernels, or checks for some. */

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int symbols_command(int argc, char **argv);

#endif
