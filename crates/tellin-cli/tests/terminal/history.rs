use std::fs;
use std::path::PathBuf;

use rusqlite::Connection;

use super::{Place, Screen, TELLIN, shell};

fn file(place: &Place) -> PathBuf {
    fs::create_dir_all(place.path().join("state_home/tellin")).unwrap();
    place.path().join("state_home/tellin/history.db")
}

#[test]
fn shells_share_a_history_that_is_searched_by_words() {
    let place = Place::new("");
    let [mut first, mut second] = [(); 2].map(|()| shell(&place, &["--host"]));
    ["echo apple \"pie\" 100%", "echo apple tart", "echo pear"].into_iter().for_each(|line| _ = first.run(line));
    second.press("\x12\"PIE 0% ppl");
    second.shows("echo apple \"pie\" 100%");
    second.press("\r");
    second.until("the search's end", |screen| !screen.view().contents().contains("search"));
    assert_eq!(second.run(""), "apple pie 100%");
    assert_eq!(second.run("\x1b[A\x1b[A"), "pear");
    assert_eq!(first.run("history 2 | cut -c8-"), "echo pear\nhistory 2 | cut -c8-");
    assert_eq!(shell(&place, &[]).run("history"), "1  history");
}

#[test]
fn bangs_repeat_the_last_line_and_its_last_word() {
    let place = Place::new("");
    let mut screen = shell(&place, &[]);
    assert_eq!(screen.run("!!"), "tellin: !!: event not found");
    screen.run("echo a 'b c' # note");
    assert_eq!(screen.run("echo !$"), "echo 'b c'\nb c");
    assert_eq!(screen.run("!! \"!$\""), "echo 'b c' \"'b c'\"\nb c 'b c'");
    assert_eq!(screen.run(r"echo '!!' \!$ # !!"), "!! !$");
}

#[test]
fn an_older_history_is_migrated_and_a_newer_one_refused() {
    let place = Place::new("");
    let first = "CREATE TABLE history (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, host INTEGER NOT NULL, command TEXT NOT NULL);
        INSERT INTO history VALUES (1, 0, 0, 'echo from long ago'); PRAGMA user_version = 1";
    Connection::open(file(&place)).unwrap().execute_batch(first).unwrap();
    let mut screen = shell(&place, &[]);
    screen.press("\x12long");
    screen.shows("echo from long ago");
    drop(screen);

    Connection::open(file(&place)).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    let before = fs::read(file(&place)).unwrap();
    let mut screen = Screen::start(TELLIN, &[], place.path());
    assert!(screen.after("").contains("its version is 99, from a newer tellin"));
    screen.run("echo new");
    assert_eq!(screen.run("\x1b[A"), "new");
    assert!(fs::read(file(&place)).unwrap() == before);
}

#[test]
fn a_damaged_history_is_reported_and_set_aside() {
    let place = Place::new("");
    for number in 1..=2 {
        let mut damaged = fs::read(file(&place)).unwrap_or_else(|_| vec![b'x'; 8192]);
        damaged[4096..].fill(0xff);
        fs::write(file(&place), &damaged).unwrap();
        let mut screen = Screen::start(TELLIN, &[], place.path());
        let told = screen.after("") + &screen.run("echo kept");
        assert!(told.contains("set aside as") && told.ends_with("kept"), "{told}");
        assert!(fs::read(file(&place).with_extension(format!("db.damaged-{number}"))).unwrap() == damaged);
        drop(screen);
        let count: i64 = Connection::open(file(&place))
            .unwrap()
            .query_row("SELECT count(*) FROM history", [], |row| row.get(0))
            .unwrap();
        assert_eq!(count, 1);
    }
}

#[test]
fn a_hundred_shells_started_at_once_lose_no_entry() {
    let place = Place::new("");
    std::thread::scope(|scope| {
        for number in 0..100 {
            let place = &place;
            scope.spawn(move || {
                let mut screen = shell(place, &[]);
                (0..3).for_each(|line| assert_eq!(screen.run(&format!(": {number} {line}")), ""));
            });
        }
    });
    let query = "SELECT count(*), count(DISTINCT command) FROM history";
    let counts: (i64, i64) =
        Connection::open(file(&place)).unwrap().query_row(query, [], |row| row.try_into()).unwrap();
    assert_eq!(counts, (300, 300));
}
