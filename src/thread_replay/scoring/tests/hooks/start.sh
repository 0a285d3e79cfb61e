# Read by the shell before the test command. It asks every known runner to leave a report in $REPLAY_HOOKS/reports.
mkdir -p "$REPLAY_HOOKS/bin" "$REPLAY_HOOKS/reports"
for program in python python3 uv poetry pdm node go cargo mix swift; do
  if command -v $program >/dev/null; then ln -s ../wrapper.sh "$REPLAY_HOOKS/bin/$program"; fi
done
export PATH="$REPLAY_HOOKS/bin:$PATH"
export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$REPLAY_HOOKS/python"
export NODE_OPTIONS="${NODE_OPTIONS-} --require \"$REPLAY_HOOKS/node.cjs\""
# pytest expands these variables itself. Without the last two options, one failure could hide all other tests.
export PYTEST_ADDOPTS="${PYTEST_ADDOPTS-}"' --junitxml=$REPLAY_HOOKS/reports/$REPLAY_PID.xml --continue-on-collection-errors --maxfail=0'
export SPEC_OPTS="${SPEC_OPTS-} --no-fail-fast --format progress --format json --out \"$REPLAY_HOOKS/reports/run.rspec\""
