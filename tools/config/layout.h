/* The one place that knows what lies where in the state folder, BUILD/.kmk. */
#ifndef KMK_CONFIG_LAYOUT_H
#define KMK_CONFIG_LAYOUT_H

#include <stdbool.h>

enum place {
	PLACE_RECORDS,     /* what each output was made from */
	PLACE_INVOCATIONS, /* the words behind the hashes in each record */
	PLACE_SYSTEM,      /* lists of system headers, which records share */
	PLACE_KEPT,        /* products that failed a check */
	PLACE_JOURNALS,    /* the times and diagnostics of each output's last compile */
	PLACE_STORE,       /* results of steps, unless KERNELS_STORE names another folder */
	PLACE_LOGS,        /* what the compiler said of a skipped kernel */
	PLACE_EARLIER,     /* the version of each output before its last change */
	PLACE_CHANGED,     /* a folder for the last build, naming the outputs that it changed */
	PLACE_LINED,       /* sources compiled again with -lineinfo, for kernels-sass */
	PLACE_TEMPORARY,   /* a folder for each running job */
	PLACE_WROTE,       /* notes of the manifest and the other side files */
	PLACE_CLANGD,      /* stand-ins for headers that clang asks for */
	PLACE_MACROS,      /* headers that each define one macro of a variant */
	PLACE_WHEEL,       /* binaries as they go into a wheel */
	PLACE_ABANDONED,   /* notes of steps that sccache may still be running */
	PLACE_SPOILED,     /* keys under which a cache may hold a wrong result */
	PLACE_TOOLKIT,     /* from here on each is one file: nvcc's answers */
	PLACE_GPUS,        /* the driver's answers */
	PLACE_SLOTS,       /* the locks by which jobs take turns */
	PLACE_COUNT
};

char *layout_state(const char *build);
/* The path of `name` in that place, or of the place itself if `name` is NULL. */
char *layout_path(const char *state, enum place place, const char *name);
/* For a plan that is only tried: what nvcc and the driver answer is kept in other files. */
void layout_set_caches_aside(void);
/* One of a binary's objects, as a job's file: relative to the build folder. */
char *layout_object(const char *binary, const char *name);
/* The types of the kernels in the images of that name, as a job's file. */
char *layout_signatures(const char *name);
/* Whether a name relative to the build folder is the state folder or lies in it. */
bool layout_is_private(const char *file);
/* The mark that this build wrote the install receipt whose path has that hash. */
char *layout_install_mark(const char *state, const char *hash);
/* The process that a name in the state folder belongs to, as kernels.mk's run-PID; or 0. */
long layout_run_process(const char *name);

#endif
