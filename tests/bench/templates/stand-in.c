/*
 * Runs the script that lies beside it, under this program's name. A real nvcc is a binary too, and
 * kernels.mk would take a script for a wrapper, and ask it on every run what it stands for.
 */
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char *words[argc + 4];

	words[0] = "bash";
	words[1] = "-c";
	words[2] = ". \"$0.sh\"";
	for (int i = 0; i <= argc; i++)
		words[i + 3] = argv[i];
	execvp(words[0], words);
	return EXIT_FAILURE;
}
