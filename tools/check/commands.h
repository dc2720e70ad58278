/* The commands that look inside binaries. argv[0] is the command's name. Each gives an exit code.
 */
#ifndef KMK_CHECK_COMMANDS_H
#define KMK_CHECK_COMMANDS_H

int inspect_command(int argc, char **argv);
int symbols_command(int argc, char **argv);
int runs_on_command(int argc, char **argv);
int diff_command(int argc, char **argv);

#endif
