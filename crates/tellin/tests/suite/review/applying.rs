use tellin::{ApplyOptions, ChangeKind, Error, Policy};

use super::{Project, changed, entries, run};

#[test]
fn chosen_paths_bring_their_new_directories_and_a_dry_run_writes_nothing() {
    let project = Project::new("echo 1 > f");
    let mut sandbox = project.after("echo 2 > f; mkdir -p a/b; echo x | tee a/b/x a/y");
    let options = ApplyOptions::new().paths(["/repo/a/./b/"]);
    let planned = sandbox.apply_with(&options.clone().dry_run(true)).unwrap().changes;
    assert_eq!((planned.len(), planned[0].kind, project.bash("ls")), (3, ChangeKind::Created, "f\n".into()));
    for wrong in ["nothing", "", "/tmp", "../f"] {
        assert_eq!(sandbox.apply_with(&options.clone().paths([wrong])).unwrap_err().code(), "ENOENT");
    }
    assert!(sandbox.apply_with(&ApplyOptions::new().paths([""; 0])).unwrap().changes.is_empty());
    assert_eq!(sandbox.apply_with(&options).unwrap().changes, planned);
    assert_eq!((project.bash("cat f a/b/x; ls a"), changed(&mut sandbox)), ("1\nx\nb\n".into(), "a/y f".into()));
}

#[test]
fn the_working_directory_outlasts_an_apply_and_a_discard() {
    let project = Project::new("mkdir d");
    let mut sandbox = project.after("mv d e; mkdir e/new; cd e/new");
    sandbox.apply().unwrap();
    assert_eq!(run(&mut sandbox, "echo x > f; mkdir deep; cd deep; pwd -P"), "/repo/e/new/deep\n");
    sandbox.discard().unwrap();
    assert_eq!(run(&mut sandbox, "ls; pwd"), "/repo/e/new\n");
}

#[test]
fn a_discard_gives_back_the_quota() {
    let project = Project::new("mkdir d; echo x > d/f");
    let mut sandbox = project.sandbox_with(Policy::new().disk(100_000).files(6));
    for _ in 0..4 {
        run(&mut sandbox, "head -c 90000 /dev/zero >> d/f; mkdir e; ln d/f e/g; ln -s d l");
        sandbox.discard().unwrap();
    }
    assert_eq!(sandbox.run("").usage.disk, 0);
}

#[test]
fn a_replaced_file_keeps_its_mode_and_owner_and_leaves_its_other_names_alone() {
    let project = Project::new("echo 1 | tee f g; chmod 640 f; chown 12:34 f 2> /dev/null; ln g ../beside");
    let owner = project.bash("stat -c '%a %u %g' f");
    project.after("echo 2 >> f; chmod +x g; echo 3 > h; ln h i").apply().unwrap();
    assert_eq!(project.bash("stat -c '%a %u %g' f"), owner);
    assert_eq!(project.bash("stat -c '%a %h' g ../beside h i"), "755 1\n644 1\n644 2\n644 2\n");
}

#[test]
fn moved_files_are_taken_in_and_saved_before_anything_is_written() {
    let project = Project::new("echo A > a; echo B > b");
    let mut sandbox = project.after("mv a t; mv b a; mv t b");
    let failed = sandbox.apply_with_checkpoint(&ApplyOptions::new(), |sandbox| sandbox.read_file("missing").map(drop));
    assert_eq!((failed.unwrap_err().code(), project.bash("cat a b")), ("ENOENT", "A\nB\n".into()));
    // As a killed apply would leave it.
    project.bash("echo B > a; echo half > .tellin-apply.tmp");
    assert_eq!(changed(&mut sandbox), "b");
    sandbox.apply_with_checkpoint(&ApplyOptions::new(), |_| -> Result<(), Error> { panic!("saved twice") }).unwrap();
    assert_eq!(project.bash("cat a b; ls -A"), "B\nA\na\nb\n");
}

#[test]
fn a_move_too_large_for_the_sandbox_is_refused_with_nothing_written() {
    let project = Project::new("mkdir d; seq 1000 | tee d/a d/b");
    let mut sandbox = project.sandbox_with(Policy::new().disk(5000));
    run(&mut sandbox, "mv d e");
    assert!(sandbox.apply().unwrap_err().to_string().contains("raise `disk`"));
    assert_eq!((project.bash("ls"), sandbox.run("").usage.disk), ("d\n".into(), 0));
}

#[test]
fn a_tree_deeper_than_any_path_is_refused_and_can_be_discarded() {
    let mut sandbox = Project::new("").after("for n in {1..40}; do d=$(printf %0200d $n); mkdir $d; cd -P $d; done; :");
    assert_eq!(entries(&mut sandbox, |entry| entry.refused.is_some()).len(), 21 * 201 - 1);
    sandbox.discard().unwrap();
    assert_eq!(run(&mut sandbox, "ls; pwd"), "/repo\n");
}
