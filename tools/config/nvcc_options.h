/* Every option of nvcc, by what kernels.mk has to do about it. */
#ifndef KMK_CONFIG_NVCC_OPTIONS_H
#define KMK_CONFIG_NVCC_OPTIONS_H

enum nvcc_takes {
	TAKES_NOTHING,
	TAKES_ONE,  /* given twice, the last value counts */
	TAKES_LIST, /* commas part the values, and repeats add up */
};

/* The order counts: code compares a meaning with the first or last of its group. */
enum meaning {
	/* nvcc's compiles and its device link get these as they are. */
	MEANS_PLAIN,
	MEANS_UNKNOWN, /* not in the table: a newer nvcc's, or a mistake that nvcc will name */
	MEANS_PROFILE,
	MEANS_THREADS,
	MEANS_ANY_HOST,
	MEANS_COMPRESSION,
	MEANS_SEED,
	MEANS_WARNING_KIND,
	MEANS_DEVICE_OPTIMIZE,
	MEANS_EXTENSIBLE, /* not relocatable code, and yet it needs a device link */
	MEANS_REPORT,     /* the work of the nvcc program itself, which no step does */
	MEANS_TRACE,      /* writes a file beside the output */
	MEANS_INPUT_FILE,
	MEANS_FORWARD_TO_COMPILER,
	MEANS_FORWARD_TO_LINKER,
	MEANS_FORWARD_TO_BOTH,
	MEANS_DEVICE_RUNTIME,

	/* For the preprocessor. */
	MEANS_DEFINE,
	MEANS_UNDEFINE,
	MEANS_FOLDER,
	MEANS_SYSTEM_FOLDER,
	MEANS_INCLUDE,

	/* Words for another program. */
	MEANS_FOR_COMPILER,
	MEANS_FOR_STEP, /* for ptxas, cicc and the other steps of a compile */
	MEANS_FOR_NVLINK,

	/* From here on, kernels.mk acts in nvcc's place. */
	MEANS_FOR_LINKER,
	MEANS_FOR_ARCHIVER,
	MEANS_ARCHIVER,
	MEANS_LIBRARY,
	MEANS_LIBRARY_FOLDER,
	MEANS_LINK_INPUT, /* no option: the path of an object or library */
	MEANS_RUNTIME,
	MEANS_HOST_COMPILER,
	MEANS_TARGET_FOLDER,
	MEANS_LANGUAGE,
	MEANS_OPTIMIZE,
	MEANS_STANDARD,
	MEANS_RDC,
	MEANS_RDC_ON,
	MEANS_RDC_OFF,
	MEANS_LTO,
	MEANS_THREAD_LIBRARY, /* gcc's -pthread, which nvcc lacks */
	MEANS_OPTIONS_FILE,
	MEANS_ARCH,
	MEANS_REFUSED,
};

struct nvcc_option {
	/* An option with a value has a row of its own, with the short name first. */
	const char *names;
	enum nvcc_takes takes;
	enum meaning meaning;
	/* Why it is refused, with the fix; or else the values that it may have; or NULL. */
	const char *detail;
};

struct nvcc_match {
	const struct nvcc_option *option; /* never NULL: see MEANS_UNKNOWN */
	const char *name;
	const char *value; /* if the word holds it, as -O3 and -std=c++17 do; else NULL */
};

/* The option that a word of nvcc's command line names. */
struct nvcc_match nvcc_option_find(const char *word);

#endif
