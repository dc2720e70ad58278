#include <mamba2.h>
#include <stdio.h>

int main(void)
{
	int version = mamba2_get_version();

	printf("mamba2 %d: %s\n", version, mamba2_error_string(mamba2_step_fp8(NULL, NULL)));
	return version != MAMBA2_VERSION;
}
