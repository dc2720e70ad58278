/* The copies of a preprocessed text that probe.h describes. */
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "bindings/probe.h"
#include "steps/preprocessed.h"

#define KERNEL_ATTRIBUTE "__attribute__((global))"
#define GRID_CONSTANT "__attribute__((grid_constant))"
#define USE_TEMPLATE                                                                               \
	"template <class... T> __attribute__((device)) void kmk_use(const volatile T &...) {}\n"

enum word_class {
	CLASS_NAME,
	CLASS_CALL,      /* a keyword whose parentheses hold no parameters */
	CLASS_TYPE_OF,   /* the same, and it gives a type */
	CLASS_BUILT_IN,  /* a part of a built-in type's name */
	CLASS_RECORD,    /* struct and its kin */
	CLASS_QUALIFIER, /* any other keyword that matters here */
};

/* One token at a time. A copy of it is a place to come back to. */
struct lexer {
	struct row row;
	const char *start, *end; /* of the token; equal at the end of the text */
	char sign;               /* its first character; 'a' for a word, and ';' at the end */
	bool saw_pack;           /* #pragma pack was passed */
};

HOT_LOOP static void lexer_next(struct lexer *lexer)
{
	const char *at = lexer->end;

	for (;;) {
		while (at < lexer->row.end && (*at == ' ' || *at == '\t' || *at == '\r'))
			at++;
		if (at < lexer->row.end)
			break;
		if (!row_next(&lexer->row)) {
			lexer->start = lexer->end = lexer->row.end = lexer->row.text_end;
			lexer->sign = ';';
			return;
		}
		at = lexer->row.start;
		if (*at == '#') {
			lexer->saw_pack |= starts_with(at, "#pragma pack");
			at = lexer->row.end;
		}
	}
	lexer->start = at;
	lexer->sign = *at;
	/* gcc spells a letter outside ASCII as \U000000e9. */
	if (is_name_character(*at) || *at == '\\') {
		lexer->sign = *at >= '0' && *at <= '9' ? '0' : 'a';
		while (is_name_character(*at) || *at == '\\')
			at++;
	} else if ((at[0] == ':' && at[1] == ':') || (at[0] == '-' && at[1] == '>')) {
		lexer->sign = '@';
		at += 2;
	} else {
		at = row_skip(&lexer->row, at);
	}
	lexer->end = at;
}

static struct lexer lexer_of(const struct buffer *text)
{
	struct lexer lexer = {.row = row_before(text)};

	lexer.end = lexer.row.end = lexer.row.next;
	lexer_next(&lexer);
	return lexer;
}

static bool lexer_ended(const struct lexer *lexer)
{
	return lexer->start == lexer->end;
}

HOT_LOOP static bool lexer_is(const struct lexer *lexer, const char *word)
{
	return *lexer->start == *word && starts_with(lexer->start, word) &&
	       lexer->start + strlen(word) == lexer->end;
}

/* From an opening bracket to the one that closes it. */
HOT_LOOP static void lexer_to_close(struct lexer *lexer)
{
	for (long depth = 0; !lexer_ended(lexer); lexer_next(lexer)) {
		char sign = lexer->sign;

		depth += (sign == '(' || sign == '[' || sign == '{') -
		         (sign == ')' || sign == ']' || sign == '}');
		if (depth <= 0)
			return;
	}
}

struct name_entry {
	enum word_class class;
	bool is_type, needed;
	size_t *declarations, count;
};

/* What is known of the word at hand; NULL if nothing is, unless `create` is set. */
HOT_LOOP static struct name_entry *names_entry(struct map *names, const struct lexer *lexer,
                                               bool create)
{
	static struct buffer word;

	word.size = 0;
	buffer_add_bytes(&word, lexer->start, (size_t)(lexer->end - lexer->start));

	struct name_entry *entry = map_get(names, word.data);
	if (!entry && create)
		map_put(names, copy_text(word.data), entry = allocate(sizeof(*entry)));
	return entry;
}

static struct map names_of_keywords(void)
{
	static const char *const keywords[] = {
		[CLASS_CALL] = "__attribute__ __attribute alignas _Alignas __declspec asm __asm "
			       "__asm__ static_assert _Static_assert noexcept throw sizeof",
		[CLASS_TYPE_OF] = "decltype __decltype typeof __typeof __typeof__",
		[CLASS_BUILT_IN] = "void bool char short int long float double signed unsigned "
				   "wchar_t char16_t char32_t __int128",
		[CLASS_RECORD] = "struct class union enum",
		[CLASS_QUALIFIER] =
			"const volatile __restrict __restrict__ typename template "
			"static extern inline __inline __inline__ constexpr consteval "
			"auto typedef using operator final requires __extension__ public private "
			"protected virtual true false",
	};
	struct map names = {0};

	for (size_t class = CLASS_CALL; class < COUNT_OF(keywords); class ++) {
		struct list words = list_split(keywords[class], " ");
		struct name_entry *entry = allocate(sizeof(*entry));

		entry->class = (enum word_class) class;
		for (size_t i = 0; i < words.count; i++)
			map_put(&names, words.items[i], entry);
	}
	return names;
}

static enum word_class class_of(struct map *names, const struct lexer *lexer)
{
	const struct name_entry *entry =
		lexer->sign == 'a' ? names_entry(names, lexer, false) : NULL;

	return entry ? entry->class : CLASS_NAME;
}

/* One at the scope of a namespace. The brace that opens or closes a namespace counts as one too. */
struct outer_declaration {
	struct lexer first;
	const char *end;    /* where a function's body starts, if that is dropped */
	const char *ending; /* what stands for that body */
	bool kept;
};

/* What the tokens of a declaration have shown so far, outside all brackets. */
struct declaration_head {
	bool is_kernel, is_template, is_operator, is_type, is_enum, has_record;
	bool is_function, is_member, has_value;
	bool is_evaluated; /* its body can decide a type: it is constexpr, or its result is auto */
	bool declares;     /* the next name may be one that it declares */
	long angle;
};

struct slicer {
	struct map names;
	struct outer_declaration *declarations;
	size_t count;
	size_t *queue, queued; /* those that are kept, and whose words are yet to be followed */
};

static void slicer_keep(struct slicer *slicer, size_t index)
{
	if (slicer->declarations[index].kept)
		return;
	slicer->declarations[index].kept = true;
	slicer->queue = grow(slicer->queue, slicer->queued, sizeof(index));
	slicer->queue[slicer->queued++] = index;
}

/* Notes that the declaration at hand is needed wherever this word is. */
static void slicer_declare(struct slicer *slicer, const struct lexer *word, bool is_type)
{
	struct name_entry *entry = names_entry(&slicer->names, word, true);

	if (entry->class != CLASS_NAME)
		return;
	entry->is_type |= is_type;
	entry->declarations = grow(entry->declarations, entry->count, sizeof(size_t));
	entry->declarations[entry->count++] = slicer->count - 1;
}

/* For a declaration whose own name will not do: it goes with the types, or all words, in it. */
static void slicer_declare_all(struct slicer *slicer, struct lexer lexer, const char *end,
                               bool only_types)
{
	for (; lexer.start < end; lexer_next(&lexer)) {
		const struct name_entry *entry =
			lexer.sign == 'a' ? names_entry(&slicer->names, &lexer, !only_types) : NULL;

		if (entry && (entry->is_type || !only_types))
			slicer_declare(slicer, &lexer, false);
		if (lexer.sign == '{')
			lexer_to_close(&lexer);
	}
}

static void head_keyword(struct declaration_head *head, struct lexer *lexer)
{
	head->is_template |= lexer_is(lexer, "template");
	head->is_evaluated |= lexer_is(lexer, "constexpr") || lexer_is(lexer, "consteval") ||
	                      lexer_is(lexer, "auto");
	head->is_type |= lexer_is(lexer, "typedef") || lexer_is(lexer, "using");
	if (!lexer_is(lexer, "operator"))
		return;
	head->is_operator = true;
	head->declares = false;
	/* Its sign is no bracket and no =. */
	for (struct lexer next = *lexer; lexer_next(&next), !strchr("(;", next.sign);)
		*lexer = next;
}

/* Whether this can come after a name that is declared. Template arguments may come first. */
static bool follows_a_name(struct slicer *slicer, struct lexer lexer)
{
	for (long angle = 0; (angle || lexer.sign == '<') && !strchr(";{", lexer.sign);
	     lexer_next(&lexer)) {
		angle += (lexer.sign == '<') - (lexer.sign == '>');
		lexer_to_close(&lexer);
	}
	return strchr("(;,=[{:", lexer.sign) || lexer_is(&lexer, "final") ||
	       class_of(&slicer->names, &lexer) == CLASS_CALL;
}

/* Takes the word at hand, with the parentheses that belong to it if it is a keyword. */
HOT_LOOP static void head_word(struct slicer *slicer, struct declaration_head *head,
                               struct lexer *lexer, char previous)
{
	enum word_class class = class_of(&slicer->names, lexer);
	struct lexer next = *lexer;

	lexer_next(&next);
	if (class == CLASS_CALL || class == CLASS_TYPE_OF) {
		head->is_kernel |= starts_with(lexer->start, KERNEL_ATTRIBUTE);
		head->is_evaluated |= class == CLASS_TYPE_OF && !head->is_function;
		if (next.sign == '(') {
			*lexer = next;
			lexer_to_close(lexer);
		}
	} else if (head->angle) {
		return;
	} else if (class == CLASS_RECORD) {
		head->has_record = head->is_type = true;
		head->is_enum |= lexer_is(lexer, "enum");
	} else if (class == CLASS_QUALIFIER) {
		head->is_member |= previous == '@' && lexer_is(lexer, "operator");
		head_keyword(head, lexer);
	} else if (class == CLASS_NAME && head->declares && follows_a_name(slicer, next)) {
		head->is_member |= (previous == '@' || previous == '~') && next.sign == '(';
		slicer_declare(slicer, lexer, head->is_type);
	}
}

/* The names inside brackets that count: an enum's values, and the f of (*f). */
static void head_brackets(struct slicer *slicer, struct declaration_head *head, struct lexer *lexer)
{
	struct lexer inner = *lexer;
	bool enumerates = lexer->sign == '{' && head->is_enum, points = false;

	lexer_to_close(lexer);
	if (inner.sign == '(' && head->declares && !head->angle) {
		lexer_next(&inner);
		points = inner.sign == '*' || inner.sign == '&';
	}
	for (char previous = 0; (enumerates || points) && inner.start < lexer->start;
	     previous = inner.sign, lexer_next(&inner))
		if (inner.sign == 'a' && (points || previous == '{' || previous == ','))
			slicer_declare(slicer, &inner, points && head->is_type);
}

/* The lexer is on a closing brace. Whether the declaration ends there, with a function's body. */
static bool head_ends_at_brace(const struct declaration_head *head, struct lexer lexer)
{
	lexer_next(&lexer);
	if (head->angle)
		return lexer.sign != ';';
	return head->is_function && !head->has_value && lexer.sign != ',' && lexer.sign != '{';
}

static void head_sign(struct declaration_head *head, char sign)
{
	if (sign == '<' || (sign == '>' && head->angle))
		head->angle += (sign == '<' && !head->has_value) - (sign == '>');
	if (head->angle)
		return;
	head->is_function |=
		sign == ')' && !head->has_value && (head->declares || head->is_operator);
	head->has_value |= sign == '=';
	if (sign == ')' || sign == '=' || sign == ':')
		head->declares = false;
	if (sign == '}' || (sign == ',' && (head->has_value || !head->has_record)))
		head->declares = true;
}

/* Reads one declaration, and leaves the lexer on its last token. */
static void slicer_read(struct slicer *slicer, struct lexer *lexer)
{
	struct outer_declaration *declaration = &slicer->declarations[slicer->count - 1];
	struct declaration_head head = {.declares = true};
	const char *body = NULL;

	for (char previous = 0; lexer->sign != ';'; previous = lexer->sign, lexer_next(lexer)) {
		const char *start = lexer->start;

		if (lexer->sign == 'a') {
			head_word(slicer, &head, lexer, previous);
			continue;
		}
		if (strchr("([{", lexer->sign))
			head_brackets(slicer, &head, lexer);
		if (lexer->sign == '}' && head_ends_at_brace(&head, *lexer)) {
			body = start;
			break;
		}
		head_sign(&head, lexer->sign);
	}
	declaration->end = lexer->end;
	if (body && (head.is_kernel || (!head.is_evaluated && !head.angle))) {
		declaration->end =
			head.is_member && !head.is_kernel ? declaration->first.start : body;
		declaration->ending = head.is_kernel ? "{}" : head.is_member ? NULL : ";";
	}
	/* A < that compares has hidden its name. */
	if (head.is_operator || head.angle)
		slicer_declare_all(slicer, declaration->first, body ? body : lexer->end,
		                   !head.angle);
	if (head.is_kernel || (head.is_operator && head.is_template && !head.is_member &&
	                       !lexer->row.in_system_header))
		slicer_keep(slicer, slicer->count - 1);
}

/* Passes `namespace n {`, `extern "C" {`, `}` or `using namespace n;`, which are always kept. */
static bool lexer_pass_scope(struct lexer *lexer)
{
	struct lexer next = *lexer;
	bool uses = lexer_is(lexer, "using");

	if (lexer_is(lexer, "extern")) {
		lexer_next(&next);
		lexer_next(&next);
	} else if (uses || lexer_is(lexer, "inline")) {
		lexer_next(&next);
	}
	if (lexer_is(&next, "namespace")) {
		while (!strchr("{;", next.sign))
			lexer_next(&next);
	} else if (lexer->sign != '}' && (next.sign != '{' || uses)) {
		return false;
	}
	*lexer = next;
	return true;
}

static void slicer_follow(struct slicer *slicer, const struct outer_declaration *declaration)
{
	for (struct lexer lexer = declaration->first; lexer.start < declaration->end;
	     lexer_next(&lexer)) {
		struct name_entry *entry =
			lexer.sign == 'a' ? names_entry(&slicer->names, &lexer, false) : NULL;

		for (size_t i = 0; entry && !entry->needed && i < entry->count; i++)
			slicer_keep(slicer, entry->declarations[i]);
		if (entry)
			entry->needed = true;
	}
}

/* Copies each #pragma pack that lies between two places, for which `row` is before the first. */
static void copy_pack_pragmas(struct buffer *to, struct row row, const char *end)
{
	while (row_next(&row) && row.start < end)
		if (starts_with(row.start, "#pragma pack"))
			buffer_printf(to, "\n%.*s\n", (int)(row.end - row.start), row.start);
}

/* White space between tokens shrinks to one blank, so that moving code changes nothing. */
static void slice_copy(struct buffer *to, const struct outer_declaration *declaration)
{
	struct lexer lexer = declaration->first;

	while (lexer.start < declaration->end) {
		struct lexer before = lexer;

		buffer_add_bytes(to, lexer.start, (size_t)(lexer.end - lexer.start));
		lexer.saw_pack = false;
		lexer_next(&lexer);
		if (lexer.saw_pack && lexer.start < declaration->end)
			copy_pack_pragmas(to, before.row, lexer.start);
		if (lexer.start != before.end && lexer.start < declaration->end)
			buffer_add(to, " ");
	}
	buffer_printf(to, "%s\n", declaration->ending ? declaration->ending : "");
}

/* Headers for later archs bring more extern "C" blocks, which must not tell the slices apart. */
static void slicer_drop_empty_blocks(struct slicer *slicer)
{
	size_t *open = allocate((slicer->count + 1) * sizeof(*open)), depth = 0, last = 0;

	for (size_t i = 0; i < slicer->count; i++) {
		struct outer_declaration *declaration = &slicer->declarations[i];

		if (declaration->first.sign == '}' && depth) {
			struct outer_declaration *opener = &slicer->declarations[open[--depth]];

			if (last <= open[depth] && lexer_is(&opener->first, "extern"))
				opener->kept = declaration->kept = false;
		} else if (declaration->kept && declaration->end[-1] == '{') {
			open[depth++] = i;
			continue;
		}
		last = declaration->kept ? i : last;
	}
	free(open);
}

/*
 * A declaration is kept if a kept one has a word that it may declare, so every overload and
 * specialisation comes along. An operator has no name, and goes with the types that it mentions.
 */
struct buffer text_slice(const struct buffer *text)
{
	struct slicer slicer = {.names = names_of_keywords()};
	struct buffer slice = {0};
	struct lexer lexer = lexer_of(text);

	for (; !lexer_ended(&lexer); lexer_next(&lexer)) {
		slicer.declarations =
			grow(slicer.declarations, slicer.count, sizeof(*slicer.declarations));

		struct outer_declaration *declaration = &slicer.declarations[slicer.count++];
		*declaration = (struct outer_declaration){.first = lexer};
		if (lexer_pass_scope(&lexer)) {
			declaration->end = lexer.end;
			declaration->kept = true;
		} else {
			slicer_read(&slicer, &lexer);
		}
	}
	while (slicer.queued)
		slicer_follow(&slicer, &slicer.declarations[slicer.queue[--slicer.queued]]);
	slicer_drop_empty_blocks(&slicer);

	struct row pragmas = row_before(text);
	buffer_add(&slice, "# 1 \"slice.cu\" 3\n");
	for (size_t i = 0; i < slicer.count; i++) {
		const struct outer_declaration *declaration = &slicer.declarations[i];

		if (!declaration->kept)
			continue;
		if (lexer.saw_pack)
			copy_pack_pragmas(&slice, pragmas, declaration->first.start);
		slice_copy(&slice, declaration);
		for (struct row row = pragmas;
		     lexer.saw_pack && row_next(&row) && row.start < declaration->end;)
			pragmas = row;
	}
	free(slicer.declarations);
	return slice;
}

/* For making the kernels use their parameters. */
struct hollower {
	struct map names;
	struct buffer text, uses;
	const char *copied; /* how far the original has been */
	size_t unnamed;
};

static void hollower_copy_to(struct hollower *hollower, const char *end)
{
	for (const char *found; (found = memmem(hollower->copied, (size_t)(end - hollower->copied),
	                                        GRID_CONSTANT, strlen(GRID_CONSTANT)));
	     hollower->copied = found + strlen(GRID_CONSTANT))
		buffer_add_bytes(&hollower->text, hollower->copied,
		                 (size_t)(found - hollower->copied));
	buffer_add_bytes(&hollower->text, hollower->copied, (size_t)(end - hollower->copied));
	hollower->copied = end;
}

/* Reads up to the , or ) after a parameter. If that may be a struct by value, notes a use of it. */
static void hollower_parameter(struct hollower *hollower, struct lexer *lexer)
{
	bool by_value = true, typed = false, is_pack = false, has_default = false;
	const char *name = NULL, *end = NULL;
	char previous = 0;

	for (long angle = 0; !strchr(angle ? ");" : ",);", lexer->sign); lexer_next(lexer)) {
		enum word_class class = class_of(&hollower->names, lexer);
		bool is_wide = lexer_is(lexer, "__int128");
		char sign = lexer->sign;

		has_default |= sign == '=' && !angle;
		if (!angle && !has_default) {
			if (sign == 'a' && class == CLASS_NAME && typed && previous != '@')
				name = copy_span(lexer->start, (size_t)(lexer->end - lexer->start));
			typed |= (sign == 'a' && class == CLASS_NAME) || class == CLASS_TYPE_OF ||
			         lexer_is(lexer, "auto") || is_wide;
			is_pack |= sign == '.';
			by_value &= class != CLASS_BUILT_IN && sign != '*' && sign != '&' &&
			            (!strchr("([", sign) || previous == 'k');
			by_value |= is_wide;
		}
		angle += (sign == '<' && previous == 'a') - (sign == '>' && angle);
		if (strchr("([{", sign))
			lexer_to_close(lexer);
		end = has_default ? end : lexer->end;
		if (!lexer_is(lexer, "template"))
			previous = class == CLASS_CALL || class == CLASS_TYPE_OF ? 'k' : sign;
	}
	if (!by_value || !typed || !end)
		return;
	if (!name) {
		name = format(UNNAMED_PARAMETER "%zu", hollower->unnamed++);
		hollower_copy_to(hollower, end);
		buffer_printf(&hollower->text, " %s", name);
	}
	buffer_printf(&hollower->uses, "::kmk_use(%s%s);", name, is_pack ? "..." : "");
}

/* From a kernel's attribute to the brace that opens its body, or to the end of a declaration. */
static void hollower_head(struct hollower *hollower, struct lexer *lexer, bool notes_uses)
{
	bool after_call = false, has_parameters = false, constrained = false, requires = false;

	for (long angle = 0; lexer->sign != ';'; lexer_next(lexer)) {
		enum word_class class = class_of(&hollower->names, lexer);

		if (lexer->sign == '{' && !requires)
			return;
		/* The second of these opens an expression that has braces of its own. */
		requires =
			lexer_is(lexer, "requires") ? constrained : requires && lexer->sign != '{';
		constrained |= lexer_is(lexer, "requires");
		angle += (lexer->sign == '<') - (lexer->sign == '>' && angle);
		if (lexer->sign == '(' && !after_call && !angle && !has_parameters && notes_uses) {
			has_parameters = true;
			while (!strchr(");", lexer->sign)) {
				lexer_next(lexer);
				hollower_parameter(hollower, lexer);
			}
		} else if (strchr("([{", lexer->sign)) {
			lexer_to_close(lexer);
		}
		after_call = class == CLASS_CALL || class == CLASS_TYPE_OF;
	}
}

struct buffer text_for_probe(const struct buffer *text, bool keep_bodies)
{
	struct hollower hollower = {.names = names_of_keywords(), .copied = text->data};
	struct lexer lexer = lexer_of(text);

	hollower_copy_to(&hollower, lexer.start);
	buffer_add(&hollower.text, USE_TEMPLATE);
	for (; !lexer_ended(&lexer); lexer_next(&lexer)) {
		if (*lexer.start != '_' || !starts_with(lexer.start, KERNEL_ATTRIBUTE))
			continue;

		struct lexer body = lexer;
		hollower_head(&hollower, &body, false);
		if (body.sign != '{')
			continue;
		hollower.uses.size = 0;
		hollower_head(&hollower, &lexer, true);
		hollower_copy_to(&hollower, lexer.end);
		buffer_add_bytes(&hollower.text, buffer_text(&hollower.uses), hollower.uses.size);
		if (keep_bodies)
			continue;
		lexer_to_close(&lexer);
		copy_pack_pragmas(&hollower.text, body.row, lexer.start);
		buffer_printf(&hollower.text, "\n# %lu %.*s%s\n", lexer.row.line,
		              (int)lexer.row.file_size, lexer.row.file,
		              lexer.row.in_system_header ? " 3" : "");
		hollower.copied = lexer.start;
	}
	hollower_copy_to(&hollower, lexer.start);
	return hollower.text;
}
