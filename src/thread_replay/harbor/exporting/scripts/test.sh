#!/bin/bash
# The reward is 1 if the test command passes, with the historical result's new tests in place.
mkdir -p /logs/verifier
if [ ! -e /tests/command.sh ]; then # the task has no test command, or this is not its last turn
    echo '{"untested": 1}' >/logs/verifier/reward.json
    exit
fi
if [ -e /tests/reference-tests.tar.gz ]; then
    tar --extract --touch --no-same-owner --file /tests/reference-tests.tar.gz --directory /app || exit
fi
if bash /tests/command.sh; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
