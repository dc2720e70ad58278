#!/usr/bin/env bats
# Every option of nvcc is obeyed as nvcc obeys it, or refused by name. The witness is nvcc's own dry
# run: what the options add to each of its steps, they must add to ours.

load ../helper

TABLE=$FIXTURES/nvcc-options.txt

# Sets REAL to that release's nvcc, and the array SHORT to its options' short names by their long ones.
read_help() {
	need_toolkit "$1"
	REAL=$TOOLKIT/bin/nvcc
	declare -gA SHORT=()
	local long short
	while read -r long short; do
		SHORT[$long]=${short:-$long}
	done < <("$REAL" --help | sed -nE 's/^(--[^ ]+).*\((-[^ ]+)\) *$/\1 \2/p; t; s/^(--[^ ]+).*/\1/p')
	((${#SHORT[@]} > 100))

	use_fake_nvcc
	echo 'int x;' | cc -shared -x c - -o "$FAKE/lib/libcudart.so"
	export ARCH=80-real KERNELS_STEPS=0
	kernel k.cu
	put c.c 'int c;'
	put cxx.cpp 'int cxx;'
	mkdir headers system libraries
	touch empty k.o
	cc -c c.c && ar rc libraries/libmine.a c.o
	makefile 'KERNELS_SHARED = a' 'KERNELS_STATIC = a' 'a.sources = k.cu c.c cxx.cpp' 'a.rdc = 1' 'a.std = c++20'
}

# Standard input is commands. Prints each word after its program's name, spelled one way.
words() {
	sed -E 's/^#\$ //; /^[A-Z_a-z]+=/d; /^nvcc (warning|info)/d; s/"//g; s/ (-[DUI]|-isystem|-include|-Xlinker) / \1/g' |
		sed -E 's/-ftemplate-depth-/-ftemplate-depth=/; s/ -l:lib([a-z]+)\.so[^ ]*/ -l\1/g' |
		awk -v one="${1-}" '{ sub(/.*\//, "", $1); for (i = 2; i <= NF; i++) print (one ? one : $1), $i }' |
		grep -vE 'tmpxft|\.kmk|/tmp/|k\.o\.|a_dlink|^rm ' | sort -u
}

dry_run() {
	local steps
	steps=$("$REAL" --dryrun -std=c++20 --generate-code arch=compute_80,code=sm_80 "$@" 2>&1) || fail "nvcc refuses $*: $steps"
	echo "$steps"
}

# assert_covers WHAT OURS NAME ARGUMENT...: OURS has every word that OPTIONS add to the steps of
# that nvcc command, but for those that match EXCUSED. A NAME stands for the program of each step.
assert_covers() {
	dry_run "${@:4}" >plain.log
	dry_run "${OPTIONS[@]}" "${@:4}" >with.log
	local lacking
	lacking=$(comm -13 <(words "$3" <plain.log) <(words "$3" <with.log) | comm -23 - <(echo "$2") | sed -E "/${EXCUSED:-^$}/d")
	assert_equal "$1 lacks: $lacking" "$1 lacks: "
}

# The line of the last build's output that matches.
ours() {
	grep -E -m 1 -- "$1" <<<"$output" || fail "no command matches $1: $output"
}

# What the real nvcc would run for that command of ours.
our_steps() {
	local command
	eval "command=($(ours "$1"))"
	mkdir -p build/.kmk/temporary/{"$(grep -oP 'temporary/\K\w+' <<<"${command[*]}" | head -n 1)",}
	"$REAL" --dryrun "${command[@]:1}" 2>&1 | words
}

assert_obeyed() {
	local fate option value
	OPTIONS=()
	while read -r fate option value; do
		[[ $fate == "$1" && ${SHORT[$option]-} ]] || continue
		[[ $2 == long ]] || option=${SHORT[$option]}
		OPTIONS+=("$option" ${value:+"$value"})
	done <"$TABLE"
	build -B V=1 "a.flags=${OPTIONS[*]}"

	local rdc=(-rdc=true)
	[[ $1 == 1 ]] || rdc=()
	assert_covers "k.cu" "$(our_steps 'nvcc .* k\.cu')" "" "${rdc[@]}" -c k.cu
	# It gets the archive that -L and -l lead to, and our objects have other names.
	[[ $1 != 1 ]] || assert_line --regexp ' -dlink .*libraries/libmine\.a'
	EXCUSED=' -[Ll]|=k\.o' assert_covers "the device link" "$(our_steps 'nvcc .*-dlink')" "" -dlink k.o
	assert_covers "cxx.cpp" "$(ours ' cxx\.cpp -o' | words host)" host -c cxx.cpp
	# gcc warns of these in C.
	EXCUSED=-ftemplate assert_covers "c.c" "$(ours ' c\.c -o' | words host)" host -c c.c
	# A link has no use for a macro.
	EXCUSED=' -D' assert_covers "the link" "$(ours ' -shared ' | words host)" host -nodlink k.o
	assert_covers "the archive" "$(ours ' qcsD ' | words ar)" ar -lib k.o
}

check_release() {
	local option fate spelling group
	read_help "$1"
	for option in "${!SHORT[@]}"; do
		grep -qE -- " $option( |$)" "$TABLE" || fail "CUDA $1 has $option, which is not in $TABLE"
	done
	for group in 1 2 3; do
		for spelling in long short; do
			assert_obeyed $group $spelling
		done
	done
	while read -r fate option; do
		[[ $fate == refused && ${SHORT[$option]-} ]] || continue
		for spelling in "$option" "${SHORT[$option]}"; do
			run make "a.flags=$spelling"
			[[ $status != 0 && $output == *"a.flags has "*"'$spelling'"* ]] || fail "$spelling is not refused: $output"
		done
	done <"$TABLE"
}

@test "each option of CUDA 12.0 is obeyed or refused by name" {
	check_release 12.0
}

@test "each option of CUDA 13.5 is obeyed or refused by name" {
	check_release 13.5
}

@test "the options that cannot be given with the others" {
	use_fake_nvcc
	export ARCH=80
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_STATIC = a' 'a.sources = k.cu'
	build V=1 k.cu.flags=--compile-as-tools-patch a.flags=--lto KERNELS_FLAGS='--target-directory sbsa-linux --compiler-bindir g++'
	assert_line --regexp 'nvcc -target-dir sbsa-linux -ccbin g\+\+ .*--compile-as-tools-patch .* -ptx '
	assert_line --regexp 'nvcc -target-dir sbsa-linux -ccbin g\+\+ .* -dlink .*-dlto '
	refuses "a.flags has -target-dir" a.flags=-target-dir=sbsa-linux
	refuses "a.flags has -ccbin" a.flags=-ccbin=g++
}
