# A project with every file that the manual's examples name.
mkdir -p src tools ../datasets
echo 'teh colour' > README.md; echo 'print("old")' > app.py; printf 'name\nada\ngrace\n' > people.csv
echo 'curl -fsS "http://$SERVER/v1/items"' | sed "s/\$SERVER/$SERVER/" > script.sh
echo 'print -l built' > build.zsh; printf 'all:\n\tprintf "echo ok" > test; chmod +x test\n' > Makefile
printf '[package]\nname = "app"\nedition = "2021"\n[lib]\ndoctest = false\n' > Cargo.toml
echo '#[test] fn renamed() { assert_eq!("old", concat!("n", "ew")); }' > src/lib.rs
printf '%s\n' '[build-system]' 'requires = ["flit_core"]' 'build-backend = "flit_core.buildapi"' \
  '[project]' 'name = "app"' 'version = "1"' 'description = ""' > pyproject.toml
printf 'def test_app():\n    import app\n' > test_app.py
git init -q; git config user.name Tester; git config user.email tester@example.test; git add .; git commit -qm first
