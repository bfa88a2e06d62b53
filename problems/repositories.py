"""Builds git repositories for the tests."""

import subprocess


def git(*words, folder=".", given=None):
    done = subprocess.run(
        ["git", "-C", str(folder), *words], input=given, text=True, capture_output=True, check=True
    )
    return done.stdout.strip()


def isolate(monkeypatch, folder):
    """From the settings of whoever runs the tests."""
    settings = folder / "gitconfig"
    settings.write_text("[user]\nname = Test\nemail = test@example.org\n[core]\nfsync = none\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(folder))
    for name in "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE":
        monkeypatch.delenv(name, raising=False)


def line(length):
    return [[k - 1] if k else [] for k in range(length)]


def branching(length, rng):
    """The parents of each commit of a history with merges, all of which reach the last."""
    parents, tips = [[]], [0]
    while len(parents) < length or len(tips) > 1:
        rng.shuffle(tips)
        if len(tips) > 1 and (len(parents) >= length or rng.random() < 0.25):
            parents.append([tips.pop(), tips.pop()])
        elif rng.random() < 0.3:
            parents.append([rng.randrange(max(0, len(parents) - 8), len(parents))])
            tips = [tip for tip in tips if tip not in parents[-1]]
        else:
            parents.append([tips.pop()])
        tips.append(len(parents) - 1)
    return parents


def build(parents, culprit=None, folder=".", files=lambda k: {}):
    """The commits' hashes. Commit k has the tag ck and a file `number`. The last is checked out.

    `culprit` and its descendants have a file `bug`. In `files(k)`, a 1-tuple is a submodule's hash.
    """
    stream, bad = [], set()
    for k, own in enumerate(parents):
        if k == culprit or bad.intersection(own):
            bad.add(k)
        stream += [f"commit refs/tags/c{k}", f"mark :{k + 1}"]
        stream += [f"committer Test <test@example.org> {10**9 + k} +0000"]
        stream += ["data <<END", f"change {k}", "END"]
        stream += [f"{'merge' if i else 'from'} :{parent + 1}" for i, parent in enumerate(own)]
        stream.append("deleteall")
        for path, text in {"number": k, **({"bug": ""} if k in bad else {}), **files(k)}.items():
            if isinstance(text, tuple):
                stream.append(f"M 160000 {text[0]} {path}")
            else:
                stream += [f"M 100644 inline {path}", "data <<END", str(text), "END"]
    git("init", "-q", "--template=", "-b", "main", str(folder))
    git("fast-import", "--quiet", folder=folder, given="\n".join(stream) + "\n")
    git("reset", "-q", "--hard", f"c{len(parents) - 1}", folder=folder)
    return git("rev-parse", *(f"c{k}" for k in range(len(parents))), folder=folder).split()


def merged_branches(count, rng):
    """A main line into which `count` branches are merged. Returns the parents, and the branches."""
    parents, main_line, branches = [[]], [0], []
    for _ in range(count):
        tip, branch = rng.choice(main_line[-4:]), []
        for _ in range(rng.randint(2, 8)):
            parents.append([tip])
            tip = len(parents) - 1
            branch.append(tip)
        parents.append([main_line[-1], tip])
        main_line.append(len(parents) - 1)
        branches.append(branch)
    return parents, branches


def descendants(parents, commit):
    """With the commit itself."""
    found = {commit}
    for k, own in enumerate(parents):
        if found.intersection(own):
            found.add(k)
    return found


def lucky(file):
    """Shell code that sets $luck to a number from 0 to 99. `file` holds the seed, if any."""
    step = "seed=$(((${seed:-1} * 1103515245 + 12345) % 2147483648))"
    # Some file systems wait for the disk when a file is emptied, so it is written over in place.
    save = f'echo $seed 1<>"{file}"'
    return f'read seed 2>&- <"{file}"; {step}; {save}; luck=$((seed / 65536 % 100))'
