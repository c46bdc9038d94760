cat > sample.sh <<'E'
oneTimeSetUp() { count=0; }
setUp() { count=$((count + 1)); echo data > "$SHUNIT_TMPDIR/file"; }
tearDown() { rm -f "$SHUNIT_TMPDIR/file"; }
testPasses() { assertEquals data "$(cat "$SHUNIT_TMPDIR/file")"; assertContains abc b; assertTrue '[ 1 -lt 2 ]'; }
testFails() { assertEquals "the sum" 3 "$((1 + 1))"; assertNull text; ${_ASSERT_FALSE_} 0; }
testSkips() { startSkipping; assertEquals 1 2; }
function testCounts { assertSame 4 "$count"; }
. /usr/share/shunit2/shunit2
E
export SHUNIT_COLOR=none
bash sample.sh 2>&1; echo "status $?"
bash --posix sample.sh -- testPasses testSkips 2>&1; echo "status $?"
