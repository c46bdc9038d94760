# One test a line. `w` is `wget` and then its status. The servers are those of curl.sh.

w $U/hello; w $U/hello; w -q $U/hello; ls; cat hello; stat -c %Y hello
w -qO- $U/echo; w -O - $U/bytes/2048 | cut -c1-80; w -S -O a $U/hello $U/count; cat a; w -qS -O /dev/null $U/hello
w -nv $U/hello $U/status/404 "$U/to/302?/hello"; ls
w -q $U/ "$U/a%20b?x=1/2" "$U/c d" $U/%2e%2e%2fup $U/é; w -q -P d/e $U/f; find . -type f | sort
w "$U/to/301?/hello"; w -q --trust-server-names "$U/to/301?/last"; ls; w --max-redirect 1 $U/to/302
w -q --content-disposition "$U/header?Content-Disposition:attachment;filename=%22../x%20y%22"; ls
w $U/status/404; w -q --content-on-error -O- $U/status/500; w -q -O a $U/status/404; ls
w --spider $U/hello; w --spider $U/status/404; w -nv --spider $U/hello; w -nv --spider $U/status/404; ls
echo old > hello; w -nc $U/hello; w -nc -O hello $U/hello; printf he > hello; w -c $U/hello; w -c $U/hello; cat hello
w -qN $U/hello; w -N $U/hello; ls; echo newer > hello; w -N $U/hello; cat hello
w --spider $U/status/501; w --spider --method GET $U/hello; w -O a $U/status/204; w -nv $U/status/204; ls; w -q -t 1 --retry-on-http-error 503 $U/status/503; w -t 2 --waitretry 0 $U/status/504; w $U/status/302
w --waitretry 0 $U/cut; cat cut; w -t 2 --waitretry 0 $U/raw; w -t 1 -T 0.2 $U/stall; w -q --waitretry 0 --retry-on-http-error 503 -O- $U/flaky/a
w -qO- --header 'X: 1' --header 'accept: a/b' -U agent --referer /from --no-cache $U/echo; w -qO- "$U/echo/a b|c"
echo body > f; w -qO- --post-data a=1 $U/echo; w -qO- --post-file f --header 'Content-Type: x/y' $U/echo; w -qO- --method put --body-file f $U/echo; w -qO- --method DELETE $U/echo
for n in 302 307; do w -qO- --post-data a "$U/to/$n?/echo"; done
w -O- $U/private; w -nv -O- --user a --password b $U/private; w -qO- --auth-no-challenge http://a:b@${U#http://}/echo
w -qO- "$U/header?Set-Cookie:a=1" $U/echo; w -qO- --no-cookies "$U/header?Set-Cookie:a=1" $U/echo
printf '%s\r\n' $U/a $U/b > list; w -nv -i list; w -i absent; w -o log $U/c; w -nv -a log $U/d; cat log
w; w --nope; w -T x $U; w -O no/a $U; w foo://a; w http://127.0.0.1:99999/; w -nx; w --header x $U; w --post-file absent $U
w -v -q $U; w -q -v $U; w -v -q -nv -O- $U/hello; w -4 -6 $U; w -4 -6; w -N -nc; w --post-data a --post-file b
w --post-data a --post-file b $U; w --post-data a --method PUT $U; w --body-file b $U; w --method PUT --body-data a --body-file b $U
w -O- "$U/raw?HTTP/1.0%20200%20OK%0A%0Ato~%20the~%20end"; w -q --show-progress $U/bytes/5000
echo "$S_CA" > ca; w -O- --ca-certificate ca $S/hello; w -nv $S/hello; w -qO- --no-check-certificate $S/hello; w -nv --ca-certificate ca https://localhost:${S##*:}/
