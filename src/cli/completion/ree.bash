# shellcheck shell=bash
# Completion of ree(1) for bash-completion. The program itself lists the candidates.
_ree() {
  # shellcheck disable=SC2034 # _init_completion sets all four.
  local cur prev words cword word arguments=() candidates
  _init_completion -n =: || return
  for word in "${words[@]:1:cword-1}"; do
    word=${word#[\"\']}
    arguments+=("${word%[\"\']}")
  done
  mapfile -t candidates < <("$1" --complete "${arguments[@]}" "$cur" 2>/dev/null)
  # Readline replaces only the text after the "=" of --option=value.
  local prefix=
  [[ $cur == --*=* ]] && prefix=${cur%%=*}=
  cur=${cur#"$prefix"}
  case ${candidates[0]-} in
    :files) _filedir ;;
    :directories) _filedir -d ;;
    *)
      candidates=("${candidates[@]%%$'\t'*}")
      COMPREPLY=("${candidates[@]#"$prefix"}")
      ;;
  esac
}
complete -F _ree ree
