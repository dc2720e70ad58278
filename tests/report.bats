#!/usr/bin/env bats
# kernels-report: the table, and the page in a real browser.
# shellcheck disable=SC2016 # the dollars are the hook's

load helper

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	put k.cu 'extern "C" __global__ void light(float *p) { *p = 1; }' \
		'template <int N> __global__ void tiled(float *p) { __shared__ float s[N];' \
		's[threadIdx.x] = *p; __syncthreads(); *p = s[N - 1 - threadIdx.x]; }' \
		'template __global__ void tiled<10000>(float *);'
	kernel hopper.cu
	makefile 'KERNELS_FATBIN = k.cu hopper.cu' 'KERNELS_ARCH = 86' 'hopper.cu.min_arch = 90a' 'hopper.cu.optional = 1'
	make kernels-report >table
}

@test "the table has each kernel once with its figures, and each output's size and time" {
	cd "$BATS_FILE_TMPDIR"
	local registers
	registers=$(kmk inspect --json --kernel light --arch sm_86 build/k.fatbin | jq '.files[0].images[0].kernels[0].registers')
	run cat table
	assert_line --regexp "^k.fatbin +sm_86 +$registers +0 +0 +0 +100% +warps +light$"
	assert_line --regexp '^k.fatbin +sm_86 +[0-9]+ +0 +0 +40000 +33% +shared +.*tiled<10000>'
	assert_once light
	assert_line --regexp '^k.fatbin +[0-9.]+ KB +[0-9.]+ m?s +sm_86 compute_86$'
	assert_line --regexp '^hopper +- +- .*sm_90a'
}

@test "in a browser the page sorts and filters, and shows the grid and the timeline" {
	need_tool chromium
	run -1 grep -E 'src=|href=|url\(|@import' "$BATS_FILE_TMPDIR/build/report.html"
	cat "$BATS_FILE_TMPDIR/build/report.html" - >page.html <<-'END'
		<script>
		const all = (query) => [...document.querySelectorAll(query)].map(e => e.textContent).join();
		const shared = document.querySelectorAll('#kernels th')[6], seen = [];
		for (const _ of [1, 2]) { shared.click(); seen.push(all('#kernels td:nth-child(7)')); }
		const filter = document.getElementById('filter');
		filter.value = 'SM_86 lig';
		filter.dispatchEvent(new Event('input'));
		seen.push(all('#kernels tr:not([hidden]) td:first-child'), all('td.gpu'), all('.job'));
		document.title = seen.join(' | ');
		</script>
	END
	run -0 chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
		--user-data-dir="$PWD/profile" --dump-dom "file://$PWD/page.html"
	assert_output --partial '<title>40000,0 | 0,40000 | light | no,no,native,native,jit,jit,jit | k.fatbin</title>'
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
	assert_output --partial '&#60;b&#62;\x1b&#34;'
	assert_output --partial '&#60;script&#62;alert'
	refute_output --regexp $'\e|<script>alert|<i>&'
}

@test "the file that bounds the build is named, with .split until it has that" {
	use_fake_nvcc
	kernel slow.cu
	fake_hook 'sleep 1'
	makefile 'KERNELS_PTX = slow.cu' 'KERNELS_ARCH = 80'
	build kernels-report
	assert_line --regexp '^slow.cu takes .* bounds the build .*; try slow.cu.split = 1$'
	grep -q 'try slow.cu.split = 1' build/report.html
	build kernels-report slow.cu.split=1
	assert_line --regexp '^slow.cu takes .*; divide it into smaller files$'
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
