# Bash completion for openwork. It asks the command's --help, so it has no list of its own.
# shellcheck shell=bash

_openwork() {
    local program=${1/#\~/$HOME} word=$2 typed="${COMP_WORDS[*]:1:COMP_CWORD-1} "
    local name choices=''
    typed=${typed# }
    while read -r name; do
        if [[ $typed != "$name "* ]]; then
            # The next word of each command that starts with what has been typed.
            [[ $name == "$typed"* ]] && name=${name#"$typed"} && choices+=" ${name%% *}"
        elif [[ $word == -* ]]; then
            # shellcheck disable=SC2086 # A name may be two words.
            choices=$("$program" $name --help | sed -nE 's/^  (-., )?(--[-a-z0-9]+).*/\2/p')
        fi
    done < <("$program" --help 2>/dev/null | sed -nE 's/^  ([a-z][-a-z]*( [a-z][-a-z]*)?) .*/\1/p')
    [[ $typed ]] || choices+=' --help --version'
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

# Where there is no choice, the word is a file's name.
complete -o default -F _openwork openwork
