#!/usr/bin/env bats
# A project that was built, saved and installed with an earlier release goes on with this one.
# shellcheck disable=SC2016 # the dollars are jq's
load ../helper

# carries_over COMMIT: the Makefile, build folder, manifest, baseline and installs of that release.
carries_over() {
	git -C "$ROOT" cat-file -e "$1^{commit}" 2>/dev/null || skip "this checkout lacks the history back to $1"
	mkdir ../release
	git -C "$ROOT" archive "$1" Makefile kernels.mk tools docs/kmk.1 | tar -xC ../release
	make -sC ../release install PREFIX="$PWD/../first" CFLAGS=-O0
	export ARCH=80

	local old=(-I ../first/include) new=(-I "$INSTALLED/include") name
	for name in image dropped member; do kernel $name.cu; done
	put include/a.h 'int a(void);'
	put a.c 'int a(void) { return 1; }'
	put Makefile 'KERNELS_CUBIN = image.cu' 'KERNELS_PTX = dropped.cu' 'KERNELS_SHARED = a' 'KERNELS_EMBED = c' \
		'a.sources = member.cu a.c' 'a.version = 1.2' 'a.headers = include/a.h' 'include kernels.mk'
	build "${old[@]}" -j2 kernels kernels-compdb
	build "${old[@]}" kernels-install PREFIX=../prefix
	build "${old[@]}" kernels-install PREFIX="$PWD"
	../first/bin/kmk inspect --json build/liba.so >../baseline.json
	cp build/kernels.json ../manifest.json
	cp -a build ../old-build

	# What it installed in place includes the project's own header.
	build "${new[@]}" kernels-uninstall PREFIX="$PWD"
	[[ -f include/a.h && ! -e lib ]]

	build "${new[@]}" -j2
	refute_output --partial warning
	assert_settled "${new[@]}"
	run -0 kmk diff ../baseline.json build/liba.so
	assert_output --partial '2 kernels compared: 0 changes'
	run -0 kmk diff ../old-build build
	# Every field of the old manifest is in the new one, with the same value.
	run -0 jq -e --slurpfile old ../manifest.json '. as $new | $old[0] | del(.outputs[] | select(.kind == "shared") | .size, .sha256) | inside($new)' build/kernels.json

	sed -i /KERNELS_PTX/d Makefile
	build "${new[@]}" kernels-install kernels-compdb PREFIX=../prefix
	[[ ! -e build/dropped.ptx && -z $(find ../prefix -name dropped.ptx) && -f ../prefix/lib/liba.so.1.2 ]]
	build "${new[@]}" kernels-uninstall PREFIX=../prefix
	[[ ! -e ../prefix ]]

	build "${new[@]}" kernels-clean BUILD_DIR=../old-build
	[[ ! -e ../old-build ]]
}

@test "what 0.1.0 stored carries over" {
	carries_over 5186e07
}

@test "what 0.2.0 stored carries over" {
	carries_over c28aa1b
}

@test "kmk, the crate and the changelog name the same version" {
	local version
	version=$(sed -n 's/^## //p' "$ROOT/CHANGELOG.md" | head -n 1)
	run -0 kmk --version
	assert_equal "${output##* }" "$version"
	grep -q "^version = \"$version\"" "$ROOT/Cargo.toml"
}
