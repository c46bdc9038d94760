//! `--ask`: putting a script's requests to the person at the terminal.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};

use tellin::{Approval, ApprovalRequest};

use crate::{Refusal, inert, reason};

/// The terminal is opened by itself, because the standard streams are the script's.
pub(crate) fn approver() -> Result<impl Fn(&ApprovalRequest) -> Approval, Refusal> {
    let terminal = OpenOptions::new().read(true).write(true).open("/dev/tty");
    let terminal = terminal.map_err(|error| Refusal(2, format!("--ask needs a terminal: {}", reason(&error))))?;
    Ok(move |request: &ApprovalRequest| ask(&terminal, request).unwrap_or(Approval::Deny))
}

fn ask(mut terminal: &File, request: &ApprovalRequest) -> io::Result<Approval> {
    let [subject, command, grant] = [&request.subject, &request.command, &request.grant].map(|text| inert(text));
    // The script may have left the terminal concealing text.
    write!(terminal, "\x1b[0m\ntellin: the script asks to {subject}\n  line {}: {command}\n", request.line)?;
    loop {
        write!(terminal, "Allow? [y] once, [a] always, as {grant} would, [n] no: ")?;
        let mut answer = String::new();
        BufReader::with_capacity(1, terminal).read_line(&mut answer)?;
        match answer.trim().to_ascii_lowercase().as_str() {
            "y" | "yes" | "once" => return Ok(Approval::Once),
            "a" | "always" => return Ok(Approval::Always),
            "" | "n" | "no" => return Ok(Approval::Deny),
            _ => {}
        }
    }
}
