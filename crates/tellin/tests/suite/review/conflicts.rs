use tellin::ApplyOptions;

use super::{Project, changed, entries, run};

const TREE: &str = "mkdir -p d/e; echo one | tee f g d/f d/e/f; ln -s f l";

#[test]
fn a_conflict_is_what_the_host_did_to_an_entry_after_the_sandbox_saw_it() {
    // What the sandbox does, then the host, then the sandbox again, and the conflicts.
    let stories = [
        ("echo a >> f; echo a >> g", "echo b >> f; rm g", "", "f g"),
        ("cat f; read -r x < g", "echo two | tee f g", "echo a > f; sed -i s/o/0/ g", "f g"),
        ("cat f", "cp -p f ../f; echo two > f; touch -r ../f f", "rm f", "f"),
        ("echo a > f", "chmod +x f", "", "f"),
        ("chmod +x f", "echo b > f", "", "f"),
        ("echo a > new", "echo b > new", "", "new"),
        ("echo a > new", "echo b > new", "rm new", "new"),
        ("ln -sfn g l", "ln -sfn d l", "", "l"),
        ("rm -r d", "echo b > d/e/new", "", "d/e/new"),
        ("rm -r d; mkdir d", "echo b > d/new", "", "d/new"),
        ("mv d moved", "echo b > d/e/new; echo b >> d/f", "", "d/e/new d/f"),
        ("echo a > d/new", "rm -r d", "[ \"$(ls d)\" = new ]", "d"),
        ("mv d moved", "rm -r d", "", "moved"),
        ("echo a > d/f", "echo b | tee d/new g", "", ""),
        ("mkdir new; echo a > new/a", "mkdir new; echo b > new/b", "", ""),
        ("echo a > f; rm g; echo a > new", "echo a | tee f new; rm g", "", ""),
        ("cat g; echo a >> f; rm d/f; mv d/e e", "cp -r . ../copy; rm -r ./*; cp -r ../copy/. .", "echo a > g", ""),
        ("ls -l f; [ ! -e new ]", "echo b | tee f new", "echo a | tee f new", ""),
    ];
    for (first, host, second, conflicts) in stories {
        let project = Project::new(TREE);
        let mut sandbox = project.after(first);
        project.bash(host);
        run(&mut sandbox, second);
        assert_eq!(entries(&mut sandbox, |entry| entry.conflict.is_some()), conflicts, "{first} / {host}");
        if !conflicts.is_empty() {
            run(&mut sandbox, "echo fine > unrelated");
            let (before, error) = (project.listing(), sandbox.apply().unwrap_err());
            assert_eq!((error.code(), project.listing()), ("ESTALE", before));
            assert!(conflicts.split(' ').all(|path| error.to_string().contains(&format!("conflict: /repo/{path}: "))));
        }
        sandbox.apply_with(&ApplyOptions::new().force(!conflicts.is_empty())).unwrap();
        assert_eq!(changed(&mut sandbox), "", "{first} / {host}");
    }
}

#[test]
fn files_without_a_digest_are_judged_by_their_stamp() {
    let project = Project::new("mkdir d; cd d; for n in {100..399}; do echo $n > $n; done; touch -d yesterday *");
    let mut sandbox = project.after("rm d/*");
    project.bash("echo 000 | tee d/100 d/399");
    assert_eq!(entries(&mut sandbox, |entry| entry.conflict.is_some()), "d/100 d/399");
}

#[test]
fn a_file_read_in_pieces_is_digested_too() {
    let project = Project::new("seq 60000 > f");
    let mut sandbox = project.after("while read -r x; do :; done < f");
    project.bash("cp f ../f; mv ../f f");
    run(&mut sandbox, "echo short > f");
    sandbox.apply().unwrap();
}

#[test]
fn an_apply_renews_the_fingerprints_of_what_it_wrote_and_no_others() {
    let project = Project::new(TREE);
    let mut sandbox = project.after("cat g; echo a > f");
    for script in ["echo b >> f", "rm f", "echo c > f", ""] {
        sandbox.apply().unwrap();
        run(&mut sandbox, script);
    }
    project.bash("echo host | tee f g");
    run(&mut sandbox, "echo d | tee f g");
    assert_eq!(entries(&mut sandbox, |entry| entry.conflict.is_some()), "f g");
    sandbox.discard().unwrap();
    run(&mut sandbox, "echo d | tee f g");
    sandbox.apply().unwrap();
}
