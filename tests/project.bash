# Writing small projects, building them, and checking exactly what was rebuilt.
# shellcheck disable=SC2154 # bats sets output and stderr

# put FILE [LINE]...: writes the lines, or standard input.
put() {
	mkdir -p "$(dirname "$1")"
	if (($# > 1)); then printf '%s\n' "${@:2}"; else cat; fi >"$1"
}

# kernel FILE [LINE]...: the lines, then a kernel named after the file.
kernel() {
	local name=${1##*/}
	put "$1" "${@:2}" "extern \"C\" __global__ void ${name%.cu}(float *p) { p[0] = 1; }"
}

# makefile [LINE]...: the lines, then the include, unless one of them is "include" and marks its place.
makefile() {
	local line placed=
	for line in "$@"; do
		[[ $line != include ]] || placed=1 line="include $INSTALLED/include/kernels.mk"
		printf '%s\n' "$line"
	done >Makefile
	[[ $placed ]] || echo "include $INSTALLED/include/kernels.mk" >>Makefile
}

# A toolkit around the stand-in compiler, first on PATH.
use_fake_nvcc() {
	FAKE=$BATS_TEST_TMPDIR/fake
	mkdir -p "$FAKE/bin" "$FAKE/lib"
	cp "$FIXTURES/fake-nvcc" "$FAKE/bin/nvcc"
	echo '!<arch>' | tee "$FAKE/lib/libcudadevrt.a" >"$FAKE/lib/libcudart_static.a"
	export PATH=$FAKE/bin:$PATH FAKE_LOG=$BATS_TEST_TMPDIR/compiles
	unset CUDAHOSTCXX
}

# fake_hook [LINE]...: shell that the stand-in runs in mid-compile.
fake_hook() {
	export FAKE_HOOK=$BATS_TEST_TMPDIR/hook
	put "$FAKE_HOOK" "$@"
}

use_mock_driver() {
	local folder=$BATS_SUITE_TMPDIR/driver
	if [[ ! -d $folder ]]; then
		mkdir -p "$BATS_TEST_TMPDIR/driver"
		cc -shared -fPIC "$FIXTURES/mock-driver.c" -o "$BATS_TEST_TMPDIR/driver/libcuda.so.1"
		cp "$BATS_TEST_TMPDIR"/driver/{libcuda,libnvidia-ml}.so.1
		mv -T "$BATS_TEST_TMPDIR/driver" "$folder" || true
	fi
	export LD_LIBRARY_PATH=$folder MOCK_GPUS=$1 MOCK_LOG=$BATS_TEST_TMPDIR/probes
}

# snapshot_checkout FOLDER: the work tree as a repository, so that what is tested is what is on the disk.
snapshot_checkout() {
	git -C "$ROOT" rev-parse 2>/dev/null || skip "this is no git checkout"
	mkdir "$1"
	(cd "$ROOT" && git ls-files -zco --exclude-standard | tar --null --ignore-failed-read -cT -) | tar -xC "$1"
	git -C "$1" init -q
	git -C "$1" add -A
	git -C "$1" -c user.name=test -c user.email=test@example.org commit -qm snapshot
}

# Takes every nvcc out of reach.
hide_nvcc() {
	local folder program tools=$BATS_TEST_TMPDIR/no-nvcc
	mkdir -p "$tools"
	for program in make sh bash cc gcc as ld ar cat mkdir rm mv cksum head tr sed jq dirname env \
		echo grep sort ls find touch cp wc tail stat cmp; do
		folder=$(type -P "$program") && ln -sf "$folder" "$tools/"
	done
	export PATH=$tools KERNELS_CUDA_SEARCH=/nonexistent HOME=$BATS_TEST_TMPDIR
}

# Runs make, which must pass.
build() {
	[[ -z ${FAKE_LOG-} ]] || : >"$FAKE_LOG"
	run make "$@"
	assert_success
}

# Runs make, which must fail.
build_fails() {
	[[ -z ${FAKE_LOG-} ]] || : >"$FAKE_LOG"
	run make "$@"
	assert_failure
}

# assert_jobs [JOB]...: the last run announced exactly these, as "PTX k", in any order.
assert_jobs() {
	assert_equal "$(announced | sed 's/ \[[A-Za-z ]*\]$//' | sort)" "$(printf '%s\n' "$@" | sort)"
}

# As assert_jobs, with each line's note: "NVCC k [device code unchanged]".
assert_noted_jobs() {
	assert_equal "$(announced | sort)" "$(printf '%s\n' "$@" | sort)"
}

announced() {
	sed -n 's|^\[[0-9]*/[0-9]*\] ||p' <<<"$output"
}

# assert_compiled [LINE]...: the stand-in logged exactly these, in any order.
assert_compiled() {
	assert_equal "$(sort "$FAKE_LOG")" "$(printf '%s\n' "$@" | sort)"
}

# The next make, with these arguments, has nothing to do, and knows it.
assert_settled() {
	local before
	before=$(find build -path '*/.kmk' -prune -o ! -type d -printf '%p %T@\n' 2>/dev/null | sort)
	build -q "$@"
	build "$@"
	assert_jobs
	[[ -z ${FAKE_LOG-} ]] || assert_compiled
	assert_equal "$(find build -path '*/.kmk' -prune -o ! -type d -printf '%p %T@\n' 2>/dev/null | sort)" "$before"
}

# assert_once TEXT: exactly one line of the output has it.
assert_once() {
	[[ $(grep -cF -- "$1" <<<"$output") == 1 ]] || fail "expected once: $1"$'\n'"$output"
}

# refuses TEXT [ARGUMENT]...: make says it once, and compiles nothing.
refuses() {
	build_fails "${@:2}"
	assert_once "$1"
	assert_jobs
}

# manifest PATH FIELD: that output's field in kernels.json, with a list joined by spaces.
manifest() {
	jq -r --arg path "$1" --arg field "$2" \
		'.outputs[] | select(.path == $path) | .[$field] | if type == "array" then join(" ") else . end' \
		build/kernels.json
}

# Besides the manifest, and the libraries' files for CMake.
assert_outputs() {
	assert_equal "$(find build \( -name .kmk -o -path build/cmake \) -prune -o ! -type d -printf '%P\n' | sort)" \
		"$(printf '%s\n' kernels.json "$@" | sort)"
}

# steps_run: the names of the steps that the last run, with V=2, started, with repeats counted.
steps_run() {
	sed -nE -e 's/^  sccache /  /' -e 's/^  [^ ]*cicc .* -lto [^ ]*kmk-.*/front-end/p' -e 's/^  [^ ]*(cicc|ptxas|cudafe\+\+) .*/\1/p' \
		-e 's/^  [^ ]+ .* -[Sc] -x c\+\+ .*/host/p' <<<"$output" | sort | xargs
}

# assert_as_nvcc [ARGUMENT]...: every output is, byte for byte, what plain nvcc calls give.
assert_as_nvcc() {
	make KERNELS_STEPS=0 BUILD_DIR=plain "$@" &>plain.log || fail "$(<plain.log)"
	assert_equal "$(<build/kernels.json)" "$(<plain/kernels.json)"
}
