total=0
for i in {1..40000}; do
  file="/srv/app/module_$i/report.tar.gz"
  name=${file:t} dir=${file:h}
  slug=${dir//\//-}
  case $slug in *7) name=${(U)name} ;; *[0-3]) name=${name%%.*} ;; esac
  [[ $name == *.* ]] && total=$((total + $#slug))
done
print $total
