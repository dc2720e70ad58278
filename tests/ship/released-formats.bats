#!/usr/bin/env bats
# What earlier releases left on people's disks must open in this one.
# bats file_tags=quick

load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	cp -r "$FIXTURES/stored-1/." .
	touch build/mine stage/usr/lib/mine
	makefile 'KERNELS_PTX = kept.cu' 'KERNELS_ARCH = 80' 'KERNELS_PACKAGE = stored'
}

@test "its build folder is cleaned" {
	build kernels-clean
	assert_equal "$(ls -A build)" mine
}

@test "its build folder is pruned and rebuilt, and its manifest has no field that is gone" {
	local fields='[paths | map(strings) | join(".")] | unique[]'
	jq -r "$fields" build/kernels.json >old-fields
	echo 'int edited;' >>kept.cu
	build
	assert_jobs "PTX kept"
	assert_outputs kept.ptx mine
	assert_equal "$(jq -r "$fields" build/kernels.json | comm -13 - old-fields)" ""
	assert_settled
}

@test "its build folder is read by kmk" {
	run -0 kmk symbols build/dropped.ptx --entry dropped
	run -0 kmk diff build build
	assert_output --partial "2 kernels compared"
}

@test "its install is upgraded, or removed" {
	cp -r stage other
	build kernels-install PREFIX=/usr DESTDIR=stage
	assert_equal "$(find stage -type f -printf '%f\n' | sort | xargs)" "installed.txt kept.ptx kernels.json mine"
	build kernels-uninstall PREFIX=/usr DESTDIR=other
	assert_equal "$(find other -type f)" other/usr/lib/mine
}

@test "records that tell of a partial output, a flaw, a byproduct, a line table or -flto are read" {
	for sample in record-1-lines record-1-provenance; do
		rm -r build
		cp -r "$FIXTURES/$sample/." .
		touch build/mine
		build kernels-clean
		assert_equal "$(ls -A build)" mine
	done
}
