/* Which archs to build for: those asked for, else those of the visible GPUs, else a fallback. */
#ifndef KMK_GRAPH_ARCH_CHOICE_H
#define KMK_GRAPH_ARCH_CHOICE_H

#include "config/configuration.h"
#include "cuda/arch.h"
#include "cuda/probe.h"
#include "cuda/toolkit.h"

struct arch_choice {
	const struct configuration *config;
	const struct toolkit *toolkit;
	struct notices *notices;
	bool skipping; /* nothing will be compiled, so the archs only name the outputs */

	/* Filled in on first use, since a probe of the GPUs is slow. */
	struct archs archs;
	const char *origin; /* the variable or circumstance that gave them */
	struct gpus *gpus;
	const char *gpu_too_new; /* why a visible GPU can get only PTX, or NULL */
};

/* Fills in the archs and their origin, once. Probes only if nothing was asked for. */
void choice_make(struct arch_choice *choice);
/* Reads the list in a variable, and expands native, all and all-major. Reports what is wrong. */
struct archs choice_parse(struct arch_choice *choice, const char *variable, const char *text,
                          enum arch_grammar grammar);
/* The probe's answer: from the request, from the state folder, or new. */
const struct gpus *choice_gpus(struct arch_choice *choice);
/* Notes the probe's answer, if there was a probe, so that recipes need not ask again. */
void choice_pass_on(const struct arch_choice *choice, struct plan_facts *facts);
/* Why the toolkit cannot build for one of the archs, with the fix; or NULL. */
const char *archs_unsupported(const struct toolkit *toolkit, const struct archs *archs);

#endif
