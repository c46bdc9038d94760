fib() {
  local n=$1 a
  if [[ $n -lt 2 ]] { result=$n; return }
  fib $((n - 1)); a=$result
  fib $((n - 2)); result=$((a + result))
}
fib 22
print $result
