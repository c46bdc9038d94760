cat > library.bash <<'E'
double() { echo $(($1 * 2)); }
E
cat > sample.bats <<'E'
bats_require_minimum_version 1.5.0
setup_file() { export SHARED=made; }
setup() { load library; cd "$BATS_TEST_TMPDIR"; }
teardown() { echo "after $BATS_TEST_NUMBER" >> "$BATS_TEST_DIRNAME/log"; }

@test "a function's output" { [ "$(double 4)" = 8 ] && [ $SHARED = made ]; }
@test "run keeps status, lines and streams" {
  run -3 --separate-stderr bash -c 'echo one; echo two; echo bad >&2; exit 3'
  [[ ${lines[1]} == two && $stderr == bad ]]
}
@test "a failure, with what it printed" {
  echo some context
  [ "$(double 2)" = 5 ]
}
check() { test "$1" = right; }
@test "a failure inside a helper" {
  check wrong
}
# bats test_tags=slow
@test "a skipped test" {
  skip "not today"
  false
}
@test "a missing command" {
  run ! no-such-command
  echo "# a note" >&3
}
E
# Its launcher finds the rest of it from its own place.
mkdir bin; cp "$BIN/bats" bin; ln -s /usr/lib /usr/libexec .
for options in --tap '--formatter tap13' --count '--filter failure' '--filter-tags slow' --print-output-on-failure; do
  bin/bats $options sample.bats
  echo "status $?"
done
cat log
