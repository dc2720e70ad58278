#include "analysis/budget.h"

#include <stdlib.h>

#include "analysis/input.h"
#include "base/dynamic.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

struct budget_rule {
	const char *key, *unit, *fix;
};

static const struct budget_rule budget_regs = {
	".max_regs", "registers", "simplify it, cap it with __launch_bounds__ or -maxrregcount"};
static const struct budget_rule budget_stack = {".max_stack", "bytes of stack",
                                                "shrink its local arrays and spills"};
static const struct budget_rule budget_shared = {".max_shared", "bytes of static shared memory",
                                                 "shrink its __shared__ arrays"};
static const struct budget_rule budget_spills = {".max_spills", "spill instructions",
                                                 "allow it more registers, keep fewer values live"};

static const struct budget_rule budget_instructions = {
	".max_instructions", "instructions",
	"see kmk sass for what it does, unroll or inline less"};

bool budget_limits(const struct budget *budget)
{
	return budget->regs != NO_LIMIT || budget->stack != NO_LIMIT ||
	       budget->shared != NO_LIMIT || budget->spills != NO_LIMIT ||
	       budget->instructions != NO_LIMIT;
}

/* `doubt` says why the true value may be higher than `value`, or is NULL. */
static void budget_judge(const struct budget_rule *rule, long limit, long value, const char *doubt,
                         const char *subject, struct verdict *verdict)
{
	if (limit == NO_LIMIT)
		return;
	if (value > limit)
		list_add(&verdict->failures,
		         format("%s uses %s%ld %s, and %s is %ld; %s, or raise the limit", subject,
		                doubt ? "at least " : "", value, rule->unit, rule->key, limit,
		                rule->fix));
	else if (doubt)
		list_add(&verdict->unchecked,
		         format("%s is not checked for %s: %s", rule->key, subject, doubt));
}

static const char *budget_spill_doubt(const struct image *image, const struct kernel *kernel)
{
	if (kernel->stack == UNKNOWN)
		return "it recurses or calls through a pointer, so its callees' spills are not "
		       "known";
	if (kernel->spills == UNKNOWN)
		return "it has a stack, and toolkits before CUDA 12.8 do not mark spills; "
		       "use .max_stack, or a newer toolkit";
	for (size_t i = 0; i < image->function_count && kernel->stack > kernel->frame; i++)
		if (image->functions[i].spills)
			return "it calls functions, and one in the same image spills; use "
			       ".max_stack";
	return NULL;
}

static void budget_check_kernel(const struct image *image, const struct kernel *kernel,
                                const struct budget *budget, struct verdict *verdict)
{
	char *arch = image_arch_name(image);
	char *subject = format("the kernel %s on %s", demangled(kernel->name), arch);
	const char *doubt = NULL, *stack_doubt = NULL;

	if (image->kind == IMAGE_PTX)
		doubt = "PTX has no resources until it is assembled; also build for a real arch";
	else if (image->relocatable)
		doubt = "relocatable code leaves out its callees until the device link; "
			"set the limit on a library that links it";
	else if (kernel->stack == UNKNOWN)
		stack_doubt = "it recurses or calls through a pointer, so its stack has no bound";
	budget_judge(&budget_regs, budget->regs, kernel->registers, doubt, subject, verdict);
	budget_judge(&budget_stack, budget->stack,
	             kernel->stack == UNKNOWN ? kernel->frame : kernel->stack,
	             doubt ? doubt : stack_doubt, subject, verdict);
	budget_judge(&budget_shared, budget->shared, kernel->shared, doubt, subject, verdict);
	budget_judge(&budget_spills, budget->spills, kernel->spills,
	             doubt ? doubt : budget_spill_doubt(image, kernel), subject, verdict);
	budget_judge(&budget_instructions, budget->instructions, kernel->instructions, doubt,
	             subject, verdict);
	free(subject);
	free(arch);
}

static bool budget_has_cubin_beside(const struct input *input, size_t index)
{
	size_t container = input->images[index].container;

	while (index && input->images[index - 1].container == container)
		index--;
	for (size_t end = input_container_end(input, index); index < end; index++)
		if (input->images[index].kind == IMAGE_CUBIN)
			return true;
	return false;
}

static char *budget_key(const struct image *image, const struct kernel *kernel)
{
	return format("%d %s", image->sm, kernel->name);
}

/* An archive with its device link inside holds each kernel twice, and the linked one counts. */
static void budget_check_input(const struct input *input, const struct budget *budget,
                               const struct map *only, struct verdict *verdict)
{
	struct map linked = {0};

	for (const struct image *image = input->images;
	     image != END_OF(input->images, input->count); image++)
		for (size_t k = 0; k < image->kernel_count; k++)
			if (image->kind == IMAGE_CUBIN && !image->relocatable)
				map_mark(&linked, budget_key(image, &image->kernels[k]));

	for (size_t i = 0; i < input->count; i++) {
		const struct image *image = &input->images[i];

		if (image->kind == IMAGE_OTHER) {
			list_add_new(&verdict->failures,
			             "its limits cannot be checked, since it holds an image of a "
			             "kind that this kernels.mk cannot read; update kernels.mk, or "
			             "remove the limits");
			continue;
		}
		if (image->kind != IMAGE_CUBIN && budget_has_cubin_beside(input, i))
			continue;
		if (image->kind > IMAGE_PTX && !linked.count)
			list_add(&verdict->unchecked, format("no limit is checked for %s: that "
			                                     "code is unreadable until it "
			                                     "is linked",
			                                     image_arch_name(image)));
		for (size_t k = 0; k < image->kernel_count; k++) {
			const struct kernel *kernel = &image->kernels[k];

			if ((!only || map_get(only, kernel->name)) &&
			    !(image->relocatable && map_get(&linked, budget_key(image, kernel))))
				budget_check_kernel(image, kernel, budget, verdict);
		}
	}
	map_free(&linked);
}

void gate_budget(const char *path, const struct budget *budget, const char *kernels_of,
                 struct verdict *verdict)
{
	struct input input = {0}, other = {0};
	struct map only = {0};

	if (!budget_limits(budget))
		return;
	const char *problem = input_load(path, &input);
	if (!problem && kernels_of)
		problem = input_load(kernels_of, &other);
	for (size_t i = 0; i < other.count; i++)
		for (size_t k = 0; k < other.images[i].kernel_count; k++)
			map_put(&only, other.images[i].kernels[k].name, &other.images[i]);

	if (problem)
		list_add(&verdict->failures, format("its limits cannot be checked: %s", problem));
	else if (!only.count && other.count && other.images[0].kind == IMAGE_LTO)
		list_add(&verdict->unchecked, "no limit is checked: LTO code does not say which "
		                              "kernels are whose; set the limit on the library");
	else
		budget_check_input(&input, budget, kernels_of ? &only : NULL, verdict);
	map_free(&only);
	input_close(&other);
	input_close(&input);
}
