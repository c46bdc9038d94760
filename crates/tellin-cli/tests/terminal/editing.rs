use vt100::Color;

use super::{BOTH, Place, shell};

#[test]
fn emacs_and_vi_keys_edit_the_line() {
    let place = Place::new("");
    let mut screen = shell(&place, &[]);
    assert_eq!(screen.run("cho one two/three\x17é\x01e"), "one é");
    assert_eq!(screen.run("echo last \x1b."), "last é");
    screen.press("echo never");
    screen.line_ends("never");
    screen.after("\x03");
    assert_eq!(screen.run("echo $?; set -o vi"), "130");
    screen.press("echo one two three\x1b");
    screen.line_ends("thre");
    assert_eq!(screen.run("bbdwAs"), "one threes");
}

#[test]
fn an_unfinished_command_goes_on_and_a_paste_waits_for_enter() {
    let place = Place::new("");
    let mut screen = shell(&place, &[]);
    screen.press("for word in a 'b\r");
    screen.line_ends("> ");
    assert_eq!(screen.run("c'; do\rcat <<END |\r$word\rEND\rtr a-z \\\rA-Z\rdone"), "A\nB\nC");
    screen.press("\x1b[200~echo one\recho two\r\x1b[201~echo three");
    screen.line_ends("echo three");
    assert_eq!(screen.run(""), "one\ntwo\nthree");
}

#[test]
fn the_parser_colours_the_line_and_the_history_suggests_its_end() {
    let place = Place::new("");
    let mut screen = shell(&place, &[]);
    screen.press("if echo if \"$(ls)\"; then");
    screen.line_ends("then");
    let colors = [3, 6, 11, 14, 17, 21].map(|column| screen.view().cell(0, column).unwrap().fgcolor());
    assert_eq!(colors, [Color::Idx(5), Color::Idx(2), Color::Default, Color::Idx(3), Color::Idx(2), Color::Idx(6)]);
    screen.after("\x03");
    screen.run("echo remembered");
    screen.press("echo r");
    screen.until("a suggestion", |screen| screen.view().contents().matches("echo remembered").count() == 2);
    assert_eq!(screen.run("\x1b[C too"), "remembered too");
}

#[test]
fn an_abbreviation_expands_where_a_command_is_named() {
    let place = Place::new("");
    let mut screen = shell(&place, &[]);
    assert_eq!(screen.run("abbr e echo said; abbr"), "abbr e 'echo said'");
    assert_eq!(screen.run("e e 'e ' && e"), "said e e \nsaid");
    screen.run("abbr -e e");
    assert_eq!(screen.run("e x"), "tellin: e: command not found");
}

#[test]
fn a_bound_command_reads_and_changes_the_line() {
    for arguments in BOTH {
        let place = Place::new("");
        let mut screen = shell(&place, arguments);
        screen
            .run(r#"bind -x '"\C-x\C-u": READLINE_LINE="echo ${READLINE_LINE^^} $READLINE_POINT"; READLINE_POINT=6'"#);
        screen.press("éa\x18\x15");
        screen.line_ends("echo É");
        assert_eq!(screen.run("-"), "É-A 2");
        screen.run(r#"bind '"\eg": "echo macro\r"' 'Control-o: beginning-of-line'"#);
        assert_eq!(screen.after("\x1bg"), "macro");
        assert_eq!(screen.run("cho x\x0fe"), "x");
        assert_eq!(screen.run("bind TAB:nosuch"), "tellin: bind: nosuch: not supported");
    }
}

#[test]
fn a_widget_sees_the_buffer_and_its_parts_as_one() {
    let place = Place::new("");
    let mut screen = shell(&place, &["--dialect", "zsh"]);
    screen.run(
        r#"wrap() { LBUFFER="echo $LBUFFER"; BUFFER+=" $CURSOR"; CURSOR=$#BUFFER }; zle -N wrap; bindkey '^T' wrap"#,
    );
    screen.press("ab\x02\x14");
    screen.line_ends("echo ab 6");
    assert_eq!(screen.run(""), "ab 6");
    screen.run("go() { zle wrap; zle accept-line }; zle -N go; bindkey '\\eg' go");
    screen.press("xyz\x1bg");
    screen.shows("\nxyz 8\n");
}
