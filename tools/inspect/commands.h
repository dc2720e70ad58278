/*
 * The commands of kmk that look into any binary, each in a file of this folder. config/names.c has
 * their options and help. Each returns the exit status, and exits by itself on bad input.
 */
#ifndef KMK_INSPECT_COMMANDS_H
#define KMK_INSPECT_COMMANDS_H

#include "base/arguments.h"

int diff_command(struct arguments arguments);
int inspect_command(struct arguments arguments);
int runs_on_command(struct arguments arguments);
int sass_command(struct arguments arguments);
int size_command(struct arguments arguments);
int symbols_command(struct arguments arguments);
int time_command(struct arguments arguments);

#endif
