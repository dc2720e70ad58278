#!/usr/bin/env bats
# KERNELS_PROGRAM and KERNELS_TEST.
# shellcheck disable=SC2016 # the dollars are Make's

load ../helper

setup() {
	enter_test_folder
	export ARCH=80-real
}

# program FILE [STATEMENTS]: a source with that main function.
program() {
	put "$1" '#include <stdio.h>' '#include <stdlib.h>' '#include <unistd.h>' \
		"int main(int count, char **words) { ${2-} return 0; }"
}

@test "a program is a name with sources, or a source, and takes a library's keys there" {
	use_fake_nvcc
	put train.cu 'extern "C" int data(); int main() { return data(); }'
	put data.c 'int data(void) { return VALUE; }'
	put bench/a.cu 'extern "C" int data(); int main() { return data() + 1; }'
	program bench/b.c
	put bench/helper.cu 'BROKEN'
	makefile 'KERNELS_PROGRAM = train bench/*.cu bench/*.c !bench/helper.cu' \
		'train.sources = train.cu data.c' 'train.flags = -DVALUE=3' \
		'bench/%.cu.sources = data.c' 'bench/%.cu.flags = -DVALUE=10' \
		'bench/%.c.name = tools/%' 'bench/helper.cu.libs = m' include 'list: ; @echo $(KERNELS_OUTPUTS)'
	build kernels
	assert_jobs "NVCC train.cu" "CC data.c" "PROGRAM train" "NVCC bench/a.cu" "CC data.c" "PROGRAM a" \
		"CC bench/b.c" "PROGRAM tools/b"
	run -3 build/train
	run -11 build/a
	build/tools/b
	assert_equal "$(manifest train kind) $(manifest tools/b status)" "program built"
	assert_settled kernels
	build list
	assert_output "build/a build/tools/b build/train"

	build kernels 'bench/a.cu.ldflags=-Wl,-z,now'
	assert_jobs "PROGRAM a"
	chmod -x build/train
	build kernels 'bench/a.cu.ldflags=-Wl,-z,now'
	run -3 build/train
	build kernels-compdb
	assert_equal "$(jq length build/compile_commands.json)" 4
	build kernels kernels-install DESTDIR="$PWD/stage" PREFIX=/opt BINDIR=libexec
	run -3 stage/opt/libexec/train
	assert_equal "$(jq -r '.outputs[].path' stage/opt/lib/kernels/*/kernels.json | xargs)" \
		"../../../libexec/a ../../../libexec/tools/b ../../../libexec/train"
	build kernels-uninstall DESTDIR="$PWD/stage" PREFIX=/opt
	assert_equal "$(find stage -type f)" ""
	build kernels-clean
	[[ ! -e build ]]
}

@test "a program passes the gates, and its kernels are in the report" {
	kernel p.cu 'extern "C" int hook() { return 0; }' 'int main() { return 0; }'
	makefile 'KERNELS_PROGRAM = p.cu' 'p.cu.entries = p' 'p.cu.exports = hook'
	build kernels-report
	assert_line --regexp '^p +sm_80 +[0-9]+ .* p$'
	assert_equal "$(manifest p archs)" sm_80
	nm -D build/p | grep -q ' T hook$'
	build_fails p.cu.entries=q
	assert_output --regexp 'error: p: .*q'
	[[ ! -e build/p ]]
	build_fails p.cu.exports=absent
	assert_output --partial absent
	build_fails p.cu.max_regs=1
	assert_output --partial max_regs
	build_fails p.cu.max_glibc=2.2
	assert_output --partial GLIBC
}

@test "a mistake in declaring a program names the fix" {
	use_fake_nvcc
	program a/p.c && program b/p.c && put lone.c 'int lone;' && kernel k.cu
	makefile 'KERNELS_PROGRAM = a/p.c'
	refuses "b/p.c.name = b_p" KERNELS_PROGRAM='a/p.c b/p.c'
	refuses "the program p has no sources; set p.sources" KERNELS_PROGRAM=p
	refuses "'a/p' is neither a program's name nor a source" KERNELS_PROGRAM=a/p
	refuses "x is in both KERNELS_STATIC and KERNELS_PROGRAM" KERNELS_PROGRAM=x KERNELS_STATIC=x x.sources=lone.c
	refuses "list it in KERNELS_TEST" a/p.c.verify=main
	refuses "or list the source in KERNELS_PROGRAM" KERNELS_PTX=k.cu k.cu.libs=m
	refuses "write whole seconds" KERNELS_TIMEOUT=soon
	refuses "x.args is a setting of a test" KERNELS_STATIC=x x.sources=lone.c x.args=1
	build_fails KERNELS_PROGRAM=lone.c
	assert_once "it has no main function"
	build_fails kernels-test
	assert_once "there are no tests"
}

@test "an optional program that does not compile is skipped, and not installed" {
	use_fake_nvcc
	put p.cu 'BROKEN' && put other.c 'int other;'
	makefile 'KERNELS_PROGRAM = p' 'p.sources = p.cu other.c' 'p.optional = 1'
	build kernels-install PREFIX="$PWD/stage"
	assert_equal "$(manifest p status): $(manifest p reason)" "skipped: p.cu(2): error: it is BROKEN"
	[[ ! -e stage/bin/p ]]
	assert_settled
	build_fails KERNELS_STRICT=1
}

@test "kernels-test builds and runs the tests, which make and install leave alone" {
	use_fake_nvcc
	program tests/args.c 'FILE *f = fopen("seen", "w"); fprintf(f, "%s|%s|%s", words[1], words[2], getenv("KERNELS_DIR")); puts("quiet");'
	program tests/fails.c 'puts("expected 1, got 2"); return 3;'
	program tests/crashes.c 'abort();'
	program tests/skips.c 'puts("first"); puts("needs sm_90"); return 77;'
	program both.c
	makefile 'KERNELS_TEST = tests/*.c both.c' 'KERNELS_PROGRAM = both.c' "tests/args.c.args = 'a b' '\$\$(c);'"
	build kernels-install PREFIX="$PWD/stage"
	assert_jobs "CC both.c" "PROGRAM both"
	assert_line "kernels: 2 built, 0 up to date, 0 skipped, 0 failed"
	assert_settled
	build -n kernels-test
	[[ ! -e seen ]]
	build build/args
	assert_line "[2/2] PROGRAM args"
	build kernels-test KERNELS_TEST_FILTER='ski* both.c'
	assert_jobs "CC tests/skips.c" "PROGRAM skips"
	assert_line "tests: 1 passed, 1 skipped, 0 failed"
	refuses "KERNELS_TEST_FILTER matches neither" kernels-test KERNELS_TEST_FILTER=none

	CUDA_VISIBLE_DEVICES='' build_fails kernels-test
	assert_once "no GPU was found"
	assert_line --regexp '^PASS args \([0-9.]+ s\)$'
	assert_line --regexp '^PASS both '
	assert_line "FAIL fails: exit status 3"
	assert_line "expected 1, got 2"
	assert_line "FAIL crashes: killed by signal 6 (Aborted)"
	assert_line "SKIP skips: needs sm_90"
	assert_line "tests: 2 passed, 1 skipped, 2 failed: crashes fails"
	refute_line quiet
	assert_equal "$(<seen)" "a b|\$(c);|$(realpath build)"
	assert_equal "$(manifest args kind)" test

	echo 'not C' >>tests/args.c
	build
	assert_jobs
	assert_equal "$(manifest args status)" ""
	assert_settled
	build kernels-install PREFIX="$PWD/stage"
	assert_equal "$(ls stage/bin) $(jq -r '.outputs[].name' stage/lib/kernels/*/kernels.json)" "both both"
}

@test "tests run one at a time, under the runner, from a hook or any target of the host's" {
	use_fake_nvcc
	use_mock_driver 80
	program a.c 'if (!fopen("busy", "wx")) return 1; usleep(100000); remove("busy");'
	cp a.c b.c
	program skips.c 'return 77;'
	put runner '#!/bin/sh' 'echo "$*" >>ran; shift; exec "$@"' && chmod +x runner
	makefile 'KERNELS_TEST = a.c b.c skips.c' 'KERNELS_HOOKS = check' 'a.c.args = 1' include \
		'check: ; @echo host' 'mine: kernels-test'
	build -j2 mine KERNELS_RUNNER='./runner --tool'
	assert_line "tests: 2 passed, 1 skipped, 0 failed"
	refute_output --partial "no GPU"
	assert_equal "$(<ran)" $'--tool build/a 1\n--tool build/b\n--tool build/skips'
	echo 'int more;' >>b.c
	build check
	assert_jobs "CC b.c" "PROGRAM b"
	assert_equal "${lines[-1]}" host
	build_fails check KERNELS_STRICT=1
	assert_line "FAIL skips: KERNELS_STRICT refuses a skip: it gave no reason"
	refuses "KERNELS_RUNNER is 'no-such-tool', which is not on PATH" check KERNELS_RUNNER=no-such-tool
}

@test "a test that hangs is stopped, with all that it started" {
	use_fake_nvcc
	program hangs.c 'if (!fork()) { FILE *f = fopen("child", "w"); fprintf(f, "%d", getpid()); fclose(f); pause(); }
		for (int i = 0; i < 1000000; i++) puts("waiting"); fflush(stdout); pause();'
	program later.c
	makefile 'KERNELS_TEST = hangs.c later.c' 'hangs.c.timeout = 2'
	make kernels-test >log 2>&1 && fail "it passed"
	grep -qx 'FAIL hangs: stopped after 2 s; if it needs longer, set hangs.c.timeout or KERNELS_TIMEOUT' log
	grep -qx 'tests: 1 passed, 0 skipped, 1 failed: hangs' log
	(($(wc -c <log) < 3000000))
	run grep -s '^State:.[^Z]' "/proc/$(<child)/status"
	assert_failure
}

@test "equal compiles run once, whoever wants them" {
	use_fake_nvcc
	put common.cu 'extern "C" int common() { return VALUE; }'
	for name in a b c; do put $name.c 'int common(void); int main(void) { return common(); }'; done
	makefile 'KERNELS_FLAGS = -DVALUE=5' 'KERNELS_STATIC = lib' 'lib.sources = common.cu' \
		'KERNELS_PROGRAM = a.c b.c' 'KERNELS_TEST = c.c' '%.c.sources = common.cu' \
		'b.c.flags = -UVALUE -DVALUE=6' 'lib.flags = -Xlinker --no-such-flag'
	build kernels build/c
	assert_compiled "c common.cu sm_80" "c common.cu sm_80"
	run -5 build/a
	run -6 build/b
	run -5 build/c
	assert_settled
	sed -i 's/return /return 10 + /' common.cu
	build b.c.flags= KERNELS_OBJECT=common.cu
	assert_compiled "c common.cu sm_80"
	run -15 build/a
	run -15 build/b
	echo BROKEN >>common.cu
	build_fails b.c.flags= KERNELS_OBJECT=common.cu
	assert_outputs
	assert_equal "$(manifest a status) $(manifest c status)" "failed "
}

@test "a program can hold the embedded images, and need another output" {
	use_fake_nvcc
	put k.cu 'first'
	put main.c '#include "kernels_embed.h"' 'int main(void) { return 0; }'
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_EMBED = c' 'KERNELS_PROGRAM = main.c' \
		'main.c.sources = build/kernels_embed.c' 'main.c.flags = -Ibuild' 'main.c.needs = build/k.ptx'
	build -j2
	refute_output --partial Circular
	assert_settled
	put k.cu 'second'
	build build/main
	grep -q second build/main
	assert_settled
}
