#!/bin/sh
# Stands first on PATH under the name of a program, and runs the real one so that its tests are reported.
program=${0##*/} hooks=${0%/bin/*}
report=$hooks/reports/$$

# What a test starts is left alone, and a version manager must not find this script again.
rest=:$PATH:
while case $rest in *":$hooks/bin:"*) ;; *) false ;; esac; do
  rest=${rest%%":$hooks/bin:"*}:${rest#*":$hooks/bin:"}
done
rest=${rest#:}
PATH=${rest%:}
if [ -n "${PYTEST_CURRENT_TEST-}${REPLAY_IN_TEST-}" ] || [ -z "${REPLAY_HOOKS-}" ]; then exec "$program" "$@"; fi

# A Makefile or a package script may have replaced these.
case ${PYTHONPATH-} in *"$hooks"*) ;; *) export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$hooks/python" ;; esac
case ${NODE_OPTIONS-} in *"$hooks"*) ;; *) export NODE_OPTIONS="${NODE_OPTIONS-} --require \"$hooks/node.cjs\"" ;; esac

# Usage: keep SUFFIX FILTER ARGUMENT... Runs the program, keeps its output, and ends with its status.
keep() {
  suffix=$1 filter=$2
  shift 2
  { "$program" "$@"; echo $? >"$report.status"; } | tee "$report.$suffix" | $filter
  exit "$(cat "$report.status")"
}

go_text() {
  awk '!/^\{.*"Action":/ { print; next }
    match($0, /"Output":"([^"\\]|\\.)*"/) {
      text = substr($0, RSTART + 10, RLENGTH - 11)
      gsub(/\\\\/, "\001", text); gsub(/\\n/, "\n", text); gsub(/\\t/, "\t", text); gsub(/\\"/, "\"", text)
      gsub(/\\u003c/, "<", text); gsub(/\\u003e/, ">", text); gsub(/\\u0026/, "\\&", text); gsub(/\001/, "\\", text)
      if (text !~ /^(=== | *--- PASS|PASS\n)/) printf "%s", text
    }'
}

case "$program $* " in
  "go test "*"-json "*) keep go cat "$@" ;;
  "go test -C"*) ;;
  "go test "*) shift; keep go go_text test -json "$@" ;;
  "cargo test "* | "cargo +"*" test "*)
    # Stable Rust has no report but its lines, which -q leaves out. One failing binary would hide the later ones.
    added=
    for word; do
      shift
      case $word in -q | --quiet | --no-fail-fast) ;; *) set -- "$@" "$word" ;; esac
      if [ "$word$added" = test ]; then set -- "$@" --no-fail-fast; added=yes; fi
    done
    cargo_with_errors() { cargo "$@" 2>&1; }
    program=cargo_with_errors
    keep cargo cat "$@" ;;
  "swift test "*) shift; keep xctest cat test --xunit-output "$report.xml" "$@" ;;
  "mix test "*) exec elixir -r "$hooks/formatter.exs" -S mix "$@" --formatter ExUnit.CLIFormatter --formatter TestReport ;;
  "node "*"--test "*)
    usual=$(node -p 'require("node:test/reporters").junit ? parseInt(process.versions.node) < 23 ? "tap" : "spec" : ""' 2>/dev/null)
    if [ -n "$usual" ]; then
      case "$* $NODE_OPTIONS" in
        *--test-reporter-destination*) ;;
        *--test-reporter*) set -- --test-reporter-destination=stdout "$@" ;;
        *) set -- --test-reporter="$usual" --test-reporter-destination=stdout "$@" ;;
      esac
      export REPLAY_IN_TEST=1
      set -- --test-reporter=junit --test-reporter-destination="$report.xml" "$@"
    fi ;;
esac
exec "$program" "$@"
