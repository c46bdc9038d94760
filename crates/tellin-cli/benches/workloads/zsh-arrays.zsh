typeset -A seen
list=()
for ((i = 0; i < 20000; i++)); do
  list+=key$((i * 7919 % 1009))
done
for key in $list; do
  seen[$key]=$((${seen[$key]:-0} + 1))
done
print $#list $#seen $seen[key7]
