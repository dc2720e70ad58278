#include "mamba2.h"
#include "scan.h"

#include <limits.h>
#include <math.h>

static int check_args(const struct mamba2_args *args, int length)
{
	if (!args)
		return MAMBA2_NULL_POINTER;
	if (length < 1 || args->batch < 1 || args->heads < 1 || args->head_dim < 1 ||
	    args->state_dim < 1)
		return MAMBA2_BAD_SIZE;
	if (args->groups < 1 || args->heads % args->groups != 0)
		return MAMBA2_BAD_GROUPS;
	if (args->state_dim > MAMBA2_MAX_STATE_DIM)
		return MAMBA2_STATE_TOO_WIDE;
	if (args->batch > INT_MAX / args->heads / args->head_dim)
		return MAMBA2_TOO_MANY_ROWS;
	if (!isfinite(args->x_scale) || !isfinite(args->b_scale) || !isfinite(args->c_scale))
		return MAMBA2_BAD_SCALE;
	if (!args->x || !args->b || !args->c || !args->dt || !args->a || !args->state || !args->y)
		return MAMBA2_NULL_POINTER;
	return MAMBA2_OK;
}

int mamba2_forward_fp8(const struct mamba2_args *args, int length, void *stream)
{
	int status = check_args(args, length);

	return status == MAMBA2_OK ? scan_launch(args, length, stream) : status;
}

int mamba2_step_fp8(const struct mamba2_args *args, void *stream)
{
	return mamba2_forward_fp8(args, 1, stream);
}

int mamba2_get_version(void)
{
	return MAMBA2_VERSION;
}

const char *mamba2_error_string(int status)
{
	switch (status) {
	case MAMBA2_OK:
		return "no error";
	case MAMBA2_NULL_POINTER:
		return "a pointer is NULL; only dt_bias and d may be";
	case MAMBA2_BAD_SIZE:
		return "batch, length, heads, head_dim and state_dim must each be at least 1";
	case MAMBA2_BAD_GROUPS:
		return "groups must be at least 1 and divide heads";
	case MAMBA2_STATE_TOO_WIDE:
		return "state_dim must be at most 256";
	case MAMBA2_TOO_MANY_ROWS:
		return "batch * heads * head_dim must be below 2^31; split the batch";
	case MAMBA2_BAD_SCALE:
		return "x_scale, b_scale and c_scale must be finite";
	default:
		return status > 0 ? scan_error_string(status) : "not a mamba2 status";
	}
}
