# A small repository with fixed names and times, so that ids are the same everywhere.
export HOME=$PWD/home TZ=UTC LC_ALL=C.UTF-8 GIT_CONFIG_NOSYSTEM=1 GIT_EDITOR=true
export GIT_{AUTHOR,COMMITTER}_NAME=Tester GIT_{AUTHOR,COMMITTER}_EMAIL=tester@example.test
clock=1700000000
tick() { clock=$((clock + 60)); export GIT_{AUTHOR,COMMITTER}_DATE="$clock +0100"; }
tick
mkdir -p home work/src && cd work
git init -q -b main
seq 1 30 > a.txt; seq 20 60 > b.txt; seq 100 130 | sed 's/^/fn /' > src/c.rs; echo '*.log' > .gitignore
git add . && git commit -qm first
git branch topic; git branch other; git tag -a v1 -m one
tick; sed -i 3s/$/x/ a.txt; git commit -qam second
