integer sum=0 i
for ((i = 0; i < 300000; i++)); do
  if ((i % 3 == 0)); then sum=$((sum + i)); else ((sum ^= i)); fi
done
print $sum
