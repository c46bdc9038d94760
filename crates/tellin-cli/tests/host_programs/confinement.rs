use std::net::TcpListener;

use serde_json::json;

use super::machine::everywhere;

#[test]
fn a_program_reaches_only_the_paths_that_it_is_given() {
    everywhere(|machine| {
        if !machine.has_landlock() {
            return;
        }
        machine.write("outside/a", "a\n");
        machine.write("project/p", "p\n");
        let (outside, project) = (machine.text("outside"), machine.text("project"));
        let script = format!(
            "dash -c 'cat {outside}/a {project}/p; echo b > {outside}/b; echo q > {project}/p; :' 2> /dev/null"
        );
        machine.expect(&[], &script, "");
        machine.expect(&["--run-read", "outside"], &script, "a\n");
        assert!(!machine.path("outside/b").exists());
        machine.expect(&["--run-write", "outside"], &script, "a\n");
        assert_eq!([machine.read("outside/b"), machine.read("project/p")], ["b\n", "p\n"]);
        // A mount within such a path is still seen only through the sandbox.
        machine.expect(&["--run-read", "."], &script, "a\n");
    });
}

#[test]
fn the_network_needs_a_grant() {
    everywhere(|machine| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let script = format!("dash -c 'bash -c \": < /dev/tcp/127.0.0.1/{port}\"' 2> /dev/null; echo $?");
        machine.expect(&["--run-network"], &script, "0\n");
        if machine.has_namespaces() || machine.landlock_version() >= 4 {
            machine.expect(&[], &script, "1\n");
        }
    });
}

#[test]
fn a_kernel_without_landlock_is_reported_or_refused() {
    everywhere(|machine| {
        let [usual, strict] = [&[][..], &["--require-confinement"]].map(|flags| {
            let outcome = machine.outcome(flags, "dash -c 'echo ran' 2> /dev/null");
            json!([outcome["exitCode"], outcome["stdout"], outcome["notices"][0]["kind"]])
        });
        let confined = json!([0, "ran\n", null]);
        if machine.has_landlock() {
            assert_eq!([&usual, &strict], [&confined; 2]);
        } else {
            assert_eq!([usual, strict], [json!([0, "ran\n", "unconfined"]), json!([126, "", "denied"])]);
        }
    });
}
