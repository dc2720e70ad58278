#!/usr/bin/env bats
# The options of gcc, clang and four linkers that name a file. Under strace, a build with each must
# touch only what its records cover. It must then be settled, and stale once that file changes.
# shellcheck disable=SC2016 # some dollars are Make's
load ../helper

setup() {
	enter_test_folder
	need_tool strace
	strace -o /dev/null true || skip "this machine does not allow tracing"
	use_fake_nvcc
	export ARCH=80
	put v.c 'int value(void) { return 1; }'
	makefile 'KERNELS_SHARED = a' 'a.sources = v.c' 'a.host_flags = $(COMPILE)' 'a.ldflags = $(LINK)'
	mkdir in
	faults=()
}

# try_rows VARIABLE [ARGUMENT]...: each line of input is "FILE FLAGS", and FILE is read for those
# flags. A FILE of "-" marks flags that only write one, which must not keep the build stale.
try_rows() {
	local file flags given
	while read -r file flags; do
		given=("$1=${FIRST-} $flags" "${@:2}")
		if ! "$ROOT/tests/witness" build "${given[@]}" &>../log </dev/null; then
			faults+=("${given[*]}: $(grep -E 'error|: (read|looked)' ../log | head -n 5)")
		elif ! make -q "${given[@]}" &>../log; then
			faults+=("${given[*]}: $(make kernels-why "${given[@]}" 2>&1)")
		elif [[ $file != - ]]; then
			cp "$file" ../saved && echo >>"$file"
			! make -q "${given[@]}" &>../log || faults+=("${given[*]}: a change of $file goes unnoticed")
			cp ../saved "$file"
		fi
	done
}

assert_no_faults() {
	((${#faults[@]} == 0)) || fail "$(printf '%s\n' "${faults[@]}")"
}

# forwarder FILE PROGRAM: a script that runs the program.
forwarder() {
	put "$1" '#!/bin/sh' "exec $2 \"\$@\""
	chmod +x "$1"
}

compile_inputs() {
	put in/a.h '#define A'
	put in/inner.rsp -DINNER
	put in/outer.rsp @in/inner.rsp
	put in/as.rsp --noexecstack
	forwarder in/tools/as "$(command -v as)"
}

@test "gcc's options for a compile" {
	compile_inputs
	put in/inner.specs '*cc1:' '+ -DSPECS'
	put in/outer.specs '%include <in/inner.specs>'
	put in/forcing.specs '*cc1:' '+ -include in/a.h'
	mkdir in/with-specs
	gcc -dumpspecs >in/with-specs/specs
	put in/more.s '.set MORE, 1'
	forwarder in/wrapper ''
	echo 'int plugin_is_GPL_compatible; int plugin_init(void) { return 0; }' | cc -shared -fPIC -x c - -o in/plugin.so
	put in/profiles/other.gcda ''
	try_rows COMPILE <<-'END'
		in/a.h -include in/a.h
		in/a.h -imacros in/a.h
		in/a.h -Wp,-include,in/a.h
		in/a.h -iprefix in/ -iwithprefixbefore . -include a.h
		in/inner.rsp @in/outer.rsp
		in/inner.rsp -Wp,@in/inner.rsp
		in/inner.rsp -Xpreprocessor @in/inner.rsp
		in/as.rsp -Wa,@in/as.rsp
		in/as.rsp -Xassembler @in/as.rsp
		in/more.s -Wa,in/more.s
		in/inner.specs -specs=in/outer.specs
		in/inner.specs --specs in/inner.specs
		in/a.h -specs=in/forcing.specs
		in/with-specs/specs -Bin/with-specs
		in/tools/as -B in/tools/
		in/wrapper -wrapper in/wrapper
		in/plugin.so -fplugin=in/plugin.so
		in/plugin.so -iplugindir=in -fplugin=plugin
		in/a.h -fplugin=in/plugin.so -fplugin-arg-plugin-list=in/a.h
		in/profiles/other.gcda -fprofile-use=in/profiles -Wno-missing-profile
		in/profiles/other.gcda -fprofile-use -fprofile-dir=in/profiles -Wno-missing-profile
		- -fbranch-probabilities -Wno-missing-profile
		- -Wa,-adhln=out.lst
		- -fopt-info-all=out.txt
		- -aux-info out.aux
		- -save-temps=cwd
		- -pipe -g
	END
	assert_no_faults
}

@test "clang's options for a compile" {
	need_tool clang
	need_tool llvm-profdata
	compile_inputs
	put in/ignore.txt 'fun:other'
	put in/allow.txt 'src:*' 'fun:*'
	put in/sections.txt '!value'
	put in/remap.txt 'name 3foo 3bar'
	put in/sample.prof 'value:10:1' ' 1: 10'
	put in/counts.proftext value 0 1 1
	llvm-profdata merge in/counts.proftext -o in/counts.profdata
	cp in/counts.profdata default.profdata
	put in/clang.cfg @inner.rsp
	put in/overlay.yaml '{"version": 0, "roots": []}'
	put in/module.modulemap 'module a { header "a.h" }'
	put in/m.cppm 'export module m;'
	mkdir in/modules
	clang -std=c++20 -O3 -fPIC --precompile in/m.cppm -o in/modules/m.pcm
	clang -O3 -fPIC -x c-header in/a.h -o in/made.pch
	echo 'int linked(void) { return 2; }' | clang -c -emit-llvm -x c - -o in/linked.bc
	echo 'int nothing;' | cc -shared -fPIC -x c - -o in/plugin.so
	try_rows COMPILE CUDAHOSTCXX=clang LINK=-Wl,-z,undefs <<-'END'
		in/inner.rsp @in/outer.rsp
		in/inner.rsp --config in/clang.cfg
		in/tools/as -fno-integrated-as -Bin/tools
		in/made.pch -include-pch in/made.pch
		in/overlay.yaml -ivfsoverlay in/overlay.yaml
		in/ignore.txt -fsanitize=undefined -fsanitize-trap=all -fsanitize-ignorelist=in/ignore.txt
		in/ignore.txt -fsanitize=undefined -fsanitize-trap=all -Xclang -fsanitize-system-ignorelist=in/ignore.txt
		in/allow.txt -fsanitize-coverage=func,inline-bool-flag -fsanitize-coverage-allowlist=in/allow.txt
		in/ignore.txt -fxray-instrument -fxray-always-instrument=in/ignore.txt
		in/ignore.txt -fxray-instrument -fxray-never-instrument=in/ignore.txt
		in/sections.txt -fbasic-block-sections=list=in/sections.txt
		in/sample.prof -fprofile-sample-use=in/sample.prof
		in/counts.profdata -fprofile-instr-use=in/counts.profdata
		in/remap.txt -fprofile-use=in/counts.profdata -fprofile-remapping-file=in/remap.txt
		default.profdata -fprofile-use
		in/allow.txt -fprofile-instr-generate -fprofile-list=in/allow.txt
		in/plugin.so -fplugin=in/plugin.so
		in/plugin.so -Xclang -load -Xclang in/plugin.so
		in/linked.bc -Xclang -mlink-bitcode-file -Xclang in/linked.bc
		in/sections.txt -mllvm -chr-function-list=in/sections.txt
		in/module.modulemap -fmodules -fno-implicit-modules -fno-implicit-module-maps -fmodule-map-file=in/module.modulemap
		in/modules/m.pcm -x c++ -std=c++20 -fmodule-file=m=in/modules/m.pcm
		in/modules/m.pcm -x c++ -std=c++20 -fprebuilt-module-path=in/modules
		- --serialize-diagnostics out.dia
		- -fsave-optimization-record -foptimization-record-file=out.yaml
	END
	assert_no_faults
}

@test "options whose files no tool reports are refused by name" {
	local flag
	for flag in -fmodules-ts -fmodule-mapper=map -fmodules -remap; do
		refuses "v.c has the flag $flag," COMPILE=$flag CUDAHOSTCXX=gcc
	done
}

link_inputs() {
	put in/version.map '{ global: value; local: *; };'
	put in/dynamic.list '{ value; };'
	put in/symbols.txt value
	put in/order.txt .text.value
	put in/graph.txt 'value value 1'
	put in/link.rsp -z now
	put in/driver.rsp -Wl,@in/link.rsp
	echo 'int extra(void) { return 2; }' | cc -fPIC -x c -c - -o in/extra.o
	cp in/extra.o in/member.o
	ar csrD in/libplain.a in/extra.o
	ar csrDT in/libthin.a in/member.o
	cc -shared in/extra.o -o in/libdeep.so
	echo 'int extra(void); int near(void) { return extra(); }' | cc -shared -fPIC -x c - -Lin -ldeep -o in/libnear.so
	put in/input.ld 'INPUT(extra.o)'
	put in/far.ld 'INPUT(in/extra.o)'
	put in/group.ld 'GROUP(-lplain)'
	put in/including.ld 'INCLUDE far.ld'
	put in/insert.ld 'SECTIONS { .mine : { *(.mine) } } INSERT AFTER .text;'
	put in/link.specs '*link:' '+ --version-script=in/version.map'
	forwarder "in/tools/ld.$1" "$(command -v "ld.$1")"
}

# try_linker NAME: the options that all four have, and those on standard input.
try_linker() {
	need_tool "ld.$1"
	need_tool clang
	link_inputs "$1"
	FIRST=-fuse-ld=$1
	try_rows LINK
	try_rows LINK <<-END
		in/version.map -Wl,--version-script=in/version.map
		in/dynamic.list -Wl,--dynamic-list,in/dynamic.list
		in/symbols.txt -Wl,--retain-symbols-file=in/symbols.txt
		in/link.rsp @in/driver.rsp
		in/extra.o -Lin in/input.ld
		in/libplain.a -Lin -u extra in/group.ld
		in/member.o -Lin -u extra -lthin
		in/libplain.a -Lin -Wl,--whole-archive -l:libplain.a -Wl,--no-whole-archive
		in/libnear.so -Lin -Wl,--no-as-needed -lnear -Wl,-rpath-link,in
		in/version.map -specs=in/link.specs
		in/tools/ld.$1 -Bin/tools
		- -Wl,-Map=out.map
		- -flto
	END
	try_rows LINK CUDAHOSTCXX=clang <<-END
		in/member.o -Lin -u extra -lthin @in/driver.rsp
		in/tools/ld.$1 --ld-path=in/tools/ld.$1
		in/tools/ld.$1 -Bin/tools
	END
	assert_no_faults
}

@test "GNU ld's options" {
	try_linker bfd <<-'END'
		in/insert.ld -Lin -T insert.ld
		in/far.ld -Lin in/including.ld
		in/dynamic.list -Wl,--export-dynamic-symbol-list=in/dynamic.list
		in/extra.o -Wl,--just-symbols=in/extra.o
		in/symbols.txt -Wl,-b,binary,in/symbols.txt,-b,elf64-x86-64
		in/version.map -Lin -Wl,--version-script=version.map
	END
}

@test "gold's options" {
	try_linker gold <<-'END'
		in/order.txt -Wl,--section-ordering-file,in/order.txt
		in/symbols.txt -Wl,-b,binary,in/symbols.txt,-b,elf
		in/version.map -Lin -Wl,--version-script=version.map
	END
}

@test "lld's options" {
	try_linker lld <<-'END'
		in/insert.ld -Lin -T insert.ld
		in/far.ld -Lin in/including.ld
		in/symbols.txt -Wl,--symbol-ordering-file=in/symbols.txt
		in/graph.txt -Wl,--call-graph-ordering-file,in/graph.txt
		in/symbols.txt -Wl,-b,binary,in/symbols.txt,-b,elf
		in/version.map -Lin -Wl,--version-script=version.map
		- -Wl,--time-trace,--time-trace-file=out.json,--print-archive-stats=out.txt
	END
}

@test "mold's options" {
	try_linker mold <<-'END'
		in/extra.o -T in/far.ld
		in/dynamic.list -Wl,--export-dynamic-symbol-list=in/dynamic.list
		in/version.map -Lin -Wl,--version-script=version.map
	END
}

@test "the witness excuses the cuda.h beside any ptxas, and only when clang reads it" {
	need_tool clang
	mkdir -p in/prefix/{lib64,nvvm/libdevice}
	forwarder in/prefix/bin/ptxas false
	put in/prefix/include/cuda.h '#define CUDA_VERSION 11000'
	PATH=$PWD/in/prefix/bin:$PATH
	run strace -e trace=openat clang -fsyntax-only v.c
	assert_output --partial in/prefix/include/cuda.h
	run -0 "$ROOT/tests/witness" build CUDAHOSTCXX=clang

	put in/cuda/include/cuda.h '#define CUDA_VERSION 11000'
	put in/tools/as '#!/bin/sh' 'read -r _ <in/cuda/include/cuda.h' "exec $(command -v as) \"\$@\""
	chmod +x in/tools/as
	run -1 "$ROOT/tests/witness" build COMPILE=-Bin/tools
	assert_output --partial 'read in/cuda/include/cuda.h'
}
