#!/usr/bin/env bats
# A polite guest in other people's makefiles.
# shellcheck disable=SC2016 # the dollars are Make's
# bats file_tags=quick

load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	export ARCH=80
	put k.cuh 'int from_header;'
	kernel k.cu '#include "k.cuh"'
}

# A whole life cycle, with the given lines in the makefile and $OPTIONS on the command line.
lives_with() {
	local options
	read -ra options <<<"${OPTIONS-}"
	makefile "$@" 'KERNELS_CUBIN = k.cu' 'KERNELS_STATIC = lib' 'lib.sources = k.cu'
	build "${options[@]}"
	assert_equal "$(grep -vc '^\[' <<<"$output")" 1
	assert_jobs "CUBIN k (sm_80)" "NVCC k.cu" "STATIC liblib.a"
	touch k.cuh
	assert_settled "${options[@]}"
	assert_output "kernels: 0 built, 3 up to date, 0 skipped, 0 failed"
	build "${options[@]}" clean
	assert_output ""
	[[ ! -e build ]]
}

@test "special targets and a bare export change nothing" {
	lives_with .ONESHELL: .SECONDEXPANSION: .DELETE_ON_ERROR: .SECONDARY: export
	lives_with .POSIX:
	lives_with .NOTPARALLEL: .SUFFIXES: '.RECIPEPREFIX = >'
}

@test "another SHELL, even one that is no shell, changes nothing" {
	lives_with 'SHELL = /bin/bash' '.SHELLFLAGS = -euo pipefail -c'
	lives_with 'SHELL = /bin/false' '.SHELLFLAGS = -x'
	# Make then runs every command through the shell. A lost request would start sub-makes without end.
	lives_with 'IFS = :' '$(if $(filter 2,$(MAKELEVEL)),$(error too deep))'
}

@test "-r, -R, -e, -O and --warn-undefined-variables change nothing" {
	# Make 4.4.1 warns of this variable of its own, in any makefile.
	GNUMAKEFLAGS='' OPTIONS="-r -R --warn-undefined-variables" lives_with
	OPTIONS="-e -j2 -Otarget" lives_with
}

@test "the host keeps its default goal, before or after the include" {
	makefile 'first: ; @echo first' 'KERNELS_PTX = k.cu'
	build
	assert_output first
	makefile 'KERNELS_PTX = k.cu' include 'later: ; @echo later'
	build
	assert_output later
}

@test "all and clean are joined in either colon form, unless KERNELS_HOOKS is empty" {
	for colon in : ::; do
		makefile 'KERNELS_PTX = k.cu' include "all$colon ; @echo host all" "clean$colon ; @echo host clean"
		build
		assert_line "host all"
		assert_jobs "PTX k"
		build clean
		assert_output "host clean"
		[[ ! -e build ]]
	done
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_HOOKS =' include 'all: ; @echo host all'
	build
	assert_output "host all"
}

@test "it sets no variable but its own, and exports none" {
	local show='show: ; @$(info $(sort $(filter-out kmk-% KERNELS_%,$(.VARIABLES))) $(SHELL) $(MAKEFLAGS) $(CC))env | grep -v ^MAKEFILE_LIST= | sort'
	put Makefile export 'KERNELS_PTX = k.cu' 'unexport KERNELS_PTX' "$show"
	build
	local alone=$output
	makefile export 'KERNELS_PTX = k.cu' include "$show"
	build
	assert_output "$alone"
}

@test "a goal that needs no kernels hears nothing of a missing nvcc, a bad setting or an unwritable folder" {
	makefile 'KERNELS_PTX = k.cu gone.cu' 'k.cu.flgs = 1' include 'docs: ; @echo docs' 'app: $(KERNELS_OUTPUTS) ; @echo app'
	build docs NVCC=/nonexistent
	assert_output docs
	build docs BUILD_DIR=/proc/none
	assert_output docs
	refuses "there is no key .flgs" app
	refuses "cannot write to /proc/none" app BUILD_DIR=/proc/none
}

@test "clean and a build can share one invocation, also under -j" {
	makefile 'KERNELS_PTX = k.cu' include 'app: $(KERNELS_OUTPUTS) ; cp $< $@' 'clean: ; rm -rf build app' 'again: clean app'
	build
	for goals in "-j4 clean all app" "again" "kernels-clean build/k.ptx"; do
		# shellcheck disable=SC2086 # several goals
		build $goals
		assert_jobs "PTX k"
		cmp app build/k.ptx
	done
	build all clean
	[[ ! -e build ]]
}

@test "generated sources and headers are made first, and remade" {
	put gen.cu '#include "made.h"' '#include <patterned.h>' 'int generated = VALUE;'
	put copied.in 'int copied;'
	put value 1
	makefile 'KERNELS_PTX = gen.cu build/copied.cu' 'KERNELS_FLAGS = -Ibuild/include' include '.DEFAULT_GOAL = kernels' \
		'build/copied.cu: copied.in ; cp $< $@' \
		'build/include/made.h: value ; mkdir -p $(@D) && sleep 0.1 && echo "#define VALUE $$(cat $<)" >$@' \
		'build/include/p%.h: ; mkdir -p $(@D) && touch $@'
	build -j4
	grep -q 'generated = 1' build/gen.ptx
	assert_settled
	put value 2
	put copied.in 'int again;'
	build -j4
	grep -q again build/copied.ptx
	grep -q 'generated = 2' build/gen.ptx
	touch value
	build
	assert_jobs
	assert_settled
	put value 3
	build
	grep -q 'generated = 3' build/gen.ptx
	rm -r build/include
	build
	assert_jobs
}

@test ".needs orders a step that no #include names" {
	kernel k.cu '#define NAME "made.h"' '#include NAME'
	makefile 'KERNELS_STATIC = lib' 'lib.sources = k.cu' 'lib.needs = generate' include '.DEFAULT_GOAL = kernels' \
		'.PHONY: generate' 'generate: ; @sleep 0.1; echo "int made;" >made.h'
	build -j4
	build
	assert_jobs
}

@test "a match-anything rule still remakes a source in a large project" {
	for i in {1..17}; do kernel "k$i.cu"; done
	put gen.cu.in 'int first;'
	makefile 'KERNELS_PTX = $(wildcard k*.cu) gen.cu' include '%: %.in ; cp $< $@'
	build build/gen.ptx
	put gen.cu.in 'int second;'
	build build/gen.ptx
	grep -q second build/gen.ptx
}

@test "an out-of-tree build works through -C and -f, by path or by VPATH, and writes nothing beside the sources" {
	mkdir ../out
	makefile 'here := $(dir $(lastword $(MAKEFILE_LIST)))' 'KERNELS_PTX = $(here)k.cu' 'VPATH = $(here)' 'KERNELS_FATBIN = *.cu' 'k.cu.name = v'
	build -C ../out -f ../project/Makefile
	assert_jobs "PTX k" "FATBIN v"
	assert_equal "$(ls -A)" $'Makefile\nk.cu\nk.cuh'
	cd ../out
	assert_settled -f ../project/Makefile
}

@test "two sub-makes share nothing, even under a bare export" {
	for part in one two; do
		(mkdir $part && cd $part && kernel $part.cu && makefile "KERNELS_PTX = $part.cu")
	done
	makefile export 'KERNELS_CUBIN = k.cu' 'KERNELS_FLAGS = --parent' 'KERNELS_BUILD_DIR = top' include \
		'all: one two' '.PHONY: one two' 'one two: ; $(MAKE) -C $@'
	build -j3
	assert_jobs "CUBIN k (sm_80)" "PTX one" "PTX two"
	run -1 grep -e --parent one/build/one.ptx two/build/two.ptx
}

@test "including it twice, or declaring after it, gets a clear message" {
	makefile 'KERNELS_PTX = k.cu' include include
	refuses "kernels.mk is included twice"
	makefile 'KERNELS_PTX = k.cu' include 'KERNELS_PTX += other.cu'
	refuses "KERNELS_PTX is set after the include"
	makefile 'KERNELS_PTX = k.cu' include '%.cu.arch = 90'
	refuses "%.cu.arch is set after the include"
}

@test "an older Make gets one line" {
	makefile 'KERNELS_PTX = k.cu'
	build_fails .FEATURES="target-specific order-only" MAKE_VERSION=4.2.1
	assert_output --regexp "^[^"$'\n'"]*needs GNU Make 4.3 or later, and this is 4.2.1[^"$'\n'"]*$"
}

@test "make -s is silent" {
	makefile 'KERNELS_PTX = k.cu'
	build -s
	assert_output ""
	[[ -f build/k.ptx ]]
}

@test "with nothing to do, Make is spared the graph only if no rule can change an input" {
	local edit='echo int more$$$$ >>k.cuh' lines
	need_tool strace
	makefile 'KERNELS_PTX = k.cu' include 'all:' 'run: build/k.ptx ; cat $<' '.PHONY: run'
	build
	strace -f -e trace=execve -o started make -j2 >said
	assert_equal "$(<said) $(grep -c 'execve("[^"]*/kmk"' started)" "kernels: 0 built, 1 up to date, 0 skipped, 0 failed 2"
	assert_equal "$(find build/.kmk -name 'run-*')" ""

	put edit.mk "k.cuh: force ; @$edit" 'force:'
	for lines in "all: edit kernels"$'\n'"edit: ; @$edit" "all:"$'\n'"$(<edit.mk)" $'all:\ninclude edit.mk' \
		$'all:\n'"%.cuh: force ; @$edit"$'\nforce:' "NOW := \$(shell $edit)" $'all:\n$(eval $(file <edit.mk))'; do
		makefile 'KERNELS_PTX = k.cu' 'KERNELS_HOOKS = clean' include "$lines"
		sed -i 's/^all:$/all: kernels/' Makefile
		build
		assert_jobs "PTX k"
	done
	makefile 'KERNELS_PTX = k.cu'
	build -f Makefile -f edit.mk kernels
	assert_jobs "PTX k"
	build --eval="$(<edit.mk)" kernels
	assert_jobs "PTX k"

	put parser.y 'int first;'
	put parser.c 'int first;'
	makefile 'KERNELS_STATIC = p' 'p.sources = parser.c' 'YACC = cp parser.y y.tab.c; :'
	build
	put parser.y 'int second;'
	touch -d '1 minute ago' parser.c
	build
	nm build/libp.a | grep -q second
}
