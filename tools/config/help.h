/* The table of names, written out for people. */
#ifndef KMK_CONFIG_HELP_H
#define KMK_CONFIG_HELP_H

#include "config/names.h"

/* kmk --help, kmk COMMAND --help and kernels-help. */
char *help_for_kmk(void);
char *help_for_command(const struct command_name *command);
char *help_for_make(void);
/* The man page, with what lies between `.\" begin PART` and `.\" end` written afresh. */
char *help_in_man_page(char *text);
/* For the tests: a line of "KIND NAME [TRAIT]..." for each name. */
char *help_as_list(void);

#endif
