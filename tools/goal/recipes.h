/* `kmk make ...`: what kernels.mk and its recipes call. None of it is for users to type. */
#ifndef KMK_GOAL_RECIPES_H
#define KMK_GOAL_RECIPES_H

/* argv[0] is "make". Returns the exit status. */
int make_command(int argc, char **argv);

#endif
