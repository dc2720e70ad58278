/* kmk diff: compares two builds, and fails on a regression. */
#ifndef KMK_INSPECT_DIFF_H
#define KMK_INSPECT_DIFF_H

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int diff_command(int argc, char **argv);

#endif
