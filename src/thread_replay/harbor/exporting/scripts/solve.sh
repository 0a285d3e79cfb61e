#!/bin/bash
# The historical result, for Harbor's oracle. In a task of several turns, the first turn applies all of it.
set -euo pipefail
if [ -s /solution/reference.diff ] && [ ! -e /tmp/thread-replay-solved ]; then
    git -C /app apply --whitespace=nowarn /solution/reference.diff
    touch /tmp/thread-replay-solved
fi
