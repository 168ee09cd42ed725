#compdef ree
# Completion of ree(1) for zsh. The program itself lists the candidates.
local -a candidates
candidates=(${(f)"$($words[1] --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
case $candidates[1] in
  :files) compset -P '--*='; _files ;;
  :directories) compset -P '--*='; _files -/ ;;
  *)
    candidates=("${(@)${(@)candidates%$'\t'}/$'\t'/:}")
    _describe argument candidates
    ;;
esac
