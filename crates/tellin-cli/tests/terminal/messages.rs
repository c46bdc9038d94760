use super::screen::Screen;
use super::shell;
use crate::place::Place;

/// Stops the daemon that its shells have started.
struct Home(Place);

impl Home {
    fn daemon(&self, action: &str) -> String {
        self.0.bash(&format!("HOME=$PWD XDG_RUNTIME_DIR=$PWD/runtime_dir XDG_STATE_HOME= $TELLIN daemon {action} || :"))
    }

    fn two_shells(&self) -> [Screen; 2] {
        ["1", "2"].map(|id| {
            let mut screen = shell(&self.0, &["--host"]);
            assert_eq!([screen.run("zid"), screen.run("zid | cat")], [id, id]);
            screen
        })
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.daemon("stop");
    }
}

#[test]
fn only_a_host_shell_outside_posix_mode_joins_by_itself() {
    let home = Home(Place::new(""));
    for arguments in [&[][..], &["--host", "--dialect", "posix"]] {
        assert_eq!(shell(&home.0, arguments).run("zid"), "tellin: zid: command not found");
    }
    assert!(!home.0.path().join("runtime_dir").exists());
    let mut screen = shell(&home.0, &["--host"]);
    screen.until("the daemon", |_| home.daemon("status").contains("shells: 1\n"));
    home.daemon("stop");
    assert_eq!([screen.run("echo on"), screen.run("echo on")], ["on", "on"]);
    assert_eq!(home.daemon("status"), "not running\n");
    assert_eq!(screen.run("zid"), "1");
}

#[test]
fn a_message_goes_above_what_is_being_typed() {
    let home = Home(Place::new(""));
    let [mut first, mut second] = home.two_shells();
    first.press("echo half");
    first.line_ends("echo half");
    assert_eq!(second.run("zls | awk '{ print $4 }'; znotify 1 hello"), "STATE\nidle\nbusy");
    first.shows("[shell:2] hello\n");
    first.line_ends("echo half");
    assert_eq!(first.view().contents().matches("echo half").count(), 1);
    assert_eq!(first.run(" done"), "half done");
}

#[test]
fn a_busy_shell_shows_a_message_at_once_and_a_notification_afterwards() {
    let home = Home(Place::new(""));
    let [mut first, mut second] = home.two_shells();
    first.press("echo wait''ing; read; echo over\r");
    first.shows("waiting");
    second.run("znotify 1 later; zsend 1 now");
    first.shows("[shell:2] now");
    assert_eq!(first.after("\r"), "over\n[shell:2] later");
}

#[test]
fn a_subscriber_sees_commands_and_directories_but_no_private_line() {
    let home = Home(Place::new(""));
    let [mut first, mut second] = home.two_shells();
    second.run("zsubscribe shell:1.commands 'tag:w*.chpwd'");
    for line in ["ztag work", " : private", "cd /usr"] {
        first.run(line);
    }
    second.shows("[shell:1.chpwd] /usr");
    let seen = second.view().contents();
    assert!(
        seen.contains("[shell:1.commands] ztag work\n[shell:1.commands] cd /usr\n[shell:1.chpwd] /usr\n"),
        "{seen}"
    );
}

#[test]
fn the_keyboard_interrupts_attach_and_not_the_job() {
    let home = Home(Place::new(""));
    let mut screen = shell(&home.0, &["--host"]);
    assert_eq!(screen.run("zjob submit 'echo start''ed; sleep 60'"), "1");
    screen.press("zjob attach 1\r");
    screen.shows("started");
    screen.after("\x03");
    assert_eq!(screen.run("echo $?; zjob kill 1; zjob attach 1; echo $?"), "130\nstarted\n143");
}
