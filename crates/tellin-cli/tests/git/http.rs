//! Remotes over smart HTTP, against real `git http-backend` on loopback.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use super::repository;
use crate::web::{self, Request};

fn answer(request: &Request, root: &Path) -> Vec<u8> {
    let words = Vec::from_iter(request.head[0].split([' ', '?']));
    let mut backend = Command::new("git");
    backend
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("REMOTE_USER", "tester");
    backend.env("REQUEST_METHOD", words[0]).env("PATH_INFO", words[1]).env("QUERY_STRING", words[2]);
    backend.env("CONTENT_TYPE", request.field("Content-Type").unwrap_or_default());
    let mut backend = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    backend.stdin.take().unwrap().write_all(&request.body).unwrap();
    backend.wait_with_output().unwrap().stdout
}

#[test]
fn clone_fetch_and_push_work_only_as_far_as_granted() {
    let place = repository("git clone -q --bare . ../../served");
    let root = place.path().to_owned();
    let address = web::serve(move |request| answer(request, &root));
    let run = |rules: &[&str], script: &str| {
        let grants = rules.iter().flat_map(|rule| ["--allow-net", rule]);
        place.tellin(&Vec::from_iter(grants.chain(["--state", "state", "--audit", "audit", "-c", script])))
    };
    let denials = || {
        fs::read_to_string(place.path().join("audit"))
            .unwrap()
            .lines()
            .filter(|line| line.contains("capability.denied"))
            .count()
    };
    let (get, post) = (format!("GET {address}/served"), format!("POST {address}/served/git-upload-pack"));
    let clone = format!("git clone -q http://{address}/served copy && cd copy && git log --format=%s && git tag");

    assert_eq!(run(&[], &clone).0, 126);
    assert_eq!(denials(), 1);
    assert_eq!(run(&[&get, &post], &clone), (0, "second\nfirst\nv1\n".into(), String::new()));

    place.bash("cd project/work; echo 3 >> b.txt; git -c user.name=T -c user.email=t@t commit -qam third; git push -q ../../served main");
    assert_eq!(run(&[&get, &post], "git pull -q; git log -1 --format=%s"), (0, "third\n".into(), String::new()));

    assert_eq!(run(&[&get, &post], "echo 4 >> b.txt; git commit -qam fourth; git push -q").0, 126);
    assert_eq!(denials(), 2);
    assert_eq!(run(&[&address], "git push -q"), (0, String::new(), String::new()));
    assert_eq!(place.bash("cd served; git fsck --strict 2>&1; git log -1 --format=%s main"), "fourth\n");
}
