//! Python where it meets the policy: limits, the network, and packages from an index.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::time::Duration;

use tellin::{ErrorClass, NoticeKind, Policy, Sandbox};

use crate::server::{Certificate, Server};

/// Makes `NAME-VERSION-TAG.whl` in the working directory, with a module, a command and the given requirements.
const MAKE_WHEEL: &str = r#"wheel() { python3 - "$@" <<'END'
import sys, zipfile
name, version, tag, *needs = sys.argv[1:]
about = f"{name}-{version}.dist-info"
with zipfile.ZipFile(f"{name}-{version}-{tag}.whl", "w") as wheel:
    wheel.writestr(f"{name}.py", f"def main(): print('{name} {version}')")
    wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n" + "".join(f"Requires-Dist: {need}\n" for need in needs))
    wheel.writestr(f"{about}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
    wheel.writestr(f"{about}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
    wheel.writestr(f"{about}/RECORD", "")
END
}"#;

/// Compiling the guest is not part of what is tested, and a busy machine may take long over it.
fn patient() -> Policy {
    Policy::new().timeout(Duration::from_secs(600))
}

fn sandbox(policy: Policy) -> Sandbox {
    Sandbox::builder().policy(policy).build().unwrap()
}

#[track_caller]
fn prints(sandbox: &mut Sandbox, script: &str) -> String {
    let outcome = sandbox.run(script);
    assert!(outcome.success(), "{script}\n{}{}{:?}", outcome.stdout_text(), outcome.stderr_text(), outcome.error);
    outcome.stdout_text().into_owned()
}

/// Serves wheels as a simple index for as long as the tests run, and gives its URL.
fn index(wheels: Vec<(String, Vec<u8>)>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let wanted = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default().trim_matches('/');
            let is_release =
                |name: &&String| name.to_lowercase().starts_with(&format!("{}-", wanted.replace('-', "_")));
            let releases = wheels.iter().map(|(name, _)| name).filter(is_release);
            let page: String = releases.map(|name| format!("<a href=\"/{name}\">{name}</a>")).collect();
            let body = wheels.iter().find(|(name, _)| name == wanted).map_or(page.as_bytes(), |(_, bytes)| bytes);
            let head = format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        }
    });
    url
}

/// The wheels that `scripts/install-guests` has downloaded.
fn real_index() -> String {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/wheels");
    let entries = directory.read_dir().expect("run scripts/install-guests").map(Result::unwrap);
    index(
        entries.map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap())).collect(),
    )
}

#[test]
fn a_runaway_meets_the_budget_and_the_next_call_works() {
    let mut sandbox = sandbox(patient().memory(128 << 20));
    assert_eq!(prints(&mut sandbox, "python3 -c 'print(1)'"), "1\n");
    for (code, class) in [
        ("while True: pass", ErrorClass::Timeout),
        ("import re; re.match(\"(a*)*b\", \"a\" * 99)", ErrorClass::Timeout),
        ("import time; time.sleep(1e6)", ErrorClass::Timeout),
        ("kept = []\nwhile True: kept.append(bytes(1 << 20))", ErrorClass::LimitExceeded),
        ("import sys; sys.setrecursionlimit(1 << 30)\ndef f(): f()\nf()", ErrorClass::LimitExceeded),
    ] {
        let seconds = if class == ErrorClass::Timeout { 0.3 } else { 600.0 };
        let call = tellin::Call::new(format!("python3 -c '{code}'")).timeout(Duration::from_secs_f32(seconds));
        assert_eq!(sandbox.run_with(call).unwrap().error_class, Some(class), "{code}");
        assert_eq!(prints(&mut sandbox, "python3 -c 'print(2)'"), "2\n");
    }
}

#[test]
fn a_refusal_leaves_a_notice_even_if_it_is_caught() {
    let outcome = sandbox(patient()).run("python3 -c 'import socket\ntry: socket.socket()\nexcept OSError: pass'");
    assert_eq!(outcome.exit_code, 0);
    assert_eq!(outcome.notices.iter().map(|notice| notice.kind).collect::<Vec<_>>(), [NoticeKind::Unsupported]);
}

#[test]
fn urllib_reaches_what_is_granted_and_nothing_else() {
    let (granted, other) = (Server::start(), Server::start());
    let builder = Sandbox::builder().policy(patient().allow_net(&granted.url));
    let outcome = builder.env("G", &granted.url).env("O", &other.url).build().unwrap().run(
        r#"python3 - <<'END'
import os
from urllib.request import urlopen
G, O = os.environ["G"], os.environ["O"]
print(urlopen(f"{G}/to/302?{G}/hello").read(), urlopen(f"{G}/reflect").read()[:12])
print(urlopen(f"{G}/echo", b"whole").read()[-5:], urlopen(f"{G}/echo", iter([b"in", b"0\r\n\r\n", b"parts"])).read().count(b"parts"))
for url in (f"{G}/status/404", O, f"{G}/to/302?{O}", f"{G}/stall"):
    try: urlopen(url, timeout=0.2 if "stall" in url else None)
    except OSError as error: print(type(error).__name__, getattr(error, "code", type(error.reason).__name__))
END"#,
    );
    let expected = "b'hello\\n' b'GET /reflect'\nb'whole' 1\nHTTPError 404\nURLError PermissionError\n\
                    URLError PermissionError\nURLError TimeoutError\n";
    assert_eq!(outcome.stdout_text(), expected, "{}", outcome.stderr_text());
    assert!(outcome.notices.iter().any(|notice| notice.kind == NoticeKind::Denied) && other.requests().is_empty());
}

#[test]
fn https_checks_certificates_and_keeps_secrets_out_of_sight() {
    let (origin, stranger) = (Server::secure(Certificate::Issued), Server::secure(Certificate::SelfSigned));
    let policy = patient().allow_net(&origin.url).allow_net(&stranger.url).trust_certificates(&origin.authority);
    let mut sandbox =
        sandbox(policy.secret(&format!("{} Authorization: Bearer ${{TOKEN}}", origin.url), "s3cr3t-value"));
    let mut fetch = |url: &str, context: &str| {
        let code = format!("import ssl, urllib.request as r; print(r.urlopen('{url}/echo', context={context}).read())");
        prints(&mut sandbox, &format!("python3 -c \"{code}\" 2>&1 | tail -1"))
    };
    assert!(fetch(&origin.url, "None").contains("Bearer ************"));
    assert!(origin.requests()[0].contains("Bearer s3cr3t-value"));
    assert!(fetch(&stranger.url, "None").contains("CERTIFICATE_VERIFY_FAILED"));
    assert!(fetch(&stranger.url, "ssl._create_unverified_context()").contains("GET /echo"));
}

#[test]
fn pip_resolves_pure_wheels_and_names_native_ones() {
    let mut maker = sandbox(patient());
    let made = "wheel app 1.0 py3-none-any 'base<2' 'other; sys_platform == \"win32\"'; wheel base 1.5 py3-none-any
        wheel base 2.0 py3-none-any; wheel fast 1.0 cp313-cp313-manylinux2014_x86_64; wheel user 1.0 py3-none-any fast; ls";
    let names = prints(&mut maker, &format!("{MAKE_WHEEL}\n{made}"));
    let url = index(names.lines().map(|name| (name.to_owned(), maker.read_file(name).unwrap())).collect());

    let denied = maker.run(format!("pip install -i {url} app"));
    assert!(!denied.success() && denied.notices.iter().any(|notice| notice.kind == NoticeKind::Denied));
    assert_eq!(prints(&mut maker, "pip3 install -q base-2.0*.whl && base"), "base 2.0\n");
    assert!(maker.run("pip install fast*.whl").stderr_text().contains("fast needs native code"));

    let mut sandbox = sandbox(patient().allow_net(&url));
    let script = format!("export PIP_INDEX_URL={url}; echo app > needs; pip install -qr needs && app && pip freeze");
    assert_eq!(prints(&mut sandbox, &script), "app 1.0\napp==1.0\nbase==1.5\n");
    let refused = sandbox.run("python3 -m pip install user");
    assert!(!refused.success() && refused.stderr_text().contains("fast needs native code"));
    assert_eq!(
        prints(&mut sandbox, "pip uninstall -qy app && pip list --format freeze; ls /usr/local/bin"),
        "base==1.5\nbase\n"
    );
}

#[test]
fn pytest_and_requests_work_as_published() {
    let (url, server) = (real_index(), Server::secure(Certificate::Issued));
    let mut sandbox = sandbox(patient().allow_net(&url).allow_net(&server.url).trust_certificates(&server.authority));
    prints(&mut sandbox, &format!("pip install -i {url} pytest requests; export SERVER={}", server.url));
    let outcome = sandbox.run(
        r#"cat > test_it.py <<'END'
import os, pytest, requests
@pytest.mark.parametrize("word", ["one", "two"])
def test_capture(word, capfd, tmp_path):
    os.system(f"echo {word} | tee {tmp_path}/copy")
    assert capfd.readouterr().out == (tmp_path / "copy").read_text() == word + "\n"
def test_session():
    with requests.Session() as session:
        assert len(session.get(os.environ["SERVER"] + "/gzip/5000").content) == 5000
        assert session.post(os.environ["SERVER"] + "/echo", json=[1]).text.endswith("[1]")
def test_wrong():
    assert [1, 2] == [1, 3]
END
python3 -m pytest -q"#,
    );
    let report = outcome.stdout_text();
    assert!(report.contains("At index 1 diff: 2 != 3") && report.contains("1 failed, 3 passed in"), "{report}");
    assert_eq!((outcome.exit_code, outcome.notices.len()), (1, 0));
}
