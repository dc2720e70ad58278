# Shared set-up: a scrubbed environment, the installed tool, and an empty folder for each test.
# shellcheck disable=SC2034 # the variables are read by the tests

bats_require_minimum_version 1.5.0
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
FIXTURES=$ROOT/tests/fixtures
# Where `make test` installed kernels.mk and kmk, and where tests/install-tools put its own.
INSTALLED=${KMK_TEST_PREFIX:-$ROOT/build/test}
TOOLS=${KMK_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/kernels.mk/test-tools}

bats_load_library bats-support
bats_load_library bats-assert
load "$ROOT/tests/project"

unset MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES MAKE_TERMOUT MAKE_TERMERR ARCH DEBUG V BUILD_DIR \
	PREFIX DESTDIR LIBDIR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LIBRARY_PATH CONDA_PREFIX VIRTUAL_ENV \
	TORCH_CUDA_ARCH_LIST "${!KERNELS_@}" "${!CUD@}" "${!NVCC@}"
export -n SHELL # a terminal exports it and a CI job may not
export LC_ALL=C.UTF-8 PATH=$INSTALLED/bin:$PATH
[[ -z ${KMK_TEST_HOST_CXX-} ]] || export CUDAHOSTCXX=$KMK_TEST_HOST_CXX

# A file with its own setup() calls this first.
enter_test_folder() {
	mkdir -p "$BATS_TEST_TMPDIR/project"
	cd "$BATS_TEST_TMPDIR/project" || return
}

setup() {
	enter_test_folder
}

# once COMMAND...: from setup(), for the set-up of a file that may skip. In bats 1.8, setup_file cannot.
once() {
	[[ ! -e $BATS_FILE_TMPDIR.prepared ]] || return 0
	"$@"
	touch "$BATS_FILE_TMPDIR.prepared"
}

may_skip() {
	[[ ${BATS_TEST_TMPDIR-} ]] || fail 'setup_file cannot skip; use once'
}

# Sets TOOLKIT to the root of that CUDA release.
need_toolkit() {
	may_skip
	for TOOLKIT in "$TOOLS/cuda-$1" "$TOOLS/wheels-$1/nvidia/cu${1%.*}"; do
		[[ -x $TOOLKIT/bin/nvcc ]] && return
	done
	for TOOLKIT in "$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's|^#\$ _HERE_=\(.*\)/bin$|\1|p')" \
		"$TOOLS/wheels-13/nvidia/cu13"; do
		"$TOOLKIT/bin/nvcc" --version 2>&1 | grep -q "release $1," && return
	done
	skip "CUDA $1 is not installed; tests/install-tools gets it"
}

# Puts one program on PATH, and none of its neighbours.
need_tool() {
	local found
	may_skip
	for found in "$TOOLS"/*/bin/"$1"; do
		[[ -x $found ]] || continue
		mkdir -p "$BATS_TEST_TMPDIR/bin"
		ln -sf "$found" "$BATS_TEST_TMPDIR/bin/"
		PATH=$BATS_TEST_TMPDIR/bin:$PATH
		return
	done
	command -v "$1" >/dev/null || skip "$1 is not installed; tests/install-tools gets it"
}
