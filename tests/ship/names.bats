#!/usr/bin/env bats
# Whatever else lists our names, against the table in tools/config/names.c.
# shellcheck disable=SC2016 # the dollars are Make's, and the backticks Markdown's

load ../helper

# table KIND [WITH [WITHOUT]]: the names of that kind whose rows match one pattern, and not the other.
table() {
	kmk make names | grep -E "^($1) " | grep -E -- "${2-}" | grep -vE -- "${3:-^$}" | cut -d' ' -f2 | sort -u
}

# same WHAT NAMES EXPECTED: fails with the names that only one side has.
same() {
	[[ $3 ]] || fail "the table has nothing for $1"
	diff <(echo "$3") <(xargs -n1 <<<"$2" | sort -u) || fail "$1: < is only in the table, and > only there"
}

# holds_reference PAGE: each name leads a row of the page, and the page has no name of its own.
holds_reference() {
	local rows anywhere
	rows=$(sed -n 's/^| \(`[^|]*\)|.*/\1/p' "$1" |
		grep -oE '`([A-Z][A-Z_]* ?[`=]|\.[a-z0-9_]+`|kernels[a-z-]*`|build/NAME[.a-z]*`)' | tr -d '`= ')
	anywhere=$(grep -oE '\bKERNELS_[A-Z_]+|`kernels-[a-z-]+' "$1" | tr -d '`' | grep -vx KERNELS_DIR)
	same "the rows of $1" "$rows" "$(table 'variable|key|target')" &&
		same "the text of $1" "$rows $anywhere" "$(table 'variable|key|target')"
}

@test "the reference has a row for each variable, key and target, and no other" {
	local name
	holds_reference "$ROOT/docs/reference.md"
	for name in KERNELS_STRICT .max_glibc kernels-test NVCCFLAGS; do
		grep -v "^| \`${name}[\`=]" "$ROOT/docs/reference.md" >lacking.md
		run ! holds_reference lacking.md
		assert_line "< $name"
	done
	for name in KERNELS_TURBO .turbo kernels-turbo TURBO; do
		cat "$ROOT/docs/reference.md" - <<<"| \`$name\` | More. |" >inventing.md
		run ! holds_reference inventing.md
		assert_line "> $name"
	done
}

@test "the manual explains each option of each command, and uses no other" {
	local command option used
	while read -r _ option command; do
		[[ $option == --json ]] || cat "$ROOT"/docs/*.md |
			awk -v command="$command" '/^## / { inside = $NF == command } inside || index($0, "kmk " command)' |
			grep -qE -- "$option\b" || fail "the manual lacks $option of kmk $command"
	done < <(kmk make names | grep ^option)
	used=$(grep -hE '^\| `--' "$ROOT/docs/kmk.md" | cut -d'|' -f2 | grep -oE -- '--[a-z-]+' | sort -u)
	assert_equal "$(comm -13 <(table option) - <<<"$used")" ""
}

@test "the man page is what kmk make man writes" {
	sed '/^\.\\" begin/,/^\.\\" end/{/^\.\\"/!d}' "$ROOT/docs/kmk.1" >kmk.1
	kmk make man kmk.1
	diff "$ROOT/docs/kmk.1" kmk.1 || fail "run: kmk make man docs/kmk.1"
}

@test "kernels-help and each command's help explain every name" {
	local name command
	makefile
	build kernels-help
	for name in $(table 'variable|key|target'); do
		grep -qwF -- "$name" <<<"$output" || fail "kernels-help lacks $name"
	done
	while read -r _ name command; do
		kmk "$command" --help | grep -qE -- "^  $name " || fail "kmk $command --help lacks $name"
	done < <(kmk make names | grep ^option)
}

@test "the lists and targets that Make needs are those of the table" {
	use_fake_nvcc
	kernel k.cu
	makefile 'KERNELS_OBJECT = k.cu' include 'show: ; $(info $($(LIST)))@:'
	same kmk-lists "$(make show LIST=kmk-lists)" "$(table variable ' list')"
	same kmk-facts "$(make show LIST=kmk-facts)" "$(table variable read-only in-make)"
	same targets "$(make -pq show | grep -oE '^kernels[a-z-]*:' | tr -d :)" "$(table target kernels)"
	assert_equal "$(grep -oE 'KERNELS_[A-Z_]+' "$ROOT/kernels.mk" | sort -u | comm -13 <(table variable) -)" ""

	table variable KERNELS_ 'read-only|HOOKS|BUILD_DIR|DEBUG' | sed 's/$/ =/' >all.mk
	makefile export 'include all.mk' 'KERNELS_HOOKS = all' 'KERNELS_BUILD_DIR = out' include 'show: ; @env'
	same "what sub-makes get" "$(make show | grep -oE '^KERNELS_[A-Z_]+')" \
		"$(table variable KERNELS_ ' list|private|read-only|DEBUG')"
}
