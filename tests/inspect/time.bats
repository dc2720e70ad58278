#!/usr/bin/env bats
# kmk time and kernels-time. The real recorder runs against a stand-in for CUPTI, which replays the
# launches of real programs. tests/gpu/timing/run holds the times against other tools, on a GPU.
# shellcheck disable=SC2016,SC2154 # the dollars are for other shells, and bats sets stderr

load ../helper

# mock_cupti RELEASE: a folder with the stand-in, built with that release's header, and `replay`.
mock_cupti() {
	local include=("$TOOLS/cupti-$1"/nvidia/cu*/include) folder=$BATS_FILE_TMPDIR/cupti-$1
	[[ -d ${include[0]} ]] || skip "CUPTI $1 is not installed; tests/install-tools gets it"
	need_toolkit "$1"
	mkdir -p "$folder"
	"$TOOLKIT/bin/nvcc" -c -D_GNU_SOURCE -I"${include[0]}" -Xcompiler -fPIC -Wno-deprecated-gpu-targets \
		"$FIXTURES/mock-cupti.c" -o "$folder/mock.o"
	cc -shared "$folder/mock.o" -o "$folder/libcupti.so.${1%.*}" -ldl
	cc "$folder/mock.o" -o "$folder/replay" -ldl
}

setup() {
	once mock_cupti 13.5
	enter_test_folder
	use_mock_driver 90
	export CUPTI=$BATS_FILE_TMPDIR/cupti-13.5 MOCK_LAUNCHES=$FIXTURES/launches-h200
	export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$CUPTI PATH=$PATH:$CUPTI TMPDIR=$BATS_TEST_TMPDIR/tmp
	mkdir "$TMPDIR"
}

# assert_row TEXT: a line of the output is that, at any width.
assert_row() {
	tr -s ' ' <<<"$output" | sed 's/^ //' | grep -qxF -- "$1" || fail "no row: $1"$'\n'"$output"
}

# says STATUS TEXT ARGUMENT...: kmk time ends with that status, and that one message.
says() {
	run "-$1" --separate-stderr kmk time "${@:3}"
	[[ $stderr == *"$2"* && $(grep -c '^kmk:' <<<"$stderr") == 1 ]] || fail "expected: $2"$'\n'"$stderr"
}

# sweep AXES [LINE]...: a test whose variant V runs the script V.sh, with its round in $1.
sweep() {
	use_fake_nvcc
	put t.c '#include <unistd.h>' '#define QUOTED(x) #x' '#define TEXT(x) QUOTED(x)' 'int edit = 1;' \
		'int main(void) { return execlp("sh", "sh", "round.sh", TEXT(V), NULL); }'
	put round.sh 'echo "$1" >>order' 'exec sh "$1.sh" $(($(grep -cx "$1" order) - 1))'
	makefile 'KERNELS_TEST = t.c' "t.c.variants = $1" "${@:2}"
}

# plays VARIANT RUN: it replays the five real rounds of that run, over and over.
plays() {
	put "$1.sh" "exec replay transpose-$2.\$((\$1 % 5)) ${*:3}"
}

@test "kmk time gives each kernel's launches, shape and times, with the records of CUPTI 13.5 and 12.0" {
	run -0 kmk time -- replay spin
	assert_row "8.876 ms 20 443.8 µs ±0.0% 132 256 16 0 100% spin<500>"
	assert_row "83.17 µs 20 4.128 µs ±0.4% 132 128 16 0 100% spin<4>"
	assert_row "544 ns 1 544 ns - 4 64 2 16 40000 16% paired"
	assert_row "81 launches took 98.51 ms on NVIDIA H200."
	assert_line --partial "Not controlled: the L2 cache"
	assert_equal "$(ls "$TMPDIR")" ""

	local newer=$output
	mock_cupti 12.0
	LD_LIBRARY_PATH=$LD_LIBRARY_PATH:${CUPTI/13.5/12.0} MOCK_DRIVER=12080 run -0 kmk time "${CUPTI/13.5/12.0}/replay" spin
	assert_output "$newer"
}

@test "the figures of kmk time --json are those that Python works out from the same launches" {
	kmk time --json sh -c 'replay torch & replay graph; replay torch; wait; echo noise' >times.json 2>stderr
	assert_equal "$(<stderr)" noise
	python3 - "$MOCK_LAUNCHES" <<-'EOF'
		import collections, json, math, statistics, sys
		times, slots = collections.defaultdict(list), {}
		for words in map(str.split, open(sys.argv[1])):
		    if words[0] == "run":
		        copies = {"torch": 2, "graph": 1}.get(words[1], 0)
		    elif words[0] == "kernel":
		        slots[words[1]] = (words[-1], *map(int, words[3:11]))
		    elif words[0].isdigit() and copies:
		        times[slots[words[0]]] += [int(words[1])] * copies
		got = json.load(open("times.json"))
		assert (got["schema"], got["processes"], got["missing"], got["exit_status"]) == (1, 3, None, 0), got
		assert len(got["kernels"]) == len(times) > 10
		for k in got["kernels"]:
		    own = times[k["name"], k["registers"], k["shared"], *k["grid"], *k["block"]]
		    assert (k["launches"], k["total_ns"], k["gpu"]["sm"]) == (len(own), sum(own), 90), k
		    wanted = [min(own), *statistics.quantiles(own, method="inclusive"), max(own)]
		    for name, time in zip("fastest lower_quartile median upper_quartile slowest".split(), wanted):
		        assert math.isclose(k[name + "_ns"], time, rel_tol=1e-4, abs_tol=0.5), (name, time, k)
	EOF
}

@test "the command keeps its input, output and options, and each GPU gets a table" {
	sed 's/^gpu 0 90 e941.*/gpu 0 86 0123456789abcdef0123456789abcdef Another/' "$MOCK_LAUNCHES" >other
	run -0 kmk time --kernel 'spin<50>' sh -c 'cat; echo "$@"; replay spin; MOCK_LAUNCHES=other replay child' \
		sh --json --help <<<typed
	assert_line --index 0 typed
	assert_line --index 1 "--json --help"
	assert_row "20 launches took 898.4 µs on NVIDIA H200 (GPU-e941a990)."
	assert_row "10 launches took 449.9 µs on Another (GPU-01234567)."
	refute_output --partial paired
}

@test "launches that have no time are reported, and those that were waited for survive any end" {
	says 0 "no room for 7 launches" replay spin drop
	says 0 "10 launches had not finished at the exit" replay spin unfinished
	says 0 "took CUPTI over" replay spin wait profile graph
	says 0 "the last launches of 1 process were lost" replay child wait spin _exit
	assert_output --partial "10 launches took"
	run -0 --separate-stderr kmk time replay child wait _exit
	assert_equal "$stderr" ""
	assert_output --partial "10 launches took"
	says 1 "replay was killed by signal 11 (Segmentation fault); the times are those up to then" replay child wait crash
	assert_output --partial "10 launches took"
	says 1 "killed by signal 15" sh -c 'replay child; kill $PPID; exec sleep 60'
	assert_output --partial "10 launches took"
	assert_equal "$(ls "$TMPDIR")" ""
}

@test "what cannot be timed gets one message" {
	says 1 "replay failed with exit status 3; no kernel was timed" replay nothing fail
	says 1 "replay started CUDA, but launched no kernel" replay nothing
	says 1 "true never started CUDA" true
	says 1 "launched no kernel that matches spun; it launched spin paired" --kernel spun replay spin
	MOCK_CUPTI_ERROR=1 says 1 "CUPTI would not start (CUPTI_ERROR_NOT_INITIALIZED, with $CUPTI/libcupti.so.13" replay spin
	MOCK_GPUS='' says 1 "timing needs a GPU: the driver finds no device" touch ran
	says 2 "time needs a command" --json
	says 2 "nowhere is not a program; check its name" nowhere
	touch plain
	says 2 "./plain is not a program; make it executable" ./plain
	assert [ ! -e ran ]
}

@test "CUPTI is found in a toolkit, conda or a wheel, and one that the driver cannot serve is not taken" {
	local place
	ln -s "$(type -P mktemp)" "$(type -P chmod)" "$(type -P kmk)" .
	hide_nvcc
	PATH=$PATH:$PWD
	LD_LIBRARY_PATH=${LD_LIBRARY_PATH%:*}
	says 2 'pip install nvidia-cuda-cupti`' "$CUPTI/replay" child
	put kit/bin/nvcc '#!/bin/sh'
	put venv/bin/python '#!/bin/sh' 'echo "$KMK_TIME_CUPTI"'
	chmod +x kit/bin/nvcc venv/bin/python
	for place in venv/lib/python3.12/site-packages/nvidia/{cuda_cupti,cu13}/lib conda/lib kit/extras/CUPTI/lib64; do
		put "$place/libcupti.so.13" ''
		CUDA_HOME=kit CONDA_PREFIX=conda run -1 kmk time venv/bin/python
		assert_line "$PWD/$place/libcupti.so.13"
	done
	MOCK_DRIVER=12080 says 2 'nvidia-cuda-cupti-cu12`' venv/bin/python
	MOCK_GPUS=70 says 2 'libcupti.so.12' venv/bin/python
}

# bats test_tags=memory
@test "neither launches nor shapes make the memory grow" {
	peak() { kmk time --json sh -c 'replay "$@"; grep VmHWM /proc/$PPID/status' sh "$@" 2>&1 >times.json | tr -dc 0-9; }
	local few many
	few=$(peak x1000 vary child)
	many=$(peak x10000 vary child)
	((many < few + 2048)) || fail "$few KB, then $many KB"
	assert_equal "$(jq -c '[.kernels | length, (map(.launches) | add), .[0].grid]' times.json)" "[4097,100000,null]"
	many=$(peak x100000 child)
	((many < few + 2048)) || fail "$few KB, then $many KB"
	assert_equal "$(jq -c '.kernels[] | [.launches, .median_ns]' times.json)" "[1000000,44992]"
}

@test "kernels-time ranks the variants that pass, and ends with the line that builds the winner" {
	sweep V=a,b,c,d,wrong,lossy,absent
	plays a 16-0 && plays b 16-1 && plays c 32-0 && plays d 32-1
	put wrong.sh 'replay child' 'echo element 7 is wrong' 'exit $(($1 == 2))'
	plays lossy 32-1 drop
	put absent.sh 'echo it needs more' 'exit 77'
	run -2 --separate-stderr make kernels-time
	assert_once "FAIL t-wrong: exit status 1"
	assert_once "element 7 is wrong"
	assert_once "SKIP t-absent: it needs more"
	assert_row "t.c on NVIDIA H200, in 5 rounds"
	assert_row "1 V=d 54.43 µs ±1.1%"
	assert_row "2 V=b 66.24 µs ±0.5% +21.7%"
	assert_row "3 V=a 67.33 µs ±0.5% +23.7%"
	assert_row "4 V=c 88.13 µs ±0.5% +61.9%"
	assert_row "- V=wrong it failed"
	assert_line --regexp "- +V=lossy +CUPTI had no room for 7 launches"
	assert_line --regexp "^V=d +21 +54.43 µs +±[0-9.]+% +129x129 +32x8 +26 +4224 +100% +transpose$"
	assert_equal "${lines[-2]} ${lines[-1]}" "To build the fastest alone: t.c.variants = V=d"
	assert_equal "$(grep -cx d order) $(grep -cx wrong order) $(grep -cx absent order)" "5 3 1"
	# That five shuffles of four agree has a chance of 1 in 300,000.
	assert [ "$(grep -x '[a-d]' order | xargs -n4 | sort -u | wc -l)" -gt 1 ]
	assert_equal "$(jq -c '[.schema, .timings[].rank]' build/times.json)" "[1,1,2,3,4,null,null,null]"
	assert_equal "$(ls build/.kmk/temporary)" ""
	build clean
	assert [ ! -e build ]
}

@test "variants within the noise tie, noise gets more rounds, and launches are weighed" {
	sweep V=a,b,c
	plays a 32-1
	put b.sh 'exec replay transpose-32-1.$(($1 % 2))'
	plays c 16-1
	build kernels-time
	assert_line --regexp "^ +1 +V=b .* tie$"
	assert_line --regexp "^ +3 +V=c "
	assert_line "2 variants tie. To build the first alone:"

	# One disturbed round hides the winner, until there are enough rounds to set it aside.
	rm order
	sed 's/^[0-9]* /&1/' "$MOCK_LAUNCHES" >slow
	put b.sh '[ $1 != 0 ] || MOCK_LAUNCHES=slow' 'exec replay transpose-32-1.0'
	plays a 16-0
	build kernels-time
	assert_row "t.c on NVIDIA H200, in 11 rounds"
	assert_line "t.c.variants = V=b"

	plays b 32-1 "transpose-32-1.0"
	build kernels-time
	assert_line --regexp "^ +1 +V=c +1.391 ms"
	# A loop that runs for a fixed time launches a faster kernel more often.
	put b.sh 'exec replay x$((2 + $1 % 2)) transpose-32-1.0'
	build kernels-time
	assert_line --partial "the ranking counts each kernel once"
	assert_line "t.c.variants = V=b"

	put a.sh 'exec replay transpose-32-$(($1 % 2)).0'
	build kernels-time KERNELS_TEST_FILTER=t-a
	assert_row "t.c on NVIDIA H200, in 20 rounds that did not settle"
}

@test "kernels-time compares with the last timing of other code on the same GPU" {
	sweep V=a
	plays a 32-0
	build kernels-time
	plays a 16-0
	sed -i 's/edit = 1/edit = 2/' t.c
	build kernels-time
	assert_line --regexp "^ +21 +67.33 µs .* 88.13 µs +-23.6% +257x257 "
	sed 's/^gpu 0 90 e941/gpu 0 90 0000/' "$MOCK_LAUNCHES" >other
	MOCK_LAUNCHES=other build kernels-time
	refute_output --partial BEFORE
	build kernels-time
	assert_line --regexp " 88.13 µs +-23.6% "
	build kernels-time DEBUG=1
	assert_line "t.c (debug) on NVIDIA H200, in 5 rounds"
	assert_line --regexp " 67.33 µs +tie "
	build kernels-time
	assert_line --regexp " 67.33 µs \(debug\) +tie "
	build kernels-report
	refute grep -q "has changed since" build/report.html
}

@test "kernels-time says once why nothing was timed" {
	sweep V=a,b
	put a.sh 'replay nothing' && cp a.sh b.sh
	MOCK_GPUS='' build_fails kernels-time
	assert_once "timing needs a GPU"
	assert [ ! -e order ]
	build_fails kernels-time
	assert_once "t.c has no time: it started CUDA, but launched no kernel"
	plays a 32-0 && plays b 32-1
	build_fails kernels-time KERNEL=gemm
	assert_once "launched no kernel that matches gemm; it launched transpose"
	echo mine >build/times.json
	build_fails kernels-time
	assert_once "build/times.json is not written, since a file that kernels.mk did not write"
	assert_equal "$(<build/times.json) $(wc -l <order)" "mine 4"
}

@test "the words for KERNELS_ONLY keep the kernels that ran, and a partial build is marked" {
	put k.cu 'template <int MICROSECONDS /* at least, */ = 1>' '__global__ void spin(float *x) { *x = MICROSECONDS; }' \
		'__global__ void paired(float *x) { *x = 1; }' '__global__ void idle(float *x) { *x = 2; }' \
		'template __global__ void spin<'{4,7,50,500,5000}'>(float *);'
	put t.c '#include <unistd.h>' 'int main(void) { return execlp("replay", "replay", "spin", NULL); }'
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_TEST = t.c'
	build kernels-time KERNEL=paired
	refute_output --partial 'spin<'
	local words="paired spin:MICROSECONDS=4 spin:MICROSECONDS=50 spin:MICROSECONDS=500 spin:MICROSECONDS=5000"
	assert_line "To recompile only the kernels that ran: KERNELS_ONLY='$words'"

	sed -i 's/x = 1/x = 3/' k.cu
	build kernels-time KERNELS_ONLY="$words"
	refute_output --partial warning
	assert_equal "$(grep -c 'trap;' build/k.ptx)" 2
	assert_line "t.c (partial) on NVIDIA H200, in 5 rounds"
	assert_line --regexp " 443.8 µs +tie .* spin<500>$"
}

@test "stored timings of schema 1 are drawn in the report, and compared with" {
	sweep V=a
	makefile 'KERNELS_TEST = spin' 'spin.sources = t.c' 'spin.variants = ONE,TWIN' 'spin.flags = -DV=a'
	sed 's/^gpu 0 90 e941[^ ]*/gpu 0 90 1047cac3bbc4f9bb13ba831649f492cf/' "$MOCK_LAUNCHES" >same-gpu
	put a.sh 'exec replay transpose-32-1.0'
	build kernels-time
	sed 's/"WRONG"/"<WRONG>"/' "$FIXTURES/times-1.json" >build/times.json
	build kernels-report
	assert grep -q 'class="best" style="width:50.64%"' build/report.html
	run sed 's/<[^>]*>/ /g' build/report.html
	assert_row "spin on NVIDIA H200, in 5 rounds. The code has changed since. "
	assert_row "1 ONE 25.92 µs ±0.5% 51.18 µs -49.4% "
	assert_row "1 TWIN 25.92 µs ±0.5% tie 51.17 µs -49.3% "
	assert_row "- &#60;WRONG&#62; not ranked: it failed "
	MOCK_LAUNCHES=same-gpu build kernels-time
	assert_line --regexp "^ +1 +ONE +1.143 ms .* 518.4 µs +\+120.5%$"
}

@test "the winner's lines hold awkward values and swept libraries, and build it alone" {
	sweep V=a
	put ops.c 'int ops(void) { return N; }'
	put t.c '#include <unistd.h>' 'int ops(void);' \
		'int main(void) { return execlp("replay", "replay", ops() ? "transpose-32-1.0" : "transpose-32-0.0", NULL); }'
	local lines_before=('KERNELS_TEST = t.c' 'KERNELS_STATIC = ops' 'ops.sources = ops.c' 't.c.libs = ops')
	makefile "${lines_before[@]}" 'ops.variants = N=0,1' "t.c.variants = N=0,1 'T=unsigned int' S=a\$\$b"
	build kernels-time
	makefile "${lines_before[@]}" "${lines[@]: -2}"
	build kernels-test KERNELS_RUNNER=true
	assert_jobs
	assert_line --regexp '^PASS t-1-unsigned_int-a_b '
	assert_line "tests: 1 passed, 0 skipped, 0 failed"
	assert [ ! -e build/libops-0.a ]
}

@test "a script is timed, and an edit of a kernel that it runs is other code" {
	put k.cu '__global__ void transpose(float *out, const float *in) { *out = *in; }' 'int main() {}'
	put run.sh 'replay transpose-32-0.0'
	makefile 'KERNELS_PROGRAM = k.cu' 'KERNELS_TEST = run.sh'
	build kernels-time
	assert_line "To recompile only the kernels that ran: KERNELS_ONLY=transpose"
	sed -i 's/= \*in/= -*in/' k.cu
	build kernels-report
	assert grep -q "has changed since" build/report.html
	build kernels-time
	assert_line --regexp " 88.13 µs +tie "
}
