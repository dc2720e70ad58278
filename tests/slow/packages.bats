#!/usr/bin/env bats
# The crate and the Python package themselves: from a file, and from a git URL.

load ../helper
load ../python

setup_file() {
	export ORIGIN=$BATS_FILE_TMPDIR/origin VERSION
	VERSION=$(kmk --version) && VERSION=${VERSION#kmk }
	snapshot_checkout "$ORIGIN"
}

setup() {
	enter_test_folder
	use_fake_nvcc
	export KERNELS_ARCH=80
}

# crate_works DEPENDENCY: a crate with that build dependency builds and runs, and stays fresh.
crate_works() {
	put Cargo.toml '[package]' 'name = "user"' 'version = "1.0.0"' 'edition = "2021"' \
		'[build-dependencies]' "kernels-mk = { $1 }"
	put build.rs 'fn main() { kernels_mk::build(); }'
	put src/main.rs 'include!(concat!(env!("KERNELS_DIR"), "/kernels.rs"));' 'fn main() { print!("{}", ptx::K); }'
	kernel gpu/k.cu
	package_makefile 'KERNELS_PTX = gpu/*.cu' 'KERNELS_EMBED = rust'
	run -0 cargo run -q
	assert_line '.target sm_80'
	run -0 cargo build -v
	refute_line --partial Running
	assert_equal "$(echo *)" 'Cargo.lock Cargo.toml Makefile build.rs gpu src target'
}

@test "the crate works from a .crate file, read-only, and has kmk's version" {
	need_tool cargo
	run -0 cargo package --offline --no-verify --manifest-path "$ORIGIN/Cargo.toml" --target-dir ../packed
	tar -xf "../packed/package/kernels-mk-$VERSION.crate" -C ..
	chmod -R a-w "../kernels-mk-$VERSION"
	touch ../started
	crate_works "path = \"../kernels-mk-$VERSION\""
	assert_equal "$(find "../kernels-mk-$VERSION" -newer ../started)" ''
	chmod -R u+w "../kernels-mk-$VERSION"
}

@test "the crate works from a git URL, also with bindings" {
	need_tool cargo
	export CARGO_HOME=$BATS_TEST_TMPDIR/cargo-home
	crate_works "git = \"file://$ORIGIN\""

	rm -r "$FAKE"
	package_makefile 'KERNELS_FATBIN = gpu/*.cu' 'KERNELS_BINDINGS = rust'
	put src/main.rs 'mod gpu { include!(concat!(env!("KERNELS_DIR"), "/kernels_bindings.rs")); }' \
		'fn main() { print!("{}", unsafe { gpu::k::k(&gpu::Launch::new(1, 1), gpu::PtrMut::<f32>::new(0)) }.unwrap_err()); }'
	CUDA_VISIBLE_DEVICES='' run -0 cargo run -q
	assert_output --regexp '\bk\b'
}

# A new environment, and a pip for it that sees only the wheels in ../wheels.
use_environment() {
	need_python
	need_python_packages
	mkdir ../wheels
	cp "$TOOLS"/python/wheels/* ../wheels
	"$PYTHON" -m venv --without-pip '../my project/.venv'
	VENV="$BATS_TEST_TMPDIR/my project/.venv" BUILD=(env "PYTHONPATH=$PYTHONPATH" "$PYTHON" -m build --no-isolation)
	unset PYTHONPATH "${!PIP_@}"
	export PIP_NO_INDEX=1 PIP_FIND_LINKS=$BATS_TEST_TMPDIR/wheels PIP_NO_CACHE_DIR=1 PIP_NO_COMPILE=1
}

pip_install() {
	run "$PYTHON" -m pip --python "$VENV/bin/python" install "$@"
	assert_success
}

assert_package_works() {
	run -0 "$VENV/bin/kmk" --version
	assert_output "kmk $VERSION"
	[[ -d $(echo "$VENV"/lib/*/site-packages/"kernels_mk-$VERSION.dist-info") ]]
	run -0 jq -r .path <("$VENV/bin/kmk" path --json)
	assert_output --regexp "^$VENV/.*/kernels.mk$"
	kernel kernels/k.cu
	put Makefile "include \$(shell kmk path)"
	PATH=$VENV/bin:$PATH build
	assert_jobs 'CUBIN k (sm_80)'
}

@test "the Python package works from its sdist's wheel, and builds a project whose nvcc is a requirement" {
	use_environment
	CFLAGS=-O0 run -0 "${BUILD[@]}" --outdir ../wheels "$ORIGIN"
	[[ -f ../wheels/kernels_mk-$VERSION.tar.gz ]]
	PYTHONPATH=$TOOLS/python run -0 "$PYTHON" -m auditwheel show ../wheels/kernels_mk-*.whl
	assert_output --partial manylinux_2_
	pip_install --no-deps ../wheels/"kernels_mk-$VERSION"-py3-none-linux_*.whl
	assert_package_works

	# The stand-in compiler, where NVIDIA's wheel puts the real one.
	mkdir -p ../nvcc/nvidia && cp -r "$FAKE" ../nvcc/nvidia/cu13
	put ../nvcc/pinned_nvcc-1.dist-info/METADATA 'Metadata-Version: 2.1' 'Name: pinned-nvcc' 'Version: 1'
	put ../nvcc/pinned_nvcc-1.dist-info/WHEEL 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' 'Tag: py3-none-any'
	touch ../nvcc/pinned_nvcc-1.dist-info/RECORD
	(cd ../nvcc && "$PYTHON" -m zipfile -c ../wheels/pinned_nvcc-1-py3-none-any.whl ./*)
	put "$FAKE/bin/nvcc" '#!/bin/sh' 'exit 1'

	mkdir ../user && cd ../user
	put pyproject.toml '[build-system]' 'requires = ["kernels-mk", "pinned-nvcc"]' 'build-backend = "kernels_mk"' \
		'[project]' 'name = "user"' 'version = "1"'
	put pkg/__init__.py 'from ._C import value'
	module_source csrc/module.c _C
	put csrc/value.cu 'extern "C" int value(void) { return 42; }'
	package_makefile 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = csrc/*.c csrc/*.cu'
	pip_install .
	run -0 "$VENV/bin/python" -I -c 'import pkg; print(pkg.value())'
	assert_output 42
}

@test "the Python package works from a git URL, also with bindings" {
	use_environment
	CFLAGS=-O0 pip_install --no-deps "git+file://$ORIGIN"
	assert_package_works

	rm -r "$FAKE"
	PATH=$VENV/bin:$PATH build KERNELS_BINDINGS=python
	PYTHONPATH=build run -0 "$VENV/bin/python" -c 'from kernels_bindings import k; print(callable(k.k))'
	assert_output True
}
