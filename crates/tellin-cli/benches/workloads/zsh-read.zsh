errors=0 bytes=0
while read -r day level a b c size rest; do
  [[ $level == ERROR ]] && errors=$((errors + 1))
  bytes=$((bytes + size))
done < /data/small.log
print $errors $bytes
