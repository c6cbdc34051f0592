#!/usr/bin/env bash
# Runs mcproof with the action's inputs, and hands its reports to GitHub. Written for the bash 3.2 of macOS too.
set -euo pipefail

refuse() {
  echo "::error title=mcproof::$1"
  echo "status=2" >>"$GITHUB_OUTPUT"
  exit 2
}

# Adds the words of an input to the command line. Only spaces and quotes are special, so a backslash stays.
add_words() {
  local rest="$2 " word='' has_word=''
  local space='^[[:space:]]+' part="^'([^']*)'|^\"([^\"]*)\"|^([^[:space:]'\"]+)"
  while [ -n "$rest" ]; do
    if [[ $rest =~ $space ]]; then
      [ -z "$has_word" ] || words+=("$word")
      word='' has_word=''
    elif [[ $rest =~ $part ]]; then
      word+=${BASH_REMATCH[1]-}${BASH_REMATCH[2]-}${BASH_REMATCH[3]-}
      has_word=yes
    else
      refuse "The input $1 has a quote that is not closed."
    fi
    rest=${rest:${#BASH_REMATCH[0]}}
  done
}

[[ -n $MCPROOF_OUT && $MCPROOF_OUT != *[[:cntrl:]]* ]] || refuse "The input out has to be the name of a folder."
words=("${MCPROOF_BINARY:-$RUNNER_TEMP/mcproof/bin/mcproof}" "$MCPROOF_MODE")
out=$MCPROOF_OUT
mkdir -p -- "$out"
for report in json=report.json junit=junit.xml sarif=report.sarif html=certificate.html badge=badge.svg \
  markdown=summary.md github=annotations.txt; do
  # Those of an earlier run must not speak for this one. A JSON report may be what `merge` is to read.
  [[ $MCPROOF_MODE = merge && $report = json=* ]] || rm -f -- "$out/${report#*=}"
  words+=("--report=${report%=*}=$out/${report#*=}")
done

case $MCPROOF_MODE in
check | fuzz | replay | client | merge | audit) ;;
*) refuse "The input mode has to be check, fuzz, replay, client, merge or audit." ;;
esac
[[ $MCPROOF_MODE = merge || $MCPROOF_MODE = audit ]] || words+=("--out=$out")
add_words args "$MCPROOF_ARGS"
[ -z "$MCPROOF_URL" ] || words+=("--url=$MCPROOF_URL")
[ -z "$MCPROOF_COMMAND" ] || words+=(--)
add_words command "$MCPROOF_COMMAND"
# The server inherits the environment, and an input may hold a secret.
unset MCPROOF_ARGS MCPROOF_COMMAND MCPROOF_URL

# The log quotes the server, whose text must not be taken for a workflow command.
pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$pause"
status=0
"${words[@]}" 2>&1 || status=$?
echo "::$pause::"

# Git Bash on Windows has paths of its own, which other actions cannot open.
reports=$(cd -- "$out" && { pwd -W 2>/dev/null || pwd; })
printf 'status=%s\nreports=%s\n' "$status" "$reports" >>"$GITHUB_OUTPUT"
if [ -f "$out/summary.md" ]; then
  cat -- "$out/annotations.txt"
  cat -- "$out/summary.md" >>"$GITHUB_STEP_SUMMARY"
elif [ "$status" != 0 ]; then
  echo "::error title=mcproof::The server could not be tested. The log of this step has the cause."
fi
exit "$status"
