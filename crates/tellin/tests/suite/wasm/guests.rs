//! JavaScript and SQLite, beside the real Node and the real SQLite, and the guests together.

use std::process::Command;
use std::time::Duration;

use tellin::{Call, ErrorClass, NoticeKind, Policy, Sandbox};

use crate::real::{self, Printed};
use crate::server::Server;

#[test]
fn node_prints_what_the_real_one_does() {
    let mut differences = Vec::new();
    for script in include_str!("node.sh").split("\n\n") {
        let (real, outcome) = (real::in_temporary_directory(script.as_bytes()), Sandbox::new().run(script));
        let own = Printed::from(outcome);
        assert!(!real.stdout.is_empty(), "{script}\n{}", String::from_utf8_lossy(&real.stderr));
        if (&own.stdout, own.status) != (&real.stdout, real.status) {
            let [real, own, errors] =
                [&real.stdout, &own.stdout, &own.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            differences.push(format!("{script}\n--- real\n{real}--- own\n{own}{errors}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn node_names_a_module_that_it_lacks_even_if_that_is_caught() {
    let outcome = Sandbox::new().run("node -e 'try { require(`net`) } catch {}'; node -e 'require(`node:http`)'");
    assert_eq!(outcome.exit_code, 2);
    let notices = Vec::from_iter(outcome.notices.iter().filter(|notice| notice.kind == NoticeKind::Unsupported));
    assert!(notices[0].message.contains("net") && outcome.stderr_text().contains("http"), "{outcome:?}");
}

#[test]
fn node_refuses_an_option_that_it_would_ignore() {
    for (code, name) in [
        ("fs.cpSync(`/etc/group`, `b`, { filter: async () => false })", "filter"),
        ("fs.fstatSync(1, { bigint: true })", "bigint"),
        ("new events({ captureRejections: true })", "captureRejections"),
        ("querystring.parse(`a`, null, null, { decodeURIComponent })", "decodeURIComponent"),
        ("querystring.stringify({}, null, null, { encodeURIComponent })", "encodeURIComponent"),
        ("new console.Console({ stdout: process.stdout, groupIndentation: 4 })", "groupIndentation"),
        ("fetch(`file:///etc/group`)", "file:"),
        ("(1).toLocaleString(`de`)", "locale"),
    ] {
        let outcome = Sandbox::new().run(format!("node -e '{code}'"));
        assert!(outcome.exit_code == 2 && outcome.notices[0].message.contains(name), "{code}: {outcome:?}");
    }
}

#[test]
fn fetch_reaches_what_is_granted_and_nothing_else() {
    let (granted, other) = (Server::start(), Server::start());
    let builder = Sandbox::builder().policy(Policy::new().allow_net(&granted.url));
    let outcome = builder.env("G", &granted.url).env("O", &other.url).build().unwrap().run(
        "node -e 'const { G, O } = process.env, response = await fetch(`${G}/to/302?${G}/hello`);
        console.log(response.status, response.redirected, await response.text(), await fetch(O).catch(String))'",
    );
    assert_eq!(outcome.stdout_text(), "200 true hello\n TypeError: fetch failed\n", "{}", outcome.stderr_text());
    assert!(outcome.notices.iter().any(|notice| notice.kind == NoticeKind::Denied) && other.requests().is_empty());
}

#[test]
fn the_embedder_can_vendor_a_file_and_scripts_cannot() {
    let (mut sandbox, mut other) = (Sandbox::new(), Sandbox::new());
    sandbox.write_file("/data_js/vendor/own.js", "print('loaded'); exports.two = 2;").unwrap();
    other.import_state(sandbox.export_state().unwrap()).unwrap();
    let script = r#"js -e 'print(requireVendor("own").two + requireVendor("own").two)'; ls /data_js/vendor; touch /data_js/vendor/a"#;
    let outcome = other.run(script);
    assert_eq!((&*outcome.stdout_text(), outcome.exit_code), ("loaded\n4\nown.js\nsandbox_utils.js\n", 1));
}

#[test]
fn real_sqlite_and_the_sandboxs_open_each_others_files() {
    let (mut sandbox, directory) = (Sandbox::new(), tempfile::tempdir().unwrap());
    let file = directory.path().join("db");
    assert!(
        sandbox
            .run("sqlite3 db 'create table t(a); insert into t select value from generate_series(1, 5000)'")
            .success()
    );
    std::fs::write(&file, sandbox.read_file("db").unwrap()).unwrap();
    let program = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); print(*db.execute('pragma integrity_check'))
db.execute('pragma journal_mode = wal'); db.execute('delete from t where a > 4'); db.commit(); db.close()";
    assert_eq!(Command::new("python3").args(["-c", program]).arg(&file).output().unwrap().stdout, b"('ok',)\n");
    sandbox.write_file("db", std::fs::read(&file).unwrap()).unwrap();
    let outcome = sandbox.run(
        r#"sqlite3 db 'insert into t values (5)' 'select sum(a) from t'
        python3 -c 'import sqlite3; print(*sqlite3.connect("db").execute("select count(*) from t"))'"#,
    );
    assert_eq!(outcome.stdout_text(), "15\n(5,)\n", "{}", outcome.stderr_text());
}

#[test]
fn guests_stream_through_one_pipeline_and_end() {
    let outcome = Sandbox::new().run(
        r#"yes | python3 -c 'import sys
for line in sys.stdin: print(line.strip() * 2)' 2> /dev/null | js -e 'for (let line; (line = std.in.getline()) !== null; ) print(line + "!")' | head -1"#,
    );
    assert_eq!((&*outcome.stdout_text(), outcome.exit_code), ("yy!\n", 0));
}

#[test]
fn a_runaway_guest_meets_the_budget_and_the_next_call_works() {
    let mut sandbox = Sandbox::builder().policy(Policy::new().memory(64 << 20)).build().unwrap();
    for (script, class) in [
        ("js -e 'for (;;);'", ErrorClass::Timeout),
        ("node -e '/(a*)*b/.test(`a`.repeat(99))'", ErrorClass::Timeout),
        (
            "sqlite3 :memory: 'with recursive n(a) as (select 1 union all select a from n) select count(*) from n'",
            ErrorClass::Timeout,
        ),
        ("js -e 'for (const all = []; ; ) all.push(new Uint8Array(1 << 20))'", ErrorClass::LimitExceeded),
    ] {
        let timeout = (class == ErrorClass::Timeout).then_some(Duration::from_millis(300));
        assert_eq!(sandbox.run_with(Call::new(script).timeout(timeout)).unwrap().error_class, Some(class), "{script}");
    }
    let deep = "js -e 'const f = () => 1 + f(); for (const g of [f, () => JSON.parse(`[`.repeat(1e6))]) try { g() } catch (error) { print(error.name) }'";
    assert_eq!(sandbox.run(deep).stdout_text(), "RangeError\nRangeError\n");
}
