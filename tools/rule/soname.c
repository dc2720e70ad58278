/* libNAME.so.N: the link that the loader looks for. */
#include <unistd.h>

#include "base/path.h"
#include "rule/kinds.h"
#include "rule/link.h"

static enum result soname_step(struct work *work, struct list *files)
{
	return symlink(path_base(files->items[0]), work->product) == 0
	               ? RESULT_MADE
	               : work_cannot_write(work, work->product);
}

static enum result soname_run(struct work *work)
{
	return link_run(work, soname_step);
}

const struct rule soname_rule = {
	.alias = true,
	.symlink = true,
	.run = soname_run,
};
