/* Which archs to build for: asked for, detected, or the fallback. */
#ifndef KMK_BUILD_TARGETS_H
#define KMK_BUILD_TARGETS_H

#include "build/plan.h"
#include "cuda/archlist.h"

/* Fills in plan->archs and plan->arch_origin, once. Probes only if nothing was asked for. */
void targets_choose(struct plan *plan);
/* Reads the list in a variable, and expands native, all and all-major. Reports what is wrong. */
struct archs targets_parse(struct plan *plan, const char *variable, const char *text,
                           enum arch_grammar grammar);
/* Why the toolkit cannot build for one of the archs, with the fix; or NULL. */
const char *targets_unsupported(const struct plan *plan, const struct archs *archs);
/* Adds the probe's answer, if there was a probe, so that recipes need not ask again. */
void targets_pass_on(const struct plan *plan, struct buffer *entries);
/* The probe's answer: from the request, from the state folder, or new. */
const struct gpus *targets_gpus(struct plan *plan);

#endif
