export GIT_{AUTHOR,COMMITTER}_{NAME=Tester,EMAIL=tester@example.test,DATE='1700000000 +0100'}
export PYTHONDONTWRITEBYTECODE=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
check() {
  python3 -m pytest -q -p no:cacheprovider --tb=no toolz/tests/test_{itertoolz,dicttoolz,recipes}.py |
    grep -oE '^FAILED \S+|[0-9]+ (passed|failed)'
}
tar -xzf "$DOWNLOADS"/toolz-*.tar.gz --strip-components=1 --no-same-owner
git init -q -b main && git add -A && git commit -qm 'Import toolz'
grep -rn 'def frequencies\|def second' --include='*.py' . | sort
check
cat >> toolz/tests/test_itertoolz.py <<'END'


def test_third():
    from toolz import itertoolz
    assert itertoolz.third('abcd') == 'c'
END
check
sed -i '/^def nth(/i def third(seq):\n    return nth(2, seq)\n\n' toolz/itertoolz.py
check
git status --short; git diff
git commit -qam 'Add third'; git log --stat -1 --format='%H %s'
