# Following a page of the manual as its reader would.
# shellcheck disable=SC2154 # bats sets output and status

# The command printed each line that the page shows under it, in any order and at any width.
# A command must pass, unless the page shows an error.
check_command() {
	local line shown
	[[ $1 ]] || return 0
	run bash -c "$1"
	[[ -z ${TRANSCRIPT_SHOW-} ]] || printf '$ %s\n%s\n' "$1" "$output" >&3
	if [[ $2 == *error:* ]]; then assert_failure; else assert_success; fi
	shown=$(tr -s ' \t' ' ' <<<"$output")
	while read -r line; do
		[[ -z $line || $line == ... || ${TRANSCRIPT_SHOW-} ]] || grep -qF -- "$line" <<<"$shown" ||
			fail "$1 did not print: $line"$'\n'"$output"
	done < <(tr -s ' \t' ' ' <<<"$2")
}

# follow PAGE SOURCE: saves each cuda block as SOURCE and each make block as the Makefile, and runs
# the commands of each console block. Programs in build/ and kernels-time need a GPU, and are left out.
follow() {
	local line language='' command='' expected='' page
	mapfile -t page <"$1"
	export MAKEFLAGS=-I$INSTALLED/include
	for line in "${page[@]}"; do
		if [[ $line == '```'* || ($language == console && $line == '$ '*) ]]; then
			[[ $command == build/* || $command == *kernels-time ]] || check_command "$command" "$expected"
			command='' expected=''
		fi
		case $language:$line in
		':```cuda') language=cuda && : >"$2" ;;
		':```make') language='make' && : >Makefile ;;
		:'```'*) language=${line#'```'} ;;
		*:'```') language='' ;;
		cuda:*) printf '%s\n' "$line" >>"$2" ;;
		make:*) printf '%s\n' "$line" >>Makefile ;;
		console:'$ '*) command=${line#'$ '} ;;
		console:*) expected+=$line$'\n' ;;
		esac
	done
}
