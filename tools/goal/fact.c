#include "goal/fact.h"

#include <stdio.h>
#include <unistd.h>

#include "graph/planner.h"

static const char *fact_value(struct plan *plan, const char *variable)
{
	const struct toolkit *toolkit = &plan->toolkit;

	if (equal(variable, "KERNELS_CUDA_VERSION"))
		return toolkit->problem ? ""
		                        : format("%d.%d", toolkit->release / 1000,
		                                 toolkit->release % 1000 / 10);
	choice_make(&plan->choice);

	struct list names = archs_names(&plan->choice.archs);
	return equal(variable, "KERNELS_ARCHS") ? list_join(&names, " ")
	                                        : format("%d", plan->choice.archs.items[0].number);
}

/* Whatever is wrong, the plan that follows finds it again and reports it. */
int fact_print(const char *variable)
{
	request_complete();
	puts(fact_value(plan_begin(), variable));
	unlink(request.path);
	return 0;
}
