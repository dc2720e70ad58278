#!/usr/bin/env bats
# A short run of each target of tests/fuzz.

load ../helper

@test "seeded mutations of real files are clean under ASan and UBSan" {
	need_tool clang
	echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' >probe.c
	clang -fsanitize=fuzzer,address,undefined probe.c || skip "clang has no sanitizer runtimes"
	FUZZ_DIR=$PWD/fuzz FUZZ_RUNS=5000 FUZZ_OPT=0 run -0 "$ROOT/tests/fuzz/run"
	for target in archive cubin fatbin host json ptx zip listing archlist depfile flags makefile names output \
		request source state words; do
		assert_line --regexp "^$target +clean after 5000 runs and [0-9]+ CPU seconds$"
	done
}
