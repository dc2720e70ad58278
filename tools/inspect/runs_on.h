/* kmk runs-on: tells which GPUs can run a binary. */
#ifndef KMK_INSPECT_RUNS_ON_H
#define KMK_INSPECT_RUNS_ON_H

/* argv[0] is the command's name. Returns the exit status, and exits by itself on bad input. */
int runs_on_command(int argc, char **argv);

#endif
