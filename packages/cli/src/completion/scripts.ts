/**
 * Each script hands the words up to the cursor to `flotilla __complete`, which prints `:files`, or a line for each
 * candidate with its description after a tab. So a saved script stays right when the command gains a flag.
 */
export const scripts = {
  bash: `# bash completion for flotilla
_flotilla() {
  local line=\${COMP_LINE:0:COMP_POINT} words word
  # COMP_WORDS is also split at = and :, so read the line itself.
  IFS=$' \\t' read -a words <<<"$line"
  [[ $line == *[^\\\\][[:space:]] ]] && words+=('')
  local last=\${words[\${#words[@]} - 1]}
  local kept=\${last%"$2"}
  words=("\${words[@]/#\\~\\//$HOME/}")
  COMPREPLY=()
  while IFS=$'\\t' read -r word _; do
    [[ $word == :files ]] && return
    COMPREPLY+=("$(printf %q "\${word#"$kept"}")")
  done < <("\${words[0]}" __complete -- "\${words[@]:1}" 2>/dev/null)
  compopt +o default 2>/dev/null
  return 0
}
complete -o default -F _flotilla flotilla
`,
  zsh: `#compdef flotilla
_flotilla() {
  local -a lines said
  said=("\${(@Q)words[1,CURRENT-1]}" "\${(Q)PREFIX}")
  said=("\${(@)said/#\\~\\//$HOME/}")
  lines=(\${(f)"$("$said[1]" __complete -- "\${(@)said[2,-1]}" 2>/dev/null)"})
  if [[ $lines[1] == :files ]]; then
    compset -P '--*='
    _files
  else
    lines=("\${(@)\${(@)lines//:/\\\\:}/$'\\t'/:}")
    _describe flotilla lines
  fi
}
if [[ $funcstack[1] == _flotilla ]]; then _flotilla "$@"; else compdef _flotilla flotilla; fi
`,
  fish: `# fish completion for flotilla
function __flotilla_complete
    set -l words (commandline -opc | string replace -r '^~/' "$HOME/")
    set -l word (commandline -ct)
    set -l lines ($words[1] __complete -- $words[2..-1] "$word" 2>/dev/null)
    if test "$lines[1]" = :files
        __fish_complete_path (string replace -r -- '^--[^=]*=' '' "$word") | string replace -r -- '^' (string match -r -- '^--[^=]*=|' "$word")
    else
        string join -- \\n $lines
    end
end
complete -c flotilla -e
complete -c flotilla -f -a '(__flotilla_complete)'
`,
};
