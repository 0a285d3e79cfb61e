"""A workspace has the user's ignore rules, attributes and harmless settings."""

import pytest

from thread_replay.workspace.git.checkouts import uncommitted_tree
from thread_replay.workspace.git.trees import Trees


@pytest.mark.parametrize(
    "source",
    [
        "mkdir -p ~/.config/git; printf '*.tmp' > ~/.config/git/ignore",
        r"printf '\357\273\277*.tmp\r\n' > ~/mine; git config --global core.excludesFile '~/mine'",
        "echo '*.tmp' > ~/mine; git config -f ~/work core.excludesFile ~/mine; "
        "git config --global includeIf.gitdir:~/repo/.path ~/work",
    ],
    ids=["default", "configured", "includeIf"],
)
def test_ignore_rules_hold_in_their_order(user, source):
    user.sh(f"{source}; printf '!kept.tmp\\nlocal\\n' > .git/info/exclude")
    workspace = user.start()

    assert user.agent("touch junk.tmp kept.tmp local; git status --short") == "?? kept.tmp"
    captured = workspace.capture()
    assert (captured.files, captured.ignored) == (["kept.tmp"], ["junk.tmp", "local"])


def test_settings_are_carried_by_an_allow_list(user):
    user.sh(
        r"""
        git config --global diff.noprefix true; git config --global diff.suppressBlankEmpty true
        git config pretty.mine 'say "%s" \ #'; git config format.pretty mine; git config core.filemode false
        for key in core.sshCommand core.pager core.fsmonitor credential.helper http.extraHeader diff.external \
            diff.x.textconv merge.x.driver filter.x.clean alias.x remote.origin.url user.signingKey gpg.program
        do git config $key 'true CANARY'; done
        """
    )
    workspace = user.start()

    assert user.agent("git log") == r'say "1" \ #'
    assert user.agent("chmod +x a; git status --short; echo more >> a; git diff").startswith("diff --git a a\nindex")
    assert workspace.capture().patch.startswith(b"diff --git a/a b/a\nindex")
    assert b"CANARY" not in user.readable()


def test_files_are_converted_as_in_the_checkout_and_stored_as_there(user):
    user.sh(
        r"""
        git config --global core.autocrlf true; mkdir -p ~/.config/git
        printf '*.sh eol=lf\n*.bat eol=lf\n' > ~/.config/git/attributes; echo '*.c ident' > .git/info/attributes
        printf '*.bat eol=crlf\n*.txt working-tree-encoding=UTF-16LE eol=lf\n' > .gitattributes
        echo x > x.sh; echo x > x.bat; echo '$Id$' > x.c; printf 'x\0\n\0' > x.txt
        git add -A; git commit -qm 2; rm a x.*; git checkout -q .
        """
    )
    workspace, names = user.start(), ["a", "x.bat", "x.c", "x.sh", "x.txt"]

    assert [(workspace.root / name).read_bytes() for name in names] == [(user.repo / n).read_bytes() for n in names]
    assert (user.agent("touch *; git status --short"), workspace.capture().files) == ("", [])
    edit = r"printf 'b\r\n' | tee -a a x.c x.bat; printf 'y\0\n\0' >> x.txt"
    user.agent(edit)
    user.apply()
    user.sh(edit)
    with Trees.scratch(user.repo) as trees:
        uncommitted = uncommitted_tree(user.repo, trees, user.base.commit, user.env)
    assert uncommitted == user.sh("git rev-parse result^{tree}") == user.sh("git add -A; git write-tree")


def test_a_file_committed_against_its_attributes_is_not_a_change(user):
    user.sh(r"printf 'x\r\n' > old; git add old; echo '* text' > .gitattributes; git add .gita*; git commit -qm 2")

    assert user.start().capture().patch == b""


def test_a_file_in_the_wrong_encoding_does_not_cost_the_patch(user):
    user.sh("echo '*.ps1 working-tree-encoding=UTF-16' > .gitattributes; git add -A; git commit -qm 2")
    workspace = user.start()
    user.agent("echo b >> a; echo plain > new.ps1")

    captured = workspace.capture()
    assert (captured.files, b"+plain" in captured.patch) == (["a", "new.ps1"], True)


def test_a_change_of_letter_case_is_seen_where_git_ignores_case(user):
    user.sh("mkdir dir; echo b > dir/b; git add -A; git commit -qm 2; git config core.ignorecase true")
    workspace = user.start()
    user.agent("mv a A; mv dir Dir")

    assert workspace.capture().files == ["A", "Dir/b", "a", "dir/b"]


def test_links_are_plain_files_where_they_are_in_the_checkout(user):
    user.sh("ln -s a link; git add -A; git commit -qm 2; git config core.symlinks false")
    workspace = user.start()

    assert (user.agent("test ! -L link; cat link"), workspace.capture().files) == ("a", [])


def test_an_included_folder_is_never_listed_or_read(user):
    workspace = user.start()
    user.agent("mkdir -p 'web [1]/node_modules/x' .venv; echo BULK > .venv/f; git init .venv")
    user.agent("echo BULK > 'web [1]/node_modules/x/f'")
    workspace.mark_prepared(["web [1]/node_modules/", ".venv"])

    assert user.agent("echo BULK > .venv/new; echo b > b; git status --short") == "?? b"
    user.agent("echo '!*' > .gitignore")
    captured = workspace.capture()
    assert (captured.files, captured.ignored) == ([".gitignore", "b"], [])
    assert b"BULK" not in workspace.trees.git.raw("cat-file", "--batch-all-objects", "--batch")
