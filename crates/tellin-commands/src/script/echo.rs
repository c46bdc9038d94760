use crate::frame::*;
use tellin_text::escape::{self, Flavour};

pub const ECHO: Command = Command {
    declaration: Declaration::new("echo", "Print the arguments, with spaces between them and a newline after.")
        .usage(&["[-neE]... [TEXT]..."])
        .options(&[
            option("-n", "leave out the newline"),
            option("-e", r"decode \\ \a \b \e \f \n \r \t \v \0NNN and \xHH, and stop at \c"),
            option("-E", "leave backslashes as they are, which is the default"),
        ])
        .examples(&[example(r"env echo -e 'a\nb'", "a\nb\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let posix = run.has_variable("POSIXLY_CORRECT");
    let (mut words, mut newline, mut escapes) = (run.arguments, true, false);
    if !posix || words.first().is_some_and(|word| word == b"-n") {
        run.answer_lone_option()?;
        while let [[b'-', letters @ ..], rest @ ..] = words
            && !letters.is_empty()
            && letters.iter().all(|letter| b"neE".contains(letter))
        {
            newline &= !letters.contains(&b'n');
            escapes = letters.iter().rfind(|&&letter| letter != b'n').map_or(escapes, |&letter| letter == b'e');
            words = rest;
        }
    }
    for (index, word) in words.iter().enumerate() {
        run.output.write(if index == 0 { b"" } else { b" " })?;
        let mut decoded = Vec::new();
        let stopped = (escapes || posix) && escape::decode(word, Flavour::GnuEcho, run.utf8, &mut decoded);
        run.output.write(if escapes || posix { &decoded } else { word })?;
        if stopped {
            return Ok(());
        }
    }
    Ok(run.output.write(if newline { b"\n" } else { b"" })?)
}
