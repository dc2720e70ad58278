#!/usr/bin/env bats
# kernels-report: the table, and the page in a real browser.
# shellcheck disable=SC2016 # the dollars are the hook's

load ../helper

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	put k.cu 'extern "C" __global__ void light(float *p) { *p = 1; }' \
		'template <int N> __global__ void tiled(float *p) { __shared__ float s[N];' \
		's[threadIdx.x] = *p; __syncthreads(); *p = s[N - 1 - threadIdx.x]; }' \
		'template __global__ void tiled<10000>(float *);' 'template __global__ void tiled<100>(float *);'
	kernel hopper.cu
	makefile 'KERNELS_FATBIN = k.cu hopper.cu' 'KERNELS_ARCH = 86' 'hopper.cu.min_arch = 90a' 'hopper.cu.optional = 1'
	make kernels-report >table
}

@test "the table has each kernel once with its figures, each output's size, and each source's steps" {
	cd "$BATS_FILE_TMPDIR"
	local figures time='[0-9.]+ m?s'
	figures=$(kmk inspect --json --kernel light --arch sm_86 build/k.fatbin |
		jq -r '.files[0].images[0].kernels[0] | "\(.instructions) +\(.registers)"')
	run cat table
	assert_line --regexp "^k.fatbin +sm_86 +$figures +0 +0 +0 +100% +warps +light$"
	assert_line --regexp '^k.fatbin +sm_86 +[0-9]+ +[0-9]+ +0 +0 +40000 +33% +shared +tiled<10000>$'
	assert_once light
	assert_line --regexp "^k.fatbin +[0-9.]+ KB +$time +sm_86 compute_86$"
	assert_line --regexp '^hopper +- +- .*sm_90a'
	assert_line --regexp '^SOURCE +TIME +PREPROCESS +CICC +PTXAS '
	assert_line --regexp "^k.cu( +$time){4} "
}

@test "in a browser the page groups, opens, sorts and filters, and shows the map, the grid and the timeline" {
	need_tool chromium
	run -1 grep -E 'src=|href=|url\(|@import' "$BATS_FILE_TMPDIR/build/report.html"
	cat "$BATS_FILE_TMPDIR/build/report.html" - >page.html <<-'END'
		<script>
		const all = (query) => [...document.querySelectorAll(query)].map(e => e.textContent).join();
		const names = () => all('#kernels td:first-child'), seen = [names()];
		document.querySelector('#kernels [aria-expanded]').click();
		const shared = document.querySelectorAll('#kernels th')[9];
		for (const _ of [1, 2]) { shared.click(); seen.push(all('#kernels td:nth-child(10)')); }
		const filter = document.getElementById('filter');
		filter.value = 'SM_86 lig';
		filter.dispatchEvent(new Event('input'));
		seen.push(names(), all('#kernels td:nth-child(2)'));
		document.querySelector('#map div').click();
		seen.push(filter.value, document.querySelectorAll('.instance').length, all('td.gpu'), all('.job:has(.phase1)'));
		document.title = seen.join(' | ');
		</script>
	END
	run -0 chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
		--user-data-dir="$PWD/profile" --dump-dom "file://$PWD/page.html"
	assert_output --partial '<title>tiled,light | 40000,40000,400,0 | 0,40000,400,40000 | light | k.cu | tiled | 2 | no,no,native,native,jit,jit,jit | k.fatbin</title>'
}

@test "a large build gets only what matters in the terminal" {
	put many.cu 'template <int N> __global__ void plenty(float *p) { *p = N; }' \
		'__global__ void hoard(float *p) { __shared__ float s[12000]; s[threadIdx.x] = *p; __syncthreads(); *p = s[1]; }' \
		"$(printf 'template __global__ void plenty<%d>(float *);\n' {1..50})" \
		"$(sed -n '/spilling/,/^}/p' "$FIXTURES/images/resources.cu")"
	makefile 'KERNELS_CUBIN = many.cu' 'ARCH = 90'
	build kernels-report
	assert_line 'Kernels that spill: 1; the worst of each template'
	assert_line --regexp '^many.cu +sm_90 .* registers +spilling$'
	assert_line --regexp '^many.cu +sm_90 .* 48000 +50% +shared +hoard$'
	assert_line --regexp '% +50  plenty$'
	refute_output --partial 'plenty<'
	grep -qF 'plenty\u003c50>' build/report.html
}

@test "a source's variants stand side by side" {
	put k.cu 'extern "C" __global__ void idle() {}' \
		'template <int N> __global__ void tiled(float *p) { __shared__ float s[N];' \
		's[threadIdx.x] = *p; __syncthreads(); *p = s[1]; }' 'template __global__ void tiled<TILE>(float *);'
	makefile 'KERNELS_CUBIN = k.cu' 'k.cu.variants = TILE=128,64' 'ARCH = 80'
	build kernels-report
	assert_output --regexp $'\nk.cu +TILE=64 +sm_80 [^\n]* 256 [^\n]*tiled<64>\n +TILE=128 +sm_80 [^\n]* 512 [^\n]*tiled<128>\n'
	makefile 'KERNELS_STATIC = k' 'k.sources = k.cu' 'k.variants = TILE=128,64' 'ARCH = 80'
	build kernels-report
	assert_output --regexp $'\nk.cu +TILE=64 +sm_80 [^\n]*idle\n +TILE=128 +sm_80 [^\n]*idle\n'
	grep -q 'class="rival".*TILE=128' build/report.html
}

@test "names and reasons stay text, in the page and on the terminal" {
	use_fake_nvcc
	local real=$BATS_FILE_TMPDIR/build/k.fatbin
	mkdir '<i>&' && cd '<i>&'
	kernel k.cu
	kernel bad.cu '#error <script>alert(1)</script>'
	# The name keeps its length, so the cubin stays sound.
	LC_ALL=C sed 's/light/<b>\x1b"/g' "$real" >odd.fatbin
	fake_hook '[[ $source != k.cu ]] || exec cp odd.fatbin "$output"'
	makefile 'KERNELS_FATBIN = k.cu bad.cu' 'KERNELS_ARCH = 86' 'bad.cu.optional = 1'
	build kernels-report
	assert_output --partial '<b>\x1b"'
	refute_output --partial $'\e'
	run cat build/report.html
	assert_output --partial '\u003cb>\u001b\"'
	assert_output --partial '&#60;script&#62;alert'
	refute_output --regexp $'\e|<script>alert|<i>&|<b>.x1b'
}

@test "the file that bounds the build is named, with .split only if it has kernels to share out" {
	use_fake_nvcc
	kernel slow.cu
	printf '.version 8.0\n.target sm_80\n' >made.ptx
	printf '.entry %s() { ret; }\n' one two three >>made.ptx
	fake_hook 'sleep 1' 'exec cp made.ptx "$output"'
	makefile 'KERNELS_PTX = slow.cu' 'KERNELS_ARCH = 80'
	build kernels-report
	assert_line --regexp '^slow.cu takes .* bounds the build .*; try slow.cu.split = 1$'
	grep -q 'try slow.cu.split = 1' build/report.html
	build kernels-report slow.cu.split=1
	assert_line --regexp '^slow.cu takes .*; divide it into smaller files$'
	sed -i '/two\|three/d' made.ptx
	build kernels-report
	assert_line --regexp '^slow.cu takes .*; most of its code is the one kernel one, so splitting it gains little$'
	build kernels-clean
	assert [ ! -e build ]
}

@test "a build with no toolkit still has a report" {
	kernel k.cu
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_MISSING_NVCC = skip'
	hide_nvcc
	build kernels-report
	grep -q 'skipped: no nvcc was found' build/report.html
}
