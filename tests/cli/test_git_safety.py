"""Nothing that `pbaexact git` or a test does in a tree reaches the user's repository."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from problems.repositories import build, git, line
from tests.cli.commands import SURE, TEST, everything, lines, script

FILES_ALLOWED = ("-c", "protocol.file.allow=always")
needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")


def leave_work():
    """Give the repository a stash, a commit on no branch, and edits of every kind."""
    Path("number").write_text("stashed")
    git("stash", "-q")
    git("commit-tree", "-m", "on no branch", "HEAD^{tree}")
    Path("number").write_text("staged")
    git("add", "number")
    Path("number").write_text("not staged")
    Path("untracked").write_text("only here")


def search_changes_nothing(cli, commits, test=TEST, *options):
    before = everything("..")
    status, found, log = cli([*SURE.split(), "--keep", "1", *options], test)
    assert status == 0, log
    assert found["x"] == commits[2]
    assert found["nfev"] >= 3  # The one tree has been restored and reused.
    assert everything("..") == before


@pytest.mark.parametrize(
    "deed",
    [
        "git stash; git stash pop; git stash drop; git stash clear",
        "git config core.hooksPath x; git config --global user.name x; git config --worktree a.b c",
        "git tag -d c0; git branch -f main c1; git pack-refs --all; git worktree add -q new c0",
        "for to in $(git remote); do git push --force $to HEAD:refs/heads/new :refs/tags/c0; done",
        "git for-each-ref --format='delete %(refname)' | git update-ref --stdin; git repack -adq;"
        "git reflog expire --expire=now --all; git gc -q --prune=now",
        "chmod -R 700 .; find . -type f -exec truncate -s 0 {} +",
        'hooks=$(git rev-parse --git-path hooks); echo >"$hooks/pre-commit"',
        # Our next checkout would follow each of these to the user's files.
        'git config core.worktree "$OUT/work"',
        'rm -rf .git; echo "gitdir: $OUT/work/.git" >.git',
        'rm -rf .git; ln -s "$OUT/work/.git" .git',
        'cd ..; rm -rf work; ln -s "$OUT/work" work',
        'ln -sf "$OUT/work/untracked" number; ln -s "$OUT/work" link',
    ],
)
def test_what_a_test_does_stays_in_its_tree(deed, cli):
    commits = build(line(4), 2)
    git("clone", "-q", "--bare", ".", "../upstream")
    git("remote", "add", "origin", "../upstream")
    git("remote", "add", "itself", os.getcwd())
    git("config", "remote.itself.pushurl", os.getcwd())
    git("config", "core.hooksPath", os.path.abspath(".git/hooks"))
    leave_work()
    script("../deed", deed)
    search_changes_nothing(cli, commits, f'{TEST}; answer=$?; "$OUT/deed"; exit $answer')


def test_a_setup_changes_no_setting_of_the_users(cli, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", os.path.abspath("../system"))
    commits = build(line(4), 2)
    git("config", "gc.auto", "1")
    setup = """set -e; git config core.hooksPath x; echo '[a]' >>.git/config
        git config core.filemode false; git config gc.auto 2; git config --system user.name x"""
    sees_it = f'[ "$(git config core.hooksPath)" = x ] || exit 127; {TEST}'
    search_changes_nothing(cli, commits, sees_it, "--setup", setup)


@pytest.mark.parametrize("setting", ["local", "worktree", "included", "included if"])
def test_an_absolute_core_worktree_is_not_followed(setting, cli):
    commits = build(line(4), 2)
    leave_work()
    git("config", "extensions.worktreeConfig", "true")
    if setting.startswith("included"):
        git("config", "--file", "../more", "core.worktree", os.getcwd())
        key = "include.path" if setting == "included" else "includeIf.gitdir:/.path"
        git("config", key, os.path.abspath("../more"))
    else:
        git("config", f"--{setting}", "core.worktree", os.getcwd())
    search_changes_nothing(cli, commits, f"git reset -q --hard; git clean -qffdx; {TEST}")


@pytest.mark.parametrize("setup", ["true", "rm -rf .git"])
def test_a_search_within_a_submodule_leaves_its_git_folder(setup, cli):
    commits = build(line(4), 2, "../inner")
    build(line(1))
    git(*FILES_ALLOWED, "submodule", "-q", "add", os.path.abspath("../inner"), "inner")
    os.chdir("inner")
    git("config", "extensions.worktreeConfig", "true")
    leave_work()
    search_changes_nothing(cli, commits, f"git clean -qffdx; {TEST}", "--setup", setup)


@pytest.mark.parametrize("clearing", ["", "env -i"])
def test_git_does_not_find_the_users_repository_above_a_tree(clearing, cli, monkeypatch):
    commits = build(line(4), 2)
    leave_work()
    Path("tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", os.path.abspath("tmp"))
    test = f"{clearing} git checkout -qf --detach c0; {TEST}"
    search_changes_nothing(cli, commits, test, "--setup", "rm -rf .git")


def test_inherited_variables_do_not_lead_back(cli, monkeypatch):
    commits = build(line(4), 2)
    leave_work()
    for name, path in [
        ("GIT_DIR", ".git"),
        ("GIT_COMMON_DIR", ".git"),
        ("GIT_WORK_TREE", "."),
        ("GIT_INDEX_FILE", ".git/index"),
        ("GIT_OBJECT_DIRECTORY", ".git/objects"),
        ("GIT_CONFIG", ".git/config"),
        ("OLDPWD", "."),
    ]:
        monkeypatch.setenv(name, os.path.abspath(path))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", f"'core.hookspath={os.getcwd()}' 'my.key=kept'")
    test = f"""[ "$(git config my.key)" = kept ] || exit 127; git config a.b c
        touch "$(git rev-parse --git-path hooks)/hook" new; git add new; git commit -qm new
        (cd - && touch back); {TEST}"""
    search_changes_nothing(cli, commits, test)


def test_the_users_hooks_and_file_watcher_do_not_run(cli):
    commits = build(line(4), 2)
    for hook in "post-checkout", "post-index-change", "reference-transaction", "watcher":
        script(f"../hooks/{hook}", 'touch "$OUT/ran"')
    git("config", "--global", "core.hooksPath", os.path.abspath("../hooks"))
    git("config", "core.fsmonitor", os.path.abspath("../hooks/watcher"))
    search_changes_nothing(cli, commits, f"git checkout -q HEAD; cat number; {TEST}")


def test_a_test_cannot_reach_a_submodule_of_the_users(cli):
    inner = build(line(2), 1, "../inner")
    modules = f'[submodule "sub"]\npath = sub\nurl = {os.path.abspath("../inner")}'
    commits = build(line(4), files=lambda k: {".gitmodules": modules, "sub": (inner[k // 2],)})
    git(*FILES_ALLOWED, "submodule", "-q", "update", "--init")
    test = """git submodule update --init && [ -f sub/.git ] || exit 127
        test ! -e sub/bug; answer=$?
        git -C sub push origin HEAD:refs/heads/new; git -C sub config a.b c; git -C sub tag -d c0
        chmod -R 700 .git; git submodule deinit -qf sub; exit $answer"""
    search_changes_nothing(cli, commits, test)


@needs_lfs
@pytest.mark.parametrize("store", [None, "elsewhere"])
def test_lfs_files_come_from_the_users_store_which_cannot_be_pruned(store, cli):
    build(line(1))
    git("lfs", "install", "--skip-repo")
    if store:
        git("config", "lfs.storage", os.path.abspath(f"../{store}"))
    Path(".gitattributes").write_text("big filter=lfs -text\n")
    git("add", ".gitattributes")
    commits = [None]
    for text in "fine", "broken":
        Path("big").write_text(text)
        git("add", "big")
        git("commit", "-qm", text)
        commits.append(git("rev-parse", "HEAD"))
    test = """! grep -qs broken big; answer=$?; [ $answer = 0 ] && exit
        git checkout -q HEAD~ && grep -q fine big || exit 127; chmod -R 700 .
        git lfs prune --force; exit $answer"""
    search_changes_nothing(cli, commits, test)


@pytest.mark.parametrize("omitted", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_into_ours(omitted, cli):
    commits = build(line(4), 2, "../origin")
    git("config", "uploadpack.allowFilter", "true", folder="../origin")
    git("clone", "-q", f"--filter={omitted}", f"file://{os.path.abspath('../origin')}", ".")
    search_changes_nothing(cli, commits, f"cat number || exit 127; {TEST}", "--path", "bug")


def test_a_linked_worktree_of_a_clone_that_borrows_objects_serves(cli):
    commits = build(line(4), 2, "../origin")
    git("clone", "-q", "--shared", "../origin", "../clone")
    git("worktree", "add", "-q", os.getcwd(), folder="../clone")
    search_changes_nothing(cli, commits, f"git gc -q --prune=now; {TEST}")


def test_a_sha256_repository_serves(cli, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    commits = build(line(4), 2)
    monkeypatch.delenv("GIT_DEFAULT_HASH")
    assert len(commits[0]) == 64
    search_changes_nothing(cli, commits)


def test_a_tree_has_the_users_tags_settings_filters_and_replacements(cli):
    commits = build(line(4), 2, files=lambda k: {"text": "quiet", "old": "old"})
    awkward = ' a "quoted" \\ value;\t#\nof two lines '
    git("config", 'odd.a "b".\\c.key', awkward)
    git(
        "config",
        "--file",
        "../more",
        "filter.loud.smudge",
        "$(git rev-parse --git-common-dir)/tools/up",
    )
    script(".git/tools/up", "tr a-z A-Z")
    git("config", "--global", f"includeIf.gitdir:{os.getcwd()}/.path", os.path.abspath("../more"))
    Path(".git/info").mkdir()
    Path(".git/info/attributes").write_text("text filter=loud\n")
    git("replace", git("rev-parse", "HEAD:old"), git("hash-object", "-w", "--stdin", given="new\n"))
    test = f"""git config 'odd.a "b".\\c.key' >"$OUT/value"
        echo $(cat number) $(git describe --tags) $(cat text old) >>"$OUT/seen"; {TEST}"""
    assert cli(SURE, test).found["x"] == commits[2]
    assert Path("../value").read_text() == f"{awkward}\n"
    assert {"1 c1 QUIET new", "2 c2 QUIET new"} <= set(lines("../seen"))


def test_a_run_leaves_the_trees_of_another_alone(cli):
    commits = build(line(4), 2)
    other = f"{sys.executable} -m pbaexact {SURE} --state $OUT/other --maxfev 1 -- true"
    test = f'[ -e "$OUT/other" ] || (cd "$OUT/work"; {other}); cat number || exit 127; {TEST}'
    assert cli(SURE, test).found["x"] == commits[2]
    assert Path("../other").exists()


def test_awkward_paths_and_refs_serve(cli, monkeypatch):
    name = os.fsdecode(b"a \"b\" 'c' $d:e\\f #\xc3\xa9\xff")
    commits = build(line(4), 2, name, files=lambda k: {"*": k})
    Path(f"../tmp/{name}").mkdir()
    monkeypatch.setattr("tempfile.tempdir", os.path.abspath(f"../tmp/{name}"))
    os.chdir(name)
    git("tag", os.fsdecode(b"\xe2\x80\xa8\xff"), "c1")
    test = f"git diff-index --quiet HEAD && rm ./? || exit 127; {TEST}"
    assert cli(f"{SURE} --keep 1", test).found["x"] == commits[2]


def test_a_commit_with_a_broken_gitmodules_is_skipped(cli):
    build(line(2), files=lambda k: {".gitmodules": "<<<<<<< ours"} if k else {})
    status, _, log = cli(SURE, TEST)
    assert (status, "cannot read its .gitmodules" in log) == (1, True)
