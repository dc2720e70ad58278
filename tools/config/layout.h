/* The one place that knows what lies where in the state folder, BUILD/.kmk. */
#ifndef KMK_CONFIG_LAYOUT_H
#define KMK_CONFIG_LAYOUT_H

#include <stdbool.h>

enum state_entry {
	STATE_RECORDS,     /* what each output was made from */
	STATE_INVOCATIONS, /* the words behind the hashes in each record */
	STATE_SYSTEM,      /* lists of system headers, which records share */
	STATE_KEPT,        /* products that failed a check */
	STATE_JOURNALS,    /* the times and diagnostics of each output's last compile */
	STATE_STORE,       /* results of steps, unless KERNELS_STORE names another folder */
	STATE_LOGS,        /* what the compiler said of a skipped kernel */
	STATE_PREVIOUS,    /* the version of each output before its last change */
	STATE_CHANGED,     /* a folder for the last build, naming the outputs that it changed */
	STATE_LINE_INFO,   /* sources compiled again with -lineinfo, for kernels-sass */
	STATE_TEMPORARY,   /* a folder for each running job */
	STATE_WROTE,       /* notes of the manifest and the other side files */
	STATE_CLANGD,      /* stand-ins for headers that clang asks for */
	STATE_MACROS,      /* headers that each define one macro of a variant */
	STATE_WHEEL,       /* binaries as they go into a wheel */
	STATE_ABANDONED,   /* notes of steps that sccache may still be running */
	STATE_SPOILED,     /* keys under which a cache may hold a wrong result */
	STATE_TOOLKIT,     /* from here on each is one file: nvcc's answers */
	STATE_GPUS,        /* the driver's answers */
	STATE_SLOTS,       /* the locks by which jobs take turns */
	STATE_ENTRY_COUNT
};

char *layout_state(const char *build);
/* The path of `name` in that place, or of the place itself if `name` is NULL. */
char *layout_path(const char *state, enum state_entry entry, const char *name);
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
