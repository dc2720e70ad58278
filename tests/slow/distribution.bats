#!/usr/bin/env bats
# Getting kernels.mk onto a machine: installed, vendored, and with no toolkit there.
# shellcheck disable=SC2016 # the dollars are Make's

load ../helper

setup() {
	enter_test_folder
	export ARCH=80
	cp -r "$ROOT"/examples/minimal/. .
	rm -rf build
}

vendor() {
	mkdir "$1"
	cp -r "$ROOT"/{kernels.mk,tools} "$1"
}

assert_minimal_built() {
	assert_equal "$(jq -c '[.outputs[].status] | unique' build/kernels.json)" '["built"]'
}

@test "make dist is reproducible, and its tarball installs, builds the minimal example and uninstalls" {
	snapshot_checkout ../origin
	git clone -q "file://$PWD/../origin" ../clone
	build -C ../origin dist
	(umask 077 && make -C ../clone dist)
	cmp ../origin/build/kernels.mk-*.tar.gz ../clone/build/kernels.mk-*.tar.gz
	tar -xf ../clone/build/kernels.mk-*.tar.gz -C ..
	local stage="$BATS_TEST_TMPDIR/st age"
	build -C ../kernels.mk-*/ install DESTDIR="$stage" PREFIX=/usr CFLAGS=-O0
	assert_equal "$(cd "$stage" && find . -type f | sort | xargs)" "./usr/bin/kmk ./usr/include/kernels.mk ./usr/share/man/man1/kmk.1"
	assert_equal "$("$stage/usr/bin/kmk" path --json | jq -r .path)" "$(realpath "$stage")/usr/include/kernels.mk"
	build -I "$stage/usr/include"
	assert_minimal_built
	build -C ../kernels.mk-*/ uninstall DESTDIR="$stage" PREFIX=/usr
	assert_equal "$(find "$stage" -type f)" ""
}

@test "a vendored copy works from a read-only folder with cc alone, and rebuilds its tool when that changes" {
	vendor third_party
	chmod -R a-w third_party
	touch started
	makefile 'CC = false' 'CFLAGS = --no-such-flag'
	sed -i 's|^include .*|include third_party/kernels.mk|' Makefile
	kernel kernels/k.cu
	build
	assert_minimal_built
	assert_equal "$(find third_party -newer started)" ""
	assert_settled CC_FOR_BUILD=false
	chmod -R u+w third_party
	echo '/* changed */' >>third_party/tools/main.c
	refuses "cannot build its helper with 'false'" CC_FOR_BUILD=false
	build clean CC_FOR_BUILD=clang
	[[ ! -e build ]]
}

@test "a vendored copy's sources are not read while their inodes stand, and no edit is missed" {
	local edit
	mkdir -p tools/{base,assets} && cp "$ROOT/tools/bootstrap.sh" tools
	put tools/main.c 'int main(void) { return 0; }'
	put tools/base/a.c 'int a;'
	put tools/assets/page.css 'a {}'
	put counting/cksum '#!/bin/sh' 'echo >>summed' "exec $(command -v cksum)"
	chmod +x counting/cksum
	PATH=$PWD/counting:$PATH
	for edit in 'echo "b {}" >tools/assets/page.css' 'echo "int b;" >tools/base/a.c; touch -r tools/main.c tools/base/a.c' \
		'echo >tools/base/new.h' 'rm tools/base/new.h'; do
		# Only what was changed in an earlier second is trusted.
		for _ in {1..50}; do
			rm -f summed && sh tools/bootstrap.sh state >before
			[[ -e summed ]] || break
			sleep 0.2
		done
		[[ ! -e summed ]]
		sh -c "$edit"
		run -0 sh tools/bootstrap.sh state
		refute_output "$(<before)"
		[[ -x state/$output ]]
	done
}

@test "a vendored copy survives a .gitignore of build folders, and an incomplete one is called that" {
	vendor third_party
	put .gitignore build/ target/ '*.o' lib/ bin/
	git init -q . && git add -A
	assert_equal "$(git ls-files -o third_party)" ""
	put Makefile 'include third_party/kernels.mk'
	rm -r third_party/tools/state
	refuses "the copy in third_party/tools is incomplete"
}

@test "an include without its tool says so, and only to goals that need kernels" {
	mkdir alone
	cp "$ROOT/kernels.mk" alone
	put Makefile 'include alone/kernels.mk' 'docs: ; @echo docs'
	build docs
	assert_output docs
	refuses "alone/../bin/kmk is missing" kernels
}

# A pip that installs from the wheels that the tests keep, or dies halfway.
use_local_pip() {
	[[ -e $TOOLS/wheels-13/.complete ]] || skip "wheels-13 is not installed; tests/install-tools gets it"
	hide_nvcc
	put "$PATH/pip3" '#!/bin/bash' '[[ $1 == install ]] || exit 0' 'echo "$*" >>pip.log' 'mkdir -p "${@: -1}"' \
		'[[ -z $PIP_DIES ]] || { mkdir -p "${@: -1}"/nvidia/cu13/bin; kill -KILL $PPID; exit 1; }' \
		'[[ -z $PIP_FAILS ]] || { echo "ERROR: no network"; exit 1; }' "cp -as '$TOOLS/wheels-13/.' \"\${@: -1}\""
	/bin/chmod +x "$PATH/pip3"
	export KERNELS_MISSING_NVCC=fetch XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache
	makefile include 'docs: ; @echo docs' '.DEFAULT_GOAL = kernels'
	kernel kernels/k.cu
}

@test "fetch installs a compiler once, saying so, and only when kernels are really built" {
	use_local_pip
	build docs
	build -n
	[[ ! -e pip.log ]]
	build -j2
	assert_once "fetching CUDA 13.0.88"
	assert_minimal_built
	assert_settled
	assert_equal "$(wc -l <pip.log)" 1
}

@test "a fetch that fails or is killed leaves nothing that passes for a toolkit" {
	use_local_pip
	PIP_FAILS=1 refuses "ERROR: no network"
	PIP_DIES=1 build_fails
	[[ ! -e $XDG_CACHE_HOME/kernels.mk/cuda-13.0.88 ]]
	build kernels-retry
	assert_minimal_built
	[[ ! -e $XDG_CACHE_HOME/kernels.mk/cuda-13.0.88.partial ]]
}

@test "kmk path can be included, whatever is in the name of its folder" {
	local prefix='../my [new] project'
	use_fake_nvcc
	cp -r "$INSTALLED" "$prefix"
	put Makefile 'include $(shell kmk path)'
	PATH=$prefix/bin:$PATH build
	assert_minimal_built
}
