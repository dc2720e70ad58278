#!/usr/bin/env bats
# kmk diff: binaries, build folders and saved baselines.

load ../helper
load ../fixtures/images/helper

CHANGES='[.changes[] | [.change, .kernel, .old, .new, .regression]]'

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	nvcc -cubin -arch=sm_90 "$IMAGES/resources.cu" -o resources.cubin
	sed -e 's/tile\[1000\]/tile[1100]/; s/short index/long index/; s/void idle/void rest/' \
		"$IMAGES/resources.cu" >changed.cu
	nvcc -cubin -arch=sm_90 changed.cu -o changed.cubin
	kmk inspect --json resources.cubin >saved.json
}

# KERNEL EDIT: a copy of the baseline in which jq has edited one kernel.
edit_baseline() {
	jq "(.files[0].images[0].kernels[] | select(.name == \"$1\")) |= ($2)" saved.json >edited.json
}

# FOLDER FILE=STATUS...
write_manifest() {
	printf '%s\n' "${@:2}" | jq -Rn '{schema: 1, outputs: [inputs | split("=") |
		{path: .[0], status: .[1]}]}' >"$1/kernels.json"
}

@test "a file does not differ from itself or its baseline" {
	run -0 kmk diff resources.cubin resources.cubin
	assert_output '10 kernels compared: 0 changes, 0 regressions'
	run -0 kmk diff saved.json resources.cubin
	assert_output '10 kernels compared: 0 changes, 0 regressions'
}

@test "more shared memory, a new layout and a lost kernel are regressions" {
	run -1 kmk diff resources.cubin changed.cubin
	assert_line --regexp '^REGRESSION +shared +4000 +4400 +changed.cubin +sm_90 +tiled$'
	assert_line --regexp '^REGRESSION +params +0:1 16:16 32:2 40:8 +0:1 16:16 32:8 40:8 .* mixed$'
	assert_line --regexp '^REGRESSION +removed .* idle$'
	assert_line --regexp '^ok +added .* rest$'
	assert_equal "$(kmk_json . diff saved.json changed.cubin)" \
		"$(kmk_json . diff resources.cubin changed.cubin)"
}

@test "using less is a change, and no regression" {
	edit_baseline spilling '.registers = 70'
	run -0 kmk diff edited.json resources.cubin --json
	assert_equal "$(jq -c "$CHANGES" <<<"$output")" '[["registers","spilling",70,64,false]]'
}

@test "a tolerance is an amount or a share, for one resource or for all" {
	edit_baseline spilling '.registers = 50'
	for tolerance in 14 28% registers=14 'stack=0,Registers=28%'; do
		run -0 kmk diff edited.json resources.cubin --tolerance "$tolerance"
		assert_line --regexp '^allowed +registers +50 +64 '
	done
	for tolerance in 13 27.9% stack=100 100,registers=1; do
		run -1 kmk diff edited.json resources.cubin --tolerance "$tolerance"
	done
}

@test "--allow excuses only the changes that it names" {
	run -1 kmk diff resources.cubin changed.cubin --allow removed,shared,registers
	run -0 kmk diff resources.cubin changed.cubin --allow removed,shared,registers --allow params
}

@test "a stack that loses its bound is a regression at any tolerance" {
	edit_baseline stacked '.stack = null'
	run -1 kmk diff saved.json edited.json --tolerance 1000%
	assert_line --regexp '^REGRESSION +stack +1200 +\? '
}

@test "tighter launch bounds and another cluster are regressions, and looser bounds are not" {
	edit_baseline tiled '.max_threads = 256'
	run -1 kmk diff edited.json saved.json
	assert_line --regexp 'launch +up to 256 threads +up to 128 threads '
	run -0 kmk diff saved.json edited.json
	edit_baseline clustered '.cluster = null'
	run -1 kmk diff saved.json edited.json
}

@test "a lost arch is one regression, not one for each kernel" {
	write_ptx a.ptx sm_80 8.0 one two
	write_ptx b.ptx sm_90 8.0 one two
	run kmk_json '[.changes[] | [.change, .arch, .kernel]]' diff a.ptx b.ptx
	assert_output '[["removed","compute_80",null],["added","compute_90",null]]'
}

@test "a static kernel is the same kernel when built in another folder" {
	mkdir here there
	echo 'static __global__ void k() {} namespace { __global__ void j() {} }
		void run() { k<<<1, 1>>>(); j<<<1, 1>>>(); }' | tee here/k.cu >there/k.cu
	for folder in here there; do
		nvcc -cubin -rdc=true -arch=sm_80 "$PWD/$folder/k.cu" -o $folder.cubin
	done
	run -0 kmk diff here.cubin there.cubin
	assert_output '2 kernels compared: 0 changes, 0 regressions'
}

@test "build folders pair their outputs by path, and a skipped one is a regression" {
	mkdir -p old/a old/b new/a new/b
	for folder in old new; do
		write_ptx $folder/a/k.ptx sm_80 8.0 in_a
		write_ptx $folder/b/k.ptx sm_80 8.0 in_b
	done
	cp resources.cubin old/r.cubin
	touch new/r.cubin
	write_manifest old a/k.ptx=built b/k.ptx=built r.cubin=built
	write_manifest new r.cubin=skipped b/k.ptx=built a/k.ptx=built
	jq '.outputs += [{name: "member", path: null, status: "skipped"}]' old/kernels.json >more.json
	mv more.json old/kernels.json
	kmk inspect --json old/ >old.json
	for old in old old.json old/kernels.json; do
		run -1 kmk diff $old new
		assert_line --regexp '^REGRESSION +removed +not built +old/r.cubin'
		assert_line '2 kernels compared: 1 change, 1 regression'
	done
	run -0 kmk diff new old
	run -0 kmk diff old.json new/b/k.ptx
	run -2 kmk diff old.json resources.cubin
}

@test "a baseline saved with CRLF, a byte order mark and escapes reads the same" {
	{ printf '\xef\xbb\xbf' && jq . saved.json | sed 's/"scale"/"\\u0073cale"/; s/$/\r/'; } >windows.json
	run -0 kmk diff windows.json resources.cubin
	assert_output '10 kernels compared: 0 changes, 0 regressions'
}

@test "a baseline needs only the least fields, and may have unknown ones" {
	jq '.later = [1] | .files[0] |= {path, images: [.images[] | {kind, arch, size,
		kernels: [.kernels[] | {name, registers, stack, shared, params, later: {}}]}]}' saved.json >least.json
	run -0 kmk diff least.json resources.cubin
	assert_output '10 kernels compared: 0 changes, 0 regressions'
	run -1 kmk diff least.json changed.cubin
}

@test "the baseline kept from schema 1 still works, and all its fields are still written" {
	cp "$IMAGES/signatures.ptx" .
	kmk inspect --json resources.cubin signatures.ptx >now.json
	# Another toolkit may assign registers differently.
	run -0 kmk diff "$IMAGES/baseline-1.json" now.json --allow registers,stack,spills
	assert_line --partial '14 kernels compared'
	run -0 kmk diff "$IMAGES/baseline-1.json" signatures.ptx
	assert_output '4 kernels compared: 0 changes, 0 regressions'
	fields='[paths | map(strings | select(test("^[a-z]"))) | join(".")] | unique[]'
	run comm -23 <(jq -r "$fields" "$IMAGES/baseline-1.json") <(jq -r "$fields" now.json)
	assert_output ""
}

@test "a baseline that cannot be trusted is refused" {
	jq '.schema = 2' saved.json >newer.json
	assert_refused 'schema 2, and this kmk reads up to 1; use a newer kmk' newer.json diff saved.json
	head -c 900 saved.json >cut.json
	assert_refused 'bad JSON on line 4: it is cut short' cut.json diff saved.json
	kmk inspect --list --json resources.cubin >list.json
	assert_refused 'without --list' list.json diff saved.json
	edit_baseline scale '.registers = "12"'
	assert_refused '"registers" of the kernel scale' edited.json diff saved.json
	echo '{"name": "package"}' >other.json
	assert_refused 'no schema' other.json diff saved.json
	mkdir empty
	assert_refused 'no kernels.json' empty diff saved.json
}

@test "instructions and code size are shown, and fail only when a tolerance names them" {
	edit_baseline scale '.instructions -= 4 | .code_size -= 128'
	for rules in '' '--tolerance 0' '--tolerance instructions=4'; do
		# shellcheck disable=SC2086 # the rules are words
		run -0 kmk diff edited.json resources.cubin $rules
		assert_line --regexp '^allowed +instructions .* scale$'
	done
	run -1 kmk diff edited.json resources.cubin --tolerance instructions=3
	run -1 kmk diff edited.json resources.cubin --tolerance code_size=0
	edit_baseline scale 'del(.instructions, .code_size)'
	run -0 kmk diff edited.json resources.cubin --tolerance instructions=0
	assert_output '10 kernels compared: 0 changes, 0 regressions'
}

@test "static and anonymous template arguments are the same in another folder, however long the name" {
	local name=a_source_whose_name_is_so_long_that_the_length_of_its_namespace_has_three_digits_in_the_mangling_and_is_over_one_hundred_and_twenty.cu
	put here/$name 'static __device__ float half(float x) { return x / 2; }' \
		'namespace v2 { namespace { __device__ float twice(float x) { return x * 2; } struct tag; } }' \
		'template <float (*F)(float), class T> __global__ void apply(float *p) { *p = F(*p); }' \
		"struct $(printf 'n%.0s' {1..1100}); typedef $(printf 'n%.0s' {1..1100}) undemangled;" \
		'void run(float *p) { apply<half, int><<<1, 1>>>(p); apply<v2::twice, v2::tag><<<1, 1>>>(p);' \
		'apply<half, undemangled><<<1, 1>>>(p); }'
	cp -r here there
	for folder in here there; do
		nvcc -ptx -arch=sm_80 "$PWD/$folder/$name" -o $folder.ptx
	done
	run -1 cmp here.ptx there.ptx
	run -0 kmk diff here.ptx there.ptx
	assert_output '3 kernels compared: 0 changes, 0 regressions'
}

@test "static kernels of one name are paired by likeness, whatever order they were linked in" {
	write_ptx one.ptx sm_80 8.0 k
	sed 's/k()/k(.param .u32 n)/' one.ptx >two.ptx
	ar rc forwards.a one.ptx two.ptx
	ar rc backwards.a two.ptx one.ptx
	run -0 kmk diff forwards.a backwards.a
	assert_output '2 kernels compared: 0 changes, 0 regressions'
	run -1 kmk diff forwards.a two.ptx
	assert_line '1 kernel compared: 1 change, 1 regression'
}
