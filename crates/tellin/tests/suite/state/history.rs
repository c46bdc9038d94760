use std::time::{Duration, UNIX_EPOCH};

use tellin::{Call, Sandbox};

use super::printed;

#[test]
fn each_call_is_listed_once_it_has_ended() {
    let mut sandbox = Sandbox::builder().seed(1).build().unwrap();
    assert_eq!(printed(&mut sandbox, "history; sleep 60"), "");
    sandbox.run("exit 3");
    sandbox.run_with(Call::from_stdin().stdin("echo one\necho two\n")).unwrap();
    let listing = "    1  history; sleep 60\n    2  exit 3\n    3  echo one\necho two\n";
    assert_eq!(printed(&mut sandbox, "history"), listing);
    assert_eq!(printed(&mut sandbox, "history list | head -n 4"), listing);
    assert_eq!(printed(&mut sandbox, "HISTTIMEFORMAT='%R ' history 1"), "    5  00:01 history list | head -n 4\n");
    let second = &sandbox.history()[1];
    let seconds = second.timestamp.duration_since(UNIX_EPOCH + Duration::from_secs(1_735_689_600)).unwrap().as_secs();
    assert_eq!((second.index, &*second.command_text(), seconds), (2, "exit 3", 60));
}

#[test]
fn indexes_go_on_rising_after_each_sort_of_clear() {
    let mut sandbox = Sandbox::new();
    for (clear, next) in [("history -c", 3), ("history clear", 6)] {
        sandbox.run("true");
        printed(&mut sandbox, clear);
        assert_eq!(sandbox.history(), []);
        sandbox.run("true");
        assert_eq!(sandbox.history()[0].index, next);
    }
    sandbox.clear_history();
    let mut later = Sandbox::new();
    later.import_state(sandbox.export_state().unwrap()).unwrap();
    later.run("true");
    assert_eq!(Vec::from_iter(later.history().iter().map(|entry| entry.index)), [7]);
}

#[test]
fn the_history_is_bounded_in_entries_and_in_bytes() {
    let mut sandbox = Sandbox::new();
    (0..1005).for_each(|_| drop(sandbox.run(":")));
    assert_eq!((sandbox.history().len(), sandbox.history()[0].index), (1000, 6));
    (0..20).for_each(|_| drop(sandbox.run("#".repeat(100_000))));
    assert_eq!(Vec::from_iter(sandbox.history().iter().map(|entry| entry.command.len())), [64 << 10; 16]);
}
