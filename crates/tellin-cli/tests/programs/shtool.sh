shtool() { bash "$BIN/shtool" "$@" 2>&1; echo "status $?"; }
shtool echo -n -e 'plain %%'
shtool mkdir -p -m 750 -t tree/a/b
printf 'one\ntwo\n' > tree/a/file.c; touch -d '2020-02-03 04:05:06' tree/a/file.c
shtool mdate -z -d -f - -o ymd tree/a/file.c
shtool install -c -m 600 -e s/one/uno/ tree/a/file.c tree/copy
shtool subst -q -b .orig -e s/two/dos/ tree/copy
shtool mkln -s tree/copy tree/a/b/link
shtool table -F : -w 8 -c 2 a:b:c:d
shtool move -e 'tree/a/*.c' 'tree/a/%1.h'
shtool mkshadow tree shadow
shtool fixperm tree
shtool version -l c -n Demo -p demo -s 1.2.3 version.c > /dev/null
shtool version -l c -n Demo -p demo -i l version.c > /dev/null
shtool version -l c -d hex version.c
shtool path -p /no:/where -r missing
shtool slo -p X_ -- -L/a -lx -L/b -ly -lx
seq 5 > log; shtool rotate -n 2 log; seq 3 > log; shtool rotate -n 2 log
(cd tree; shtool tarball -o ../all.tar copy copy.orig); tar tf all.tar | sort
find tree shadow log* -printf '%p %y %m %l\n' | sort; cat tree/copy log.1
