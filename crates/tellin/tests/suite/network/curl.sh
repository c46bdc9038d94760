# One test a line. `c` is `curl -sS` and then its status. U and V are HTTP servers; S, OLD and OWN are HTTPS servers.

# URLs
c $U/echo; c "$U/echo/a/./b/../c?x=1&y#part"; c ${U#http://}/echo; c --url $U/count $U/count; c "$U?a"
c http://localhost:${U##*:}/echo; c http://0x7f.1:${U##*:}/echo; c HTTP://127.0.0.1:${U##*:}/echo
c "$U/a b"; c http://127.0.0.1:99999/; c foo://127.0.0.1/; c http://; c --proto =https $U; c --proto -all,http $U
c "$U/echo/{a,b}/[1-3:2]" | grep GET; c "$U/echo/[08-10][a-b]" | grep GET; c -g "$U/echo?a[1]={x}"; c "$U/echo?a[]=1"
c "$U/[3-1]"; c "$U/{a"; c "$U/a}"; c "$U/[x]"; c "$U/?filter[name]=x"
c "$U/{a,b}" -o 'f#1.txt'; ls
# Headers
c -H 'X-One: 1' -H 'accept: a/b' -H 'User-Agent:' -H 'X-Empty;' -H 'X-One: 2' -H nonsense $U/echo
printf 'A: 1\r\n\r\nB: 2' > h; c -H @h -H 'Host: other.test' -A agent -e /from -r 1-2 $U/echo; c -A '' $U/echo
c -u a:b $U/echo; c http://a%40:b@${U#http://}/echo; c --oauth2-bearer t $U/echo; c -u a:b -H 'Authorization: x' $U/echo
c -X DELETE $U/echo; c -X POST $U/echo; c -X PURGE $U/echo; c -X GET -d a $U/echo; c -I $U/hello; c -i $U/hello
# Data
c -d a=1 -d b=2 --data-raw @c $U/echo; c -d '' $U/echo; c -d a -H 'Content-Type: x/y' -X PUT $U/echo
printf 'a\r\nb c\n' > f; c -d @f $U/echo; c --data-binary @f $U/echo; c -d @- $U/echo < f
printf 'a&\n' > f; c --data-urlencode 'a b+é*~' --data-urlencode 'n=v=1' --data-urlencode '=x y' --data-urlencode n@f --data-urlencode @f $U/echo
echo '1]' > f; c --json '[' --json @f $U/echo; c --json 1 -H 'Accept: x' $U/echo
c -G -d a=1 --data-urlencode 'b=c d' "$U/echo?z"; c --url-query 'a=b c' --url-query +d=%20 $U/echo; c -G -I -d a $U/hello
echo text > a.txt; echo bin > b; c -F a=1 -F f=@a.txt -F 'g=@b;type=x/y;filename=c"d' -F 'h=<b' -F i=@b --form-string 'j=@b;x' $U/echo
echo in | c -F 'a=@-' -F 'b="x;y";type=text/plain;charset=z' -F 'c={"k": 1};type=application/json' -H 'Content-Type: multipart/mixed' $U/echo
c -F a=@absent $U/echo; c -F a $U/echo; c -d a -F b=c $U/echo; c -I -d a $U/echo; curl -sS -T absent $U/echo; echo $?
echo up > 'a b'; c -T 'a b' $U/echo/ -H Expect:; echo piped | c -T - $U/echo -H Expect:; c -H 'Transfer-Encoding: chunked' -d abc $U/echo
seq 200000 > f; c -T f -H Expect: $U/echo | cksum; c -T - -H Expect: $U/echo < f | cksum
# Output
c -o a $U/hello -O $U/dir/b%20c?q; c -o c $U/status/204; c --output-dir d/e --create-dirs -O $U/f; head a b* c d/e/f; stat -c %a d
c -o no/a $U/hello; curl --no-progress-meter -o no/a $U/hello; c -O $U/; curl -O $U; c -o - $U/hello; c -o /dev/null $U/hello $U/count
c -OJ "$U/header?Content-Disposition:attachment;filename=%22../../x%20y%22"; ls; c -OJ "$U/header?Content-Disposition:a;filename=x%20y"
c -D h $U/hello; cat h; c -D - -o /dev/null $U/hello; c -i -o a $U/hello; cat a
c -r 1-3 $U/hello; printf he > a; c -C - -o a $U/hello; c -C - -o a $U/hello; cat a; c -C 2 $U/bytes/9
c --compressed $U/gzip/100000 | cksum; c --compressed $U/deflate/9; curl -s $U/gzip/9 | gunzip; c --compressed $U/echo -w '' | grep Enc
c -o a $U/bytes/3000000; cksum a; c --max-filesize 1k $U/bytes/2000; c --remove-on-error -o b $U/cut; ls
echo abc > f; c file://$PWD/f; c -r 1-2 file://$PWD/f; c file:///no/such; c -o g file://localhost$PWD/f; cat g
echo abc > f; mkdir d; touch -d @1000000000 f d; for o in -i -I -D-; do c $o file://$PWD/f; c $o file://$PWD/d; done
echo abc > f; for o in -C4 -C5 -r4- -r5-9 -r-4 -r-9; do c $o file://$PWD/f; done; c -r 3- file://$PWD
c -w '%{http_code} %{content_type} %{size_download} %{size_header} %{size_request} %{url_effective} %{remote_ip} %{remote_port}\n' $U/hello
c -L -w '%{num_redirects} %{url} %{url_effective} %{method} %{scheme} %{http_version} %{num_headers} %header{content-length} %{num_connects}\n' "$U/to/302?/hello"
c -w '%{redirect_url}|%{exitcode}|%{errormsg}|%{urlnum}|%%|%x\t\q%{nope}%{stderr}e%{onerror}no' "$U/to/301?a/../b"; c -w '%{header_json}' $U/hello
c -o f -d abc -w '%{filename_effective} %{size_upload} %{time_total}\n' $U/hello | sed 's/0\.[0-9]\{6\}/T/'; c -w '%{json}' -o f $U/hello | sed 's/\[0\]$//' | jq .http_code,.referer
curl -sv $U/hello 2>&1 | grep -v '^[*{]'; curl -sv $U/hello 2>&1 | head -n 2
# Failures
c $U/status/404; c -f $U/status/404 -w '%{http_code} %{errormsg}\n'; c --fail-with-body $U/status/500; c -fi $U/status/400; c -f -o a $U/status/404; ls; curl -sf $U/status/404; echo $?
c -f $U/status/404 $U/hello; c -f --fail-early $U/status/404 $U/hello
c $U/cut; c $U/raw; c "$U/raw?hello%0A"; c "$U/raw?HTTP/1.0%20200%20OK%0Aa:%20b%0A%0Ato~%20the~%20end" -i
for b in 1~0%0D~%0A0123456789~abcdef%0D~%0A0%0D%0AT:~1%0D%0A%0D%0A 1%0D%0Aa%0D%0A z%0D%0A; do c "$U/raw?HTTP/1.1%20200%20OK%0D%0ATransfer-Encoding:%20chunked%0D%0A%0D%0A$b"; done
c -i "$U/raw?HTTP/1.1%20103%20Early%0D%0ALink:%20a%0D%0A%0D%0AHTTP/1.1%20200%0D%0AContent-Length:%202%0D%0A%0D%0Aokextra"
c -m 0.2 $U/stall -w '%{http_code}\n'; curl -s -m 0.1 $U/endless | head -n 2
c --retry 1 $U/flaky/a; curl --no-progress-meter --retry 2 -o a $U/flaky/b; cat a; c --retry 3 $U/status/404
curl --no-progress-meter -f --retry 1 --retry-all-errors $U/status/404; echo $?
c; curl; c --nope; c -~; c -H; c -m x $U; c --retry -1 $U; c --re $U; c -f --fail-with-body $U
# Redirects
c "$U/to/302?/echo"; c -Li "$U/to/301?../hello"; c -L --max-redirs 2 $U/to/302; c -L "$U/to/302?file:///etc/passwd"; c -L --proto-redir =https "$U/to/302?/"
for n in 301 303 307 308; do c -L -d a=1 "$U/to/$n?/echo"; done; c -L -X POST -d a "$U/to/302?/echo"; c -L --post302 -d a "$U/to/302?/echo"
c -L -u a:b -H 'Cookie: c' -H 'X: y' "$U/to/302?"{/echo,$V/echo}; c --location-trusted -u a:b -e ';auto' "$U/to/302?$V/echo"; c -L -H 'Authorization: t' "$U/to/302?//${V#http://}/echo/a%20b"
# Cookies
c -b 'a=1; b=2' $U/echo; c -c jar "$U/header?Set-Cookie:%20"{a=1,'bb=2;Path=/echo;HttpOnly','c=3;Max-Age=0','d=4;Domain=other.test','e=5;Expires=Fri,%2001%20Jan%202100%2000:00:00%20GMT'} -g; cat jar; c -b jar $U/echo
c -b none "$U/header?Set-Cookie:a=1" $U/echo; c "$U/header?Set-Cookie:a=1" $U/echo
# Odd input
c -d @absent -w @absent $U/echo; for o in -d@absent -H@absent; do curl --no-progress-meter $o $U/hello; done; curl --no-progress-meter --data-urlencode a@absent $U/echo
c "$U/echo/é" | tr a-z A-Z; c "$U/echo/a%2Fb//c/."; c "$U/echo/<a>|^"; c -L "$U/to/302?/echo/a%20x"; c -X get $U/echo; c -H $'B: \xff' $U/echo
printf 'a\0b\xff' > f; c --data-binary @f $U/echo | od -c | tail -n 4; c -F 'é"=@f' $U/echo | od -c | wc -l; : > e; c -T e -H Expect: $U/echo; c -F a=@e $U/echo
c -LI "$U/to/302?/hello"; c -fL "$U/to/302?/status/404"; c -L -T /dev/null -H Expect: "$U/to/303?/echo" | grep HTTP; c -L $U/status/302; c -I -o a $U/hello; cat a
c -b a=1 -H 'Cookie: b=2' $U/echo; c -b a=1 -b b=2 $U/echo; c -G --json '{}' $U/echo; c -r 5 $U/hello; c -o a -o b $U/hello; curl --no-progress-meter -o a -o b $U/hello
mkdir d; c -o d $U/hello; c --create-dirs -o /dev/null/a/b $U/hello; c --remote-name-all $U/x $U/y; ls; c -o '' $U/hello; c ''
c --compressed "$U/header?Content-Encoding:odd"; curl -s --compressed "$U/header?Content-Encoding:gzip"; echo $?; c --compressed -w '%{size_download}' -o f $U/gzip/1000
c "$U/raw?HTTP/1.1%20200%20OK%0D%0AContent-Length:%20x%0D%0A%0D%0Aab"; c "$U/raw?HTTP/1.1%20200%20OK%0D%0AA:%20b%0D%0A%20c%0D%0AContent-Length:%201%0D%0A%0D%0Aab" -i
curl --no-progress-meter --retry 3 --retry-max-time 5 "$U/raw?HTTP/1.1%20429%20X%0D%0ARetry-After:%2060%0D%0AContent-Length:%200%0D%0A%0D%0A" 2>&1 | head -n 1
# TLS
echo "$S_CA" > ca; c --cacert ca --tlsv1.2 --proto =https $S/hello; c --cacert ca --tlsv1.3 -d a $S/count; CURL_CA_BUNDLE=ca c $S/bytes/100000 | cksum
c $S/hello; c -k $S/hello; c --cacert absent $S/hello; echo "$S_CA" > ca; c --cacert ca https://localhost:${S##*:}/ 2>&1 | grep 60
echo "$OLD_CA" > old; echo "$OWN_CA" > own; { c --cacert old $OLD; c $OWN; c --cacert own $OWN; } 2>&1 | grep '60\|hello'; curl -s https${U#http}; echo $?
