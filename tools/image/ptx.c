#include "image/ptx.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/list.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

/* Far above any real size or count, and small enough that products fit. */
#define PTX_NUMBER_LIMIT (1L << 20)
#define PTX_RUN 16

struct ptx {
	const unsigned char *at, *end;
	struct span token;              /* empty at the end of the text */
	const unsigned char *block_end; /* just after the last block that was skipped */
};

static const char ptx_cut[] =
	"the PTX is cut short inside a function or a declaration" GET_IT_AGAIN;

static inline bool ptx_is_word(unsigned char c)
{
	return isalnum(c) || c == '_' || c == '$' || c == '%' || c >= 0x80;
}

/* Moves past the next `mark`, or to the end. */
static void ptx_skip_past(struct ptx *ptx, size_t lead, const char *mark)
{
	const unsigned char *from = ptx->at + lead;
	const unsigned char *found = memmem(from, (size_t)(ptx->end - from), mark, strlen(mark));

	ptx->at = found ? found + strlen(mark) : ptx->end;
}

static bool ptx_skip_comment(struct ptx *ptx)
{
	if (ptx->end - ptx->at < 2 || ptx->at[0] != '/' || (ptx->at[1] != '/' && ptx->at[1] != '*'))
		return false;
	ptx_skip_past(ptx, 2, ptx->at[1] == '/' ? "\n" : "*/");
	return true;
}

static void ptx_skip_string(struct ptx *ptx)
{
	for (ptx->at++; ptx->at < ptx->end;) {
		unsigned char c = *ptx->at++;

		if (c == '"' || c == '\n')
			return;
		ptx->at += c == '\\' && ptx->at < ptx->end;
	}
}

/* A token is a word, a dot and a word, a string, or one other character. */
static void ptx_next(struct ptx *ptx)
{
	do
		while (ptx->at < ptx->end && isspace(*ptx->at))
			ptx->at++;
	while (ptx_skip_comment(ptx));

	const unsigned char *start = ptx->at;
	if (start < ptx->end && *start == '"') {
		ptx_skip_string(ptx);
	} else if (start < ptx->end) {
		ptx->at++;
		if (*start == '.' || ptx_is_word(*start))
			while (ptx->at < ptx->end && ptx_is_word(*ptx->at))
				ptx->at++;
	}
	ptx->token = (struct span){start, (size_t)(ptx->at - start)};
}

static struct ptx ptx_start(struct span text)
{
	/* In a fatbin the text ends in a NUL and padding. */
	const unsigned char *nul = memchr(text.data, 0, text.size);
	struct ptx ptx = {.at = text.data, .end = nul ? nul : text.data + text.size};

	if (span_starts(text, "\xef\xbb\xbf"))
		ptx.at += 3;
	ptx_next(&ptx);
	return ptx;
}

static bool ptx_is(const struct ptx *ptx, const char *word)
{
	return ptx->token.size == strlen(word) && span_starts(ptx->token, word);
}

static bool ptx_accept(struct ptx *ptx, const char *word)
{
	bool found = ptx_is(ptx, word);

	if (found)
		ptx_next(ptx);
	return found;
}

/* Takes the token, and gives the number that starts `skip` characters into it, or 0. */
static int ptx_number(struct ptx *ptx, size_t skip)
{
	char digits[24] = "";

	if (ptx->token.size > skip && ptx->token.size - skip < sizeof(digits))
		memcpy(digits, ptx->token.data + skip, ptx->token.size - skip);
	ptx_next(ptx);
	long number = strtol(digits, NULL, 0);
	return (int)(number < PTX_NUMBER_LIMIT ? number : PTX_NUMBER_LIMIT);
}

static const char *ptx_read_head(struct ptx *ptx, struct image *image)
{
	if (!ptx_accept(ptx, ".version"))
		return "the PTX does not start with .version; add a first line such as .version "
		       "8.0";
	image->isa = 10 * ptx_number(ptx, 0);
	image->isa += ptx_number(ptx, 1);
	if (!ptx_accept(ptx, ".target"))
		return "the PTX has no .target after its .version; add a line such as .target "
		       "sm_80";
	do {
		size_t prefix = span_starts(ptx->token, "sm_")        ? 3
		                : span_starts(ptx->token, "compute_") ? 8
		                                                      : 0;

		if (!prefix) {
			image->debug |= ptx_is(ptx, "debug");
			ptx_next(ptx);
			continue;
		}
		char last = (char)ptx->token.data[ptx->token.size - 1];
		image->suffix = last == 'a' || last == 'f' ? last : '\0';
		image->sm = ptx_number(ptx, prefix);
	} while (ptx_accept(ptx, ","));
	return image->sm >= 10 && image->sm < 1000
	               ? NULL
	               : "the PTX names no arch in its .target; write it as .target sm_80";
}

enum ptx_likeness ptx_likeness(struct span text)
{
	struct ptx ptx = ptx_start(text);

	if (ptx_is(&ptx, ".version"))
		return PTX_LIKE;
	return ptx.token.size || ptx.end != text.data + text.size ? PTX_UNLIKE : PTX_ONLY_COMMENTS;
}

const char *ptx_describe(struct span text, struct image *image)
{
	struct ptx ptx = ptx_start(text);

	*image = image_plain(IMAGE_PTX, text);
	return ptx_read_head(&ptx, image);
}

/* Whether PTX_RUN bytes hold no brace, comment or string. Branchless, so that it vectorises. */
static bool ptx_is_plain_run(const unsigned char *at)
{
	unsigned char found = 0;

	for (size_t i = 0; i < PTX_RUN; i++)
		found |= (at[i] == '{') | (at[i] == '}') | (at[i] == '/') | (at[i] == '"');
	return !found;
}

/* Bodies are nearly all of the text, so they are not cut into tokens. The token is "{". */
static bool ptx_skip_block(struct ptx *ptx)
{
	static const bool matters[256] = {['{'] = true, ['}'] = true, ['/'] = true, ['"'] = true};

	for (size_t depth = 1; depth;) {
		const unsigned char *at = ptx->at;

		while (ptx->end - at >= PTX_RUN && ptx_is_plain_run(at))
			at += PTX_RUN;
		while (at < ptx->end && !matters[*at])
			at++;
		ptx->at = at;
		if (at == ptx->end)
			return false;
		if (*at == '"') {
			ptx_skip_string(ptx);
		} else if (!ptx_skip_comment(ptx)) {
			depth = depth + (*at == '{') - (*at == '}');
			ptx->at++;
		}
	}
	ptx->block_end = ptx->at;
	ptx_next(ptx);
	return true;
}

/* Reads up to the "," or ")" after one parameter. */
static long ptx_read_param(struct ptx *ptx, int *alignment)
{
	long width = 0, count = 1;

	*alignment = 0;
	while (ptx->token.size && !ptx_is(ptx, ",") && !ptx_is(ptx, ")")) {
		const unsigned char *word = ptx->token.data;

		if (ptx_accept(ptx, ".align")) {
			int value = ptx_number(ptx, 0);

			/* After the type, it describes what a pointer points to. */
			*alignment = width ? *alignment : value;
		} else if (ptx_accept(ptx, "[")) {
			count *= ptx_number(ptx, 0);
			count = count < PTX_NUMBER_LIMIT ? count : PTX_NUMBER_LIMIT;
		} else if (ptx_accept(ptx, ".f16x2")) {
			width = 4;
		} else if (ptx_accept(ptx, ".texref") || ptx_accept(ptx, ".surfref") ||
		           ptx_accept(ptx, ".samplerref")) {
			width = 8;
		} else if (ptx->token.size > 2 && word[0] == '.' && strchr("bsuf", word[1]) &&
		           isdigit(word[2])) {
			width = ptx_number(ptx, 2) / 8;
		} else {
			ptx_next(ptx);
		}
	}
	*alignment = *alignment > width ? *alignment : (int)width;
	return width * count;
}

static const char *ptx_read_params(struct ptx *ptx, struct kernel *kernel)
{
	bool placed = true;
	long offset = 0;

	while (!ptx_accept(ptx, ")")) {
		int alignment;
		long size = ptx_read_param(ptx, &alignment);

		if (!ptx->token.size)
			return ptx_cut;
		if (!alignment || offset + size > PTX_NUMBER_LIMIT)
			return "the PTX has a kernel parameter with no type or an impossible size; "
			       "ptxas shows the line";
		offset = (offset + alignment - 1) / alignment * alignment;
		/* Alignment counts from the start of the bank, and the base differs by arch. */
		placed = placed && alignment <= 16;
		kernel->params = grow(kernel->params, kernel->param_count, sizeof(*kernel->params));
		kernel->params[kernel->param_count++] =
			(struct param){(int)(placed ? offset : UNKNOWN), (int)size, alignment};
		offset += size;
		ptx_accept(ptx, ",");
	}
	return NULL;
}

static void ptx_read_shape(struct ptx *ptx, int shape[3])
{
	for (size_t axis = 0; axis < 3; axis++)
		shape[axis] = !axis || ptx_accept(ptx, ",") ? ptx_number(ptx, 0) : 1;
}

static void ptx_read_directive(struct ptx *ptx, struct kernel *kernel)
{
	int shape[3];

	if (ptx_accept(ptx, ".maxntid")) {
		ptx_read_shape(ptx, shape);
		kernel->max_threads = (int)((long)shape[0] * shape[1] * shape[2] & INT_MAX);
	} else if (ptx_accept(ptx, ".reqntid")) {
		ptx_read_shape(ptx, kernel->block);
	} else if (ptx_accept(ptx, ".reqnctapercluster")) {
		ptx_read_shape(ptx, kernel->cluster);
	} else if (ptx_accept(ptx, ".minnctapersm")) {
		kernel->min_blocks = ptx_number(ptx, 0);
	} else if (ptx_accept(ptx, ".maxnreg")) {
		kernel->max_registers = ptx_number(ptx, 0);
	} else if (ptx_accept(ptx, ".maxclusterrank")) {
		kernel->max_cluster = ptx_number(ptx, 0);
	} else if (ptx_accept(ptx, ".pragma")) {
		/* Its semicolon does not end the kernel. */
		while (span_starts(ptx->token, "\"") || ptx_is(ptx, ","))
			ptx_next(ptx);
		ptx_accept(ptx, ";");
	} else {
		ptx_next(ptx);
	}
}

static const char *ptx_read_entry(struct ptx *ptx, struct image *image)
{
	struct kernel *kernel =
		image_add(image, true, copy_span((const char *)ptx->token.data, ptx->token.size));

	ptx_next(ptx);
	const char *problem = ptx_accept(ptx, "(") ? ptx_read_params(ptx, kernel) : NULL;
	if (problem)
		return problem;
	while (ptx->token.size && !ptx_is(ptx, "{") && !ptx_is(ptx, ";"))
		ptx_read_directive(ptx, kernel);
	if (!ptx_accept(ptx, ";"))
		return ptx_skip_block(ptx) ? NULL : ptx_cut;
	/* Only a declaration. */
	free(kernel->name);
	free(kernel->params);
	image->kernel_count--;
	return NULL;
}

/* The driver and ptxas supply these by themselves. */
static bool ptx_is_built_in(const char *name)
{
	static const char *const families[] = {"__cuda_",     "cnp",          "cudaGraph",
	                                       "cudaSubgrid", "cudaFabricOp", "cudaDeviceMemcpy"};

	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (starts_with(name, families[i]))
			return true;
	return one_of(name, "vprintf vfprintf malloc free __assertfail __profile "
	                    "cudaDeviceSynchronize cudaResizeSharedMemory");
}

/* The device functions that the text declares or defines. */
struct ptx_functions {
	struct list names;
	struct map uses; /* to struct ptx_function */
};

struct ptx_function {
	size_t declarations, mentions;
	bool defined;
};

static void ptx_note_function(struct ptx_functions *functions, struct span token, bool defined)
{
	char *name = copy_span((const char *)token.data, token.size);
	struct ptx_function *function = map_get(&functions->uses, name);

	if (function) {
		free(name);
	} else {
		function = allocate(sizeof(*function));
		function->defined = ptx_is_built_in(name);
		map_put(&functions->uses, name, function);
		list_add(&functions->names, name);
	}
	function->defined |= defined;
	function->declarations++;
}

static void ptx_skip_parentheses(struct ptx *ptx)
{
	for (size_t depth = 0; ptx->token.size && (depth || ptx_is(ptx, "(")); ptx_next(ptx))
		depth = depth + ptx_is(ptx, "(") - ptx_is(ptx, ")");
}

/* After ".func": an attribute and a result may come before the name. */
static const char *ptx_read_function(struct ptx *ptx, struct ptx_functions *functions)
{
	ptx_accept(ptx, ".attribute");
	ptx_skip_parentheses(ptx);
	struct span name = ptx->token;

	while (ptx->token.size && !ptx_is(ptx, "{") && !ptx_is(ptx, ";"))
		ptx_next(ptx);
	if (!ptx->token.size)
		return ptx_cut;
	ptx_note_function(functions, name, ptx_is(ptx, "{"));
	return ptx_accept(ptx, ";") || ptx_skip_block(ptx) ? NULL : ptx_cut;
}

/* A declaration that nothing uses does no harm, so the bodies are read for the rare ones left. */
static char *ptx_find_unresolved(struct span text, const struct ptx_functions *functions)
{
	struct buffer word = {0};
	char *found = NULL;
	bool any = false;

	for (size_t i = 0; i < functions->names.count; i++)
		any |= !((struct ptx_function *)map_get(&functions->uses,
		                                        functions->names.items[i]))
		                ->defined;
	if (!any)
		return NULL;
	for (struct ptx ptx = ptx_start(text); ptx.token.size && !found; ptx_next(&ptx)) {
		word.size = 0;
		buffer_add_bytes(&word, ptx.token.data, ptx.token.size);
		struct ptx_function *function = map_get(&functions->uses, word.data);

		if (function && !function->defined && ++function->mentions > function->declarations)
			found = copy_text(word.data);
	}
	buffer_free(&word);
	return found;
}

static void ptx_free_functions(struct ptx_functions *functions)
{
	for (size_t i = 0; i < functions->names.count; i++)
		free(map_get(&functions->uses, functions->names.items[i]));
	for (size_t i = 0; i < functions->names.count; i++)
		free((char *)functions->names.items[i]);
	free(functions->names.items);
	map_free(&functions->uses);
}

/* Without source lines, and without labels, whose numbers follow the kernel's place in the file. */
static uint64_t ptx_hash_code(struct span text)
{
	uint64_t hash = 0;

	for (struct ptx ptx = ptx_start(text); ptx.token.size; ptx_next(&ptx))
		if (ptx_is(&ptx, ".loc"))
			ptx_skip_past(&ptx, 0, "\n");
		else if (!span_starts(ptx.token, "$L__"))
			hash = hash_bytes(hash, ptx.token.data, ptx.token.size);
	return hash;
}

/* Reads one thing outside any body: a kernel, a function, a block of data, or a single token. */
static const char *ptx_read_statement(struct ptx *ptx, struct span text, struct image *image,
                                      struct ptx_functions *functions)
{
	const unsigned char *start = ptx->token.data;
	size_t count = image->kernel_count;

	if (ptx_accept(ptx, ".visible") && !ptx->token.size)
		return ptx_cut;
	if (ptx_accept(ptx, ".func"))
		return ptx_read_function(ptx, functions);
	if (ptx_is(ptx, "{"))
		return ptx_skip_block(ptx) ? NULL : ptx_cut;
	if (ptx_accept(ptx, ".alias")) {
		ptx_note_function(functions, ptx->token, true);
		return NULL;
	}
	if (!ptx_accept(ptx, ".entry")) {
		/* After .visible comes a variable, which must have its end. */
		bool is_variable = start != ptx->token.data;

		while (is_variable && ptx->token.size && !ptx_is(ptx, ";") && !ptx_is(ptx, "{"))
			ptx_next(ptx);
		if (!is_variable)
			ptx_next(ptx);
		return is_variable && !ptx->token.size ? ptx_cut : NULL;
	}
	const char *problem = ptx_read_entry(ptx, image);
	if (!problem && image->kernel_count > count) {
		struct kernel *kernel = &image->kernels[count];

		kernel->place = (size_t)(start - text.data);
		kernel->footprint = (uint64_t)(ptx->block_end - start);
		kernel->code_hash = image->hashes_code
		                            ? ptx_hash_code((struct span){start, kernel->footprint})
		                            : 0;
	}
	return problem;
}

const char *ptx_read(struct span text, struct image *image)
{
	struct ptx ptx = ptx_start(text);
	struct ptx_functions functions = {0};
	struct image own = {0};

	image_find_toolkit(image, (struct span){text.data, (size_t)(ptx.token.data - text.data)});
	const char *problem = ptx_read_head(&ptx, &own);
	image->isa = own.isa;
	while (!problem && ptx.token.size)
		problem = ptx_read_statement(&ptx, text, image, &functions);
	if (!problem && !image->relocatable)
		image->unresolved = ptx_find_unresolved(text, &functions);
	ptx_free_functions(&functions);
	return problem;
}
