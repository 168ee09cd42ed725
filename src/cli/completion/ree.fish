# Completion of ree(1) for fish. The program itself lists the candidates.
function __ree_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l candidates ($words[1] --complete $words[2..] "$current" 2>/dev/null)
    set -l prefix (string match -r -- '^--[^=]*=' "$current")
    set -l path (string replace -r -- '^--[^=]*=' '' "$current")
    switch "$candidates[1]"
        case :files
            printf '%s\n' "$prefix"(__fish_complete_path "$path")
        case :directories
            printf '%s\n' "$prefix"(__fish_complete_directories "$path")
        case '*'
            string join \n -- $candidates
    end
end
complete -c ree -f -a '(__ree_complete)'
