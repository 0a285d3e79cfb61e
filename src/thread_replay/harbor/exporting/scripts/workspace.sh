#!/bin/bash
# Makes the workspace in /app, and reads the agent's work from it. Thread Replay wrote this file.
set -euo pipefail
here=/opt/thread-replay
result=/tmp/thread-replay-result

# A repository of its own, so that the agent's commits, resets and settings do not change what is captured.
ours() { git -C /app --git-dir="$here/git" --work-tree=/app -c safe.directory='*' "$@"; }

snapshot() { ours add --all && ours write-tree; }

# True if /app has no work, while another worktree, a branch or a stash may have it.
left_elsewhere() {
    local theirs=(git -C /app -c safe.directory='*')
    ours diff-tree --quiet -r "$(cat "$here/prepared-tree")" "$1" -- ':!*.gitignore' &&
        { [ "$("${theirs[@]}" worktree list | wc -l)" -gt 1 ] || [ -n "$("${theirs[@]}" rev-list --all --not HEAD)" ]; }
}

case $1 in
unpack)
    git clone --quiet --bare --branch main "$here/baseline.bundle" "$here/git"
    git clone --quiet --branch main "$here/baseline.bundle" /app
    cd /app
    git remote remove origin
    git reset --quiet HEAD~ # the last commit holds the files that were uncommitted
    git config user.name Agent
    git config user.email agent@localhost
    for repository in .git "$here/git"; do
        mkdir -p "$repository/info"
        printf '%s\n' .venv/ node_modules/ __pycache__/ .pytest_cache/ >>"$repository/info/exclude"
    done
    ours read-tree main
    ;;
mark-prepared) # what the setup changed stays out of the patch
    snapshot >"$here/prepared-tree"
    ;;
capture)
    rm -rf "$result"
    tree=$(snapshot)
    mkdir "$result"
    cd "$result"
    ours diff-tree -r -p --binary --full-index "$(cat "$here/prepared-tree")" "$tree" >patch.diff
    # Without the checksum, the import counts the trial as unknown and not as an empty patch.
    left_elsewhere "$tree" || sha256sum patch.diff >patch.sha256
    ;;
esac
