#!/usr/bin/env bats
# A user's file is never removed, replaced or remade, wherever it lies.
# shellcheck disable=SC2016 # some dollars are Make's
load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	export ARCH=80
}

# keep FILE...: notes the files as they are. assert_kept checks that they still are.
keep() {
	cksum "$@" >>"$BATS_TEST_TMPDIR/kept"
}

assert_kept() {
	local files
	mapfile -t files < <(cut -d' ' -f3- "$BATS_TEST_TMPDIR/kept")
	assert_equal "$(cksum "${files[@]}" 2>&1)" "$(<"$BATS_TEST_TMPDIR/kept")"
}

@test "no built-in rule remakes a source or a header, whatever lies beside it" {
	kernel k.cu '#include "t.hpp"' '#include "t.inc"' '#include "sub/traits"' '#include "x"' '#include "t.odd"'
	for header in t.hpp t.inc sub/traits x t.odd w.bin; do put $header '// header'; done
	makefile 'KERNELS_STATIC = a' 'a.sources = k.cu' 'a.needs = w.bin'
	touch -d '1 hour ago' k.cu t.* sub/traits x w.bin
	for bait in k.cu.o k.cu.cc t.hpp.o t.inc.c sub/traits.cpp t.odd.sh w.bin.o; do put $bait 'bait'; done
	keep k.cu* t.* sub/* x w.bin*
	build
	assert_settled
	build -B
	put x.c 'int main(void) { return 0; }'
	put s.k.cu 'looks like SCCS'
	build
	assert_kept
}

@test "a source is safe beside a template, through vpath, and from an object that a host's rule names" {
	kernel k.cu
	kernel j.cu
	kernel u.cu
	touch -d '1 hour ago' k.cu j.cu u.cu
	put k.cu.in 'no rule reads this'
	put k.cu.o bait
	put far/j.cu.o bait
	makefile 'KERNELS_PTX = k.cu j.cu' include 'vpath %.o far' '%: %.m4 ; cp $< $@' \
		'u.cu.o: ; touch $@' 'host: build/u.ptx'
	keep ./*.cu
	build kernels host
	assert_kept
}

@test "the host's own rules still generate sources, and its built-in links still work" {
	kernel k.cu.in '#include "g.hpp"' '#include "e.inc"'
	put g.hpp.sh 'echo "// made"'
	put e.inc.c '// copied'
	put k.cu.o bait
	put tool.c 'int main(void) { return 0; }'
	makefile 'KERNELS_PTX = k.cu' 'k.cu.needs = tool g.hpp e.inc' include '%: %.in ; cp $< $@' \
		'%: %.sh ; sh $< >$@' 'e.inc: e.inc.c ; [[ $$- == *u* ]] && cp $< $@' 'SHELL = bash' '.SHELLFLAGS = -u -c'
	build kernels
	./tool
	cmp k.cu k.cu.in
	assert_equal "$(cat g.hpp e.inc)" $'// made\n// copied'
	echo '// more' >>k.cu.in
	touch -d '1 hour ago' k.cu
	build kernels
	cmp k.cu k.cu.in
}

@test "installing in place and uninstalling leaves the project's own files" {
	kernel k.cu
	put include/a.h '// header'
	put extra/b.h '// copied'
	makefile 'KERNELS_SHARED = a' 'a.sources = k.cu' 'a.headers = include/a.h extra/b.h' 'a.version = 1.2'
	ln -s "$PWD" ../alias
	keep include/a.h extra/b.h
	for prefix in "$PWD" "$PWD/../alias"; do
		build kernels-install PREFIX="$prefix"
		[[ -f lib/liba.so.1.2 ]]
		build kernels-uninstall PREFIX="$prefix"
		[[ ! -e lib ]]
		assert_kept
	done
}

@test "an install neither replaces nor takes over a file that it did not write" {
	kernel k.cu
	put include/a.h '// header'
	makefile 'KERNELS_STATIC = a' 'a.sources = k.cu' 'a.headers = include/a.h'
	put ../prefix/include/a.h '// theirs'
	build_fails kernels-install PREFIX=../prefix
	assert_once 'include/a.h is in the way: kernels.mk did not install it'
	[[ ! -e ../prefix/lib ]]

	cp include/a.h ../prefix/include
	keep ../prefix/include/a.h
	build kernels-install PREFIX=../prefix
	echo edited >>../prefix/lib/pkgconfig/a.pc
	keep ../prefix/lib/pkgconfig/a.pc
	build_fails kernels-install PREFIX=../prefix
	assert_once 'a.pc is in the way: it has changed since it was installed'
	build kernels-uninstall PREFIX=../prefix
	assert_kept
}

@test "among the sources, a failure, a refusal and a clean leave a checked-in file alone" {
	kernel k.cu BROKEN
	put k.ptx 'checked in'
	keep k.ptx
	makefile 'BUILD_DIR = .' 'KERNELS_PTX = k.cu'
	build_fails
	build kernels-clean
	kernel k.cu
	build_fails k.cu.entries=absent
	build kernels-clean
	assert_kept

	build
	grep -q target k.ptx
	build kernels-clean
	[[ ! -e k.ptx ]]
}

@test "among the sources, an undeclared output that was edited, or never ours, stays" {
	kernel k.cu
	kernel x.cu
	kernel ref.cu
	put ref.ptx golden
	makefile 'BUILD_DIR = .' 'KERNELS_PTX = k.cu' include 'compare: ref.ptx ; cat $<'
	build x.ptx
	echo '// tuned' >>x.ptx
	keep x.ptx ref.ptx
	build
	assert_once 'x.ptx has changed since it was built, so it stays'
	build_fails x.ptx
	assert_once 'x.ptx is not built from x.cu'
	build compare
	assert_once 'ref.ptx is not built from ref.cu'
	assert_line golden
	build kernels-clean
	assert_kept
}

@test "the user's own compile_commands.json, report.html and kernels.json stay" {
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu'
	for folder in . build; do
		for name in compile_commands.json report.html kernels.json; do put $folder/$name mine; done
		keep $folder/*.json $folder/report.html
		build BUILD_DIR=$folder
		assert_once 'kernels.json is not written'
		build -q BUILD_DIR=$folder
		build_fails kernels-compdb BUILD_DIR=$folder
		assert_once 'compile_commands.json is not written'
		build_fails kernels-report BUILD_DIR=$folder
		build kernels-clean BUILD_DIR=$folder
	done
	assert_kept
}

@test "a damaged output is rebuilt anywhere, and cleaned only from a folder that holds nothing else" {
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu'
	for folder in build .; do
		build BUILD_DIR=$folder
		echo junk >$folder/k.ptx
		build BUILD_DIR=$folder
		assert_jobs 'PTX k'
		echo junk >$folder/k.ptx
		build kernels-clean BUILD_DIR=$folder
	done
	[[ ! -e build && -e k.ptx && ! -e kernels.json ]]
}

@test "a former output that something declared reads is never removed" {
	kernel k.cu
	kernel table.cu
	kernel text.cu
	kernel unread.cu
	put part.cu 'extern "C" int part() { return 1; }'
	put old.c 'int old(void) { return 2; }'
	makefile 'BUILD_DIR = .' 'KERNELS_PTX = k.cu table.cu text.cu unread.cu' 'KERNELS_OBJECT = part.cu' \
		'KERNELS_STATIC = old' 'old.sources = old.c'
	build
	rm ./*.cu old.c
	keep k.ptx table.ptx text.ptx part.o libold.a
	put app.c '#if 0' '#include "text.ptx"' '#endif' 'int old(void), part(void);' 'int main(void) { return old() + part(); }'
	makefile 'BUILD_DIR = .' 'KERNELS_CUBIN = k.ptx' 'KERNELS_PROGRAM = app.c' 'app.c.needs = table.ptx' \
		'app.c.ldflags = part.o -L. -lold'
	build
	assert_once 'libold.a is no longer built, but app needs it, so it stays'
	run -3 ./app
	[[ ! -e unread.ptx ]]
	assert_settled
	build kernels-clean
	assert_kept
}

@test "nor is one that is found through a variable, the assembler or a rule of the host's" {
	local name
	for name in data argument needed unread; do kernel $name.cu; done
	for name in searched flagged; do put $name.c "int $name(void) { return 1; }"; done
	makefile 'BUILD_DIR = .' 'KERNELS_PTX = *.cu' 'KERNELS_STATIC = searched flagged' \
		'searched.sources = searched.c' 'flagged.sources = flagged.c'
	build
	rm ./*.cu ./*.c
	keep {data,argument,needed}.ptx lib{searched,flagged}.a
	put app.c '__asm__(".data; .incbin \"data.ptx\"; .text");' 'int flagged(void), searched(void);' \
		'int main(void) { return flagged() + searched(); }'
	put pass.sh :
	makefile 'BUILD_DIR = .' 'KERNELS_PROGRAM = app.c' 'app.c.libs = searched' 'LDFLAGS = -Wl,-u,flagged libflagged.a' \
		'KERNELS_TEST = pass.sh' 'pass.sh.args = --in=argument.ptx' include 'all:' 'copy: needed.ptx ; cp $< $@'
	LIBRARY_PATH=$PWD build
	run -2 ./app
	[[ ! -e unread.ptx ]]
	assert_kept
}

@test "a clean spares an output that has just become a source" {
	kernel k.cu
	kernel j.cu
	makefile 'BUILD_DIR = .' 'KERNELS_PTX = k.cu j.cu'
	build
	rm k.cu
	keep k.ptx
	makefile 'BUILD_DIR = .' 'KERNELS_CUBIN = *.ptx' 'KERNELS_PTX = j.cu'
	build clean
	[[ ! -e j.ptx ]]
	assert_kept
}

@test "an edited output that no build would bring back stays in any folder, with a warning" {
	kernel k.cu
	kernel ref.cu
	makefile 'KERNELS_PTX = k.cu'
	put pkg/__init__.py ''
	for folder in pkg build; do
		build BUILD_DIR=$folder $folder/ref.ptx $folder/ref.fatbin
		build BUILD_DIR=$folder KERNELS_OBJECT=k.cu
		echo '// tuned' | tee -a $folder/ref.ptx >>$folder/k.o
		keep $folder/ref.ptx $folder/k.o
		build BUILD_DIR=$folder
		assert_once "$folder/ref.ptx has changed since it was built, so it stays"
		assert_once "$folder/k.o has changed since it was built, so it stays"
		echo '// tuned' >>$folder/ref.fatbin
		keep $folder/ref.fatbin
		build BUILD_DIR=$folder kernels-clean
	done
	assert_kept
}

@test "a folder with any file of the user's is not taken for ours" {
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu'
	for file in pkg/__init__.py crate/src/lib.rs notes/README; do
		folder=${file%%/*}
		put $file mine
		build BUILD_DIR="$folder"
		echo '// tuned' | tee -a "$folder/k.ptx" >>"$folder/kernels.json"
		keep "$folder"/k*
		build kernels-clean BUILD_DIR="$folder"
	done
	assert_kept
}

@test "a file that appears during a compile is no by-product unless a flag asks for it" {
	kernel k.cu
	makefile 'BUILD_DIR = .' 'KERNELS_OBJECT = k.cu' 'k.cu.host_flags = --coverage'
	fake_hook 'for name in k.json k.su k.ci k.opt.yaml; do echo mine >$name; done; echo notes >k.gcno'
	build
	keep k.json k.su k.ci k.opt.yaml
	fake_hook :
	build_fails k.cu.host_flags=-ftime-trace
	assert_once 'its time trace would replace k.json'
	build kernels-clean
	[[ ! -e k.gcno ]]
	assert_kept
}
