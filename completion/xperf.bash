# Completion for xperf and OProfile's names, on top of bash-completion. Commands, options and events
# are asked of the program itself. The helpers share the local variables of _xperf.
# shellcheck shell=bash

# Offers those of the words that continue the current one after PREFIX, in any case. They may come
# from a stranger's profile, so they never pass through compgen -W, which would expand them.
_xperf_offer() {
	local prefix=$1 word
	local typed=${cur#"$prefix"}
	shift
	for word; do
		printf -v word %q "$word"
		[[ ${word,,} != "${typed,,}"* ]] || COMPREPLY+=("$prefix$word")
	done
}

# The same for the lines of standard input.
_xperf_offer_lines() {
	local lines
	mapfile -t lines
	_xperf_offer "$1" "${lines[@]}"
}

# Sets `finished` to the items of a comma list that are already typed, behind their TAG if any.
_xperf_finished_items() {
	finished=${1-}
	[[ $cur != *,* ]] || finished=${cur%,*},
}

_xperf_commands() {
	_xperf_offer_lines '' < <("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
}

_xperf_ask_help() {
	"$program" help ${given[--cpu-type]:+--cpu-type "${given[--cpu-type]}"} "$@" 2>/dev/null
}

_xperf_events() {
	local finished event
	_xperf_finished_items "$@"
	event=${cur#"$finished"}
	compopt -o nospace 2>/dev/null
	if [[ $event == *:* ]]; then
		_xperf_offer_lines "${cur%:*}:" < <(_xperf_ask_help -- "${event%%:*}" |
			event=${event%%:*} awk '
				/^[^\t ]/ { wanted = tolower($1) == tolower(ENVIRON["event"]) ":" }
				wanted && $2 ~ /^\(name=/ { print substr($2, 7, length($2) - 7) }')
	elif [[ ${event^^} == PAP* ]]; then
		_xperf_offer_lines "$finished" < <(_xperf_ask_help --presets |
			awk '/^PAPI_/ { print $1 }')
	else
		_xperf_offer_lines "$finished" < <(_xperf_ask_help |
			awk '/^[^\t ]+: \(/ { print substr($1, 1, length($1) - 1) }')
	fi
}

_xperf_sessions() {
	local finished path directory=${given[--session-dir]:-oprofile_data}
	_xperf_finished_items "$@"
	for path in "${directory/#\~\//"$HOME"/}"/samples/*; do
		[[ ! -d $path || ${path##*/} == *[[:cntrl:]]* ]] ||
			_xperf_offer "$finished" "${path##*/}"
	done
}

_xperf_value() {
	local option=$1 finished names
	case $option:${values[$option]} in
	--events:* | --event:* | --encode:*) _xperf_events ;;
	*:DIR | *:DIRS) _filedir -d ;;
	*:FILE | *:PATH) _filedir ;;
	*:PIDS)
		_xperf_finished_items
		names=(/proc/[0-9]*)
		_xperf_offer "$finished" "${names[@]##*/}"
		;;
	*)
		_xperf_finished_items
		read -ra names <<<"${choices[$option]}"
		_xperf_offer "$finished" "${names[@]}"
		;;
	esac
}

_xperf_operand() {
	local names
	case $operands in
	'') ;;
	*EVENT*)
		_xperf_events
		[[ $name != xperf ]] || _xperf_commands
		;;
	*session:* | *OLD*)
		case $cur in
		session:* | session-exclude:*) _xperf_sessions "${cur%%:*}:" ;;
		event:*) _xperf_events event: ;;
		*/*) _filedir ;;
		*)
			if [[ $operands == *OLD* ]]; then
				_xperf_sessions
			elif [[ session: == "$cur"* && ($cur || $operands != *PATH*) ]]; then
				_xperf_sessions session:
			fi
			((${#COMPREPLY[@]})) || _filedir
			;;
		esac
		;;
	*'|'*)
		IFS='|' read -ra names <<<"$operands"
		_xperf_offer '' "${names[@]}"
		;;
	DIR*) _filedir -d ;;
	*) _filedir ;;
	esac
}

# Hands over to the completion of the program that is words[$1]. bash has split the words before
# it further, at each colon and equals sign.
_xperf_program() {
	local before offset=0
	printf -v before %s "${words[@]:0:$1}"
	while [[ $before ]] && ((offset < COMP_CWORD)); do
		before=${before#"${COMP_WORDS[offset++]}"}
	done
	_command_offset "$offset"
}

_xperf_learn_options() {
	local kind short long rest
	while read -r kind rest; do
		if [[ $kind == operands ]]; then
			operands=$rest
			continue
		fi
		read -r short long rest <<<"$rest"
		long_names[$short]=$long
		[[ $kind == hidden || $long == - ]] || options+=("$long")
		[[ $rest == - ]] || read -r "values[$long]" "choices[$long]" <<<"$rest"
	done < <("$program" "$command" --list-options 2>/dev/null)
}

# Notes the value that a word gives to an option, or in `pending` that the next word will.
_xperf_read_option() {
	local word=$1 option
	if [[ $word == --*=* ]]; then
		given[${word%%=*}]=${word#*=}
	elif [[ $word == --* ]]; then
		[[ ! ${values[$word]-} ]] || pending=$word
	else
		while [[ $word == -?* ]]; do
			option=${long_names[${word:0:2}]:--}
			word=-${word:2}
			[[ ${values[$option]-} ]] || continue
			if [[ $word == - ]]; then pending=$option; else given[$option]=${word:1}; fi
			break
		done
	fi
}

_xperf_arguments() {
	local index=$1 operands='' options=() pending='' ended=''
	local -A long_names=() values=() choices=() given=()
	_xperf_learn_options
	for ((; index < cword; index++)); do
		if [[ $pending ]]; then
			given[$pending]=${words[index]}
			pending=
		elif [[ ! $ended && ${words[index]} == -- ]]; then
			ended=yes
		elif [[ ! $ended && ${words[index]} == -?* ]]; then
			_xperf_read_option "${words[index]}"
		elif [[ $operands == *ARGUMENT* ]]; then
			_xperf_program "$index"
			return
		fi
	done

	if [[ ! $pending && ! $ended && $cur == --*=* ]]; then
		pending=${cur%%=*} cur=${cur#*=}
	fi
	if [[ $pending ]]; then
		[[ ! ${values[$pending]-} ]] || _xperf_value "$pending"
	elif [[ ! $ended && $cur == -* ]]; then
		_xperf_offer '' "${options[@]}"
	elif [[ $operands == *ARGUMENT* ]]; then
		_xperf_program "$cword"
		return
	else
		_xperf_operand
	fi
	__ltrim_colon_completions "$cur"
}

_xperf() {
	# shellcheck disable=SC2034 # _init_completion sets prev
	local cur prev words cword
	_init_completion -n := || return

	local name=${1##*/}
	local program=${1%"$name"}xperf command=$name
	program=${program/#\~\//"$HOME"/}
	if [[ $name != xperf ]]; then
		_xperf_arguments 1
	elif ((cword > 1)); then
		command=${words[1]}
		_xperf_arguments 2
	elif [[ $cur == -* ]]; then
		_xperf_offer '' --help --version
	else
		_xperf_commands
	fi
}

complete -F _xperf xperf operf opreport opannotate ophelp ocount oparchive opgprof opimport \
	op-check-perfevents
