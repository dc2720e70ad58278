#!/bin/sh
# Builds kmk for a vendored kernels.mk, unless this version of it is in the state folder already.
# Usage: bootstrap.sh STATE CC. Prints the program's name, or what went wrong.

state=$1
compiler=${2:-cc}
tools=${0%/*}
LC_ALL=C
export LC_ALL

# A few large translation units without optimisation, one for each core, are the quickest way.
# shellcheck disable=SC2086 # the compiler may come with arguments
compile_helper() {
	parts=$(nproc 2>/dev/null || echo 1)
	[ "$parts" -le 4 ] || parts=4
	count=0
	for source in "$tools"/*.c "$tools"/*/*.c; do
		case ${source#"$tools"/} in assets/*) continue ;; esac
		echo "#include \"${source#"$tools"/}\"" >>"$work/part$((count % parts)).c"
		count=$((count + 1))
	done
	for part in "$work"/part*.c; do
		TMPDIR=$work $compiler -std=c11 -D_GNU_SOURCE -w -pipe -pthread -I"$tools" -c "$part" \
			-o "${part%.c}.o" || : >"$work/failed" &
	done
	wait
	[ ! -e "$work/failed" ] && TMPDIR=$work $compiler "$work"/part*.o -o "$work/kmk" -pthread -ldl
}

if ! { [ -w "$state" ] || { mkdir -p -- "$state" && [ -w "$state" ]; }; } 2>/dev/null; then
	echo "cannot write to $state; check the disk, or choose another BUILD_DIR"
	exit 1
fi

# Reading the sources would be most of a build with nothing to do. No edit, move or copy leaves both
# a file's inode and its time of change as they were, so while those hold, so does the checksum.
set -- "$tools"/*.c "$tools"/*/*.[ch] "$tools"/assets/*
inodes=$(exec stat -L -c '%d:%i:%Z' -- "$@" 2>/dev/null) || inodes=
checked='' name=''
# shellcheck disable=SC1091 # it is written below
[ ! -f "$state/bootstrap" ] || command . "$state/bootstrap" 2>/dev/null
if [ -n "$inodes" ] && [ "$inodes" = "$checked" ] && [ -x "$state/$name" ]; then
	echo "$name"
	exit
fi

note=$state/run-$$-bootstrap
now=$(: >"$note" && stat -c %Z -- "$note" 2>/dev/null)
sum=$(cat "$@" 2>/dev/null | cksum)
name=kmk-${sum% *}
# A file that changed in this second could change again, and keep its time.
for inode in $inodes; do
	[ "${inode##*:}" -lt "${now:-0}" ] || inodes=
done
echo "name=$name checked='$inodes'" >"$note" && mv -f "$note" "$state/bootstrap"
if [ ! -x "$state/$name" ]; then
	# run-PID folders are swept once their process is gone.
	work=$state/run-$$
	rm -rf "$work"
	mkdir -p "$work"
	if ! compile_helper >"$work/log" 2>&1; then
		# A compiler that can build a small program is not the one to blame.
		printf '#include <stdio.h>\nint main(void) { return 0; }\n' >"$work/trial.c"
		# shellcheck disable=SC2086 # as above
		if TMPDIR=$work $compiler -std=c11 "$work/trial.c" -o "$work/trial" -pthread -ldl 2>/dev/null; then
			echo "the copy in $tools is incomplete or damaged: $(grep -m 1 -E 'error|undefined' "$work/log");" \
				"copy the whole folder again, and check that .gitignore leaves none of it out"
		else
			echo "cannot build its helper with '$compiler': $(head -n 3 "$work/log");" \
				"install a C compiler, or set CC_FOR_BUILD"
		fi
		rm -rf "$work"
		exit 1
	fi
	for old in "$state"/kmk-*; do
		[ "$old" = "$state/$name" ] || rm -f "$old"
	done
	mv -f "$work/kmk" "$state/$name"
	rm -rf "$work"
fi
echo "$name"
