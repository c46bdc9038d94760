//! The mail that holds a commit.

use crate::history::placeholders::hex_byte;
use crate::identity::Person;
use crate::message;
use crate::prelude::*;

/// A header's text in RFC 2047's Q encoding, folded. `column` is where it starts.
fn encoded(text: &[u8], mut column: usize, is_name: bool) -> Vec<u8> {
    const OPENING: &str = "=?UTF-8?q?";
    let is_plain = |byte: u8| {
        if is_name {
            byte.is_ascii_alphanumeric() || b"!*+-/".contains(&byte)
        } else {
            byte.is_ascii_graphic() && !b"=?_".contains(&byte)
        }
    };
    let mut encoded = cat![OPENING];
    column += OPENING.len();
    for letter in tellin_text::characters::iterate(text, true) {
        let piece = if is_plain(letter[0]) {
            letter.to_vec()
        } else {
            letter.iter().flat_map(|byte| format!("={byte:02X}").into_bytes()).collect()
        };
        if column + piece.len() + 2 > 76 {
            (_, column) = (encoded.extend(cat!["?=\n ", OPENING]), OPENING.len() + 1);
        }
        column += piece.len();
        encoded.extend(piece);
    }
    cat![encoded, "?="]
}

fn needs_encoding(text: &[u8]) -> bool {
    !text.is_ascii() || text.contains_str("=?")
}

/// The headers and the message of a commit. `tag` is such as `[PATCH 1/2] `.
pub fn write(git: &Git, commit: &Commit, text: &[u8], tag: &[u8]) -> Result<Vec<u8>> {
    let Person { name, email, when: date } = &commit.author;
    let name = match name.find_byteset(b"()<>[]:;@,.\"\\") {
        _ if needs_encoding(name) => encoded(name, "From: ".len(), true),
        Some(_) => cat!["\"", name.replace("\\", "\\\\").replace("\"", "\\\""), "\""],
        None => name.clone(),
    };
    let (subject, mut line) = (message::subject(text), cat!["Subject: ", tag]);
    if needs_encoding(&subject) {
        line.extend(encoded(&subject, line.len(), false));
    } else {
        for (index, word) in subject.split_str(" ").enumerate() {
            let fits = line.lines().next_back().map_or(0, <[u8]>::len) + usize::from(index > 0) + word.len() <= 78;
            line.extend(cat![if fits { when(index > 0, " ") } else { "\n " }, word]);
        }
    }
    let mime = when(
        !text.is_ascii(),
        "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n",
    );
    let body =
        Vec::from_iter(message::body(text).trim_ascii_end().lines().flat_map(|line| cat![line.trim_ascii_end(), "\n"]));
    Ok(cat!["From: ", name, " <", email, ">\nDate: ", git.date(*date, b"rfc")?, "\n", line, "\n", mime, "\n", body])
}

/// Each mail of a mailbox. Text that is no mailbox is one mail.
pub fn split(text: &[u8]) -> Vec<Vec<u8>> {
    let mut mails = Vec::<Vec<u8>>::new();
    let is_dos = text.lines_with_terminator().next().is_some_and(|first| first.ends_with(b"\r\n"));
    for line in text.lines_with_terminator() {
        let has_time =
            line.windows(5).any(|part| part[2] == b':' && [0, 1, 3, 4].iter().all(|at| part[*at].is_ascii_digit()));
        let line = line.strip_suffix(b"\r\n").filter(|_| is_dos).map_or(line.to_vec(), |bare| cat![bare, "\n"]);
        match mails.last_mut() {
            Some(mail) if !(line.starts_with(b"From ") && has_time) => mail.extend(line),
            _ => mails.push(line),
        }
    }
    mails
}

fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    while let Some((before, after)) = text.split_once_str("=") {
        let (byte, length) = if after.starts_with(b"\n") {
            (None, 1)
        } else {
            hex_byte(after).map_or((Some(b'='), 0), |byte| (Some(byte), 2))
        };
        plain.extend(before.iter().copied().chain(byte));
        text = &after[length..];
    }
    cat![plain, text]
}

fn decoded(mut text: &[u8]) -> Result<Vec<u8>> {
    let (mut plain, mut is_after_word) = (Vec::new(), false);
    while let Some((before, rest)) = text.split_once_str("=?") {
        let [charset, form, rest] = rest.splitn_str(3, "?").collect::<Vec<_>>()[..] else { break };
        let Some((word, after)) = rest.split_once_str("?=") else { break };
        let word = if form.eq_ignore_ascii_case(b"b") {
            data_encoding::BASE64.decode(word).unwrap_or_default()
        } else {
            unescaped(&word.replace("_", " "))
        };
        if !charset.eq_ignore_ascii_case(b"utf-8") && !word.is_ascii() {
            return Err(unsupported!["mail in the character set ", charset]);
        }
        plain.extend(cat![(!is_after_word || !before.trim_ascii().is_empty()).then_some(before), word]);
        (text, is_after_word) = (after, true);
    }
    Ok(cat![plain, text])
}

pub struct Mail {
    pub author: Person,
    pub message: Vec<u8>,
    pub patch: Vec<u8>,
}

pub fn read(git: &Git, mail: &[u8], keeps_subject: bool) -> Result<Mail> {
    let (head, body) = mail.split_once_str("\n\n").unwrap_or((mail, b""));
    let head = head.replace("\n ", " ").replace("\n\t", " ");
    let find = |text: &[u8], name: &str| {
        text.lines()
            .filter_map(|line| line.split_once_str(":"))
            .find(|field| field.0.eq_ignore_ascii_case(name.as_bytes()))
            .map(|field| field.1.trim_ascii().to_vec())
    };
    let body = match find(&head, "content-transfer-encoding").map(|name| name.to_ascii_lowercase()).as_deref() {
        _ if find(&head, "content-type").is_some_and(|kind| kind.starts_with(b"multipart/")) => {
            return Err(unsupported!["mail with attachments"]);
        }
        Some(b"quoted-printable") => unescaped(body),
        Some(b"base64") => {
            data_encoding::BASE64.decode(&body.replace("\n", "")).map_err(|_| fatal!["the mail's base64 is damaged"])?
        }
        _ => body.to_vec(),
    };
    // The body may start with headers that take the place of the mail's own.
    let inner = body
        .lines_with_terminator()
        .take_while(|line| ["From: ", "Subject: ", "Date: "].iter().any(|name| line.starts_with(name.as_bytes())));
    let (inner, body) = body.split_at(inner.map(<[u8]>::len).sum());
    let field = |name| decoded(&find(inner, name).or_else(|| find(&head, name)).unwrap_or_default());
    let is_patch = |line: &[u8]| {
        line.starts_with(b"diff -")
            || line.starts_with(b"Index: ")
            || line.starts_with(b"--- ")
            || line.trim_ascii_end() == b"---"
    };
    let (text, patch) =
        body.split_at(body.lines_with_terminator().take_while(|line| !is_patch(line)).map(<[u8]>::len).sum());
    let (whole, date) = (field("subject")?, field("date")?);
    let mut subject = &whole[..];
    while let Some(rest) = subject
        .strip_prefix(b"Re:")
        .or_else(|| Some(subject.strip_prefix(b"[")?.split_once_str("]")?.1))
        .filter(|_| !keeps_subject)
    {
        subject = rest.trim_ascii_start();
    }
    let mut author = Person::parse(&field("from")?);
    if author.email.is_empty() {
        return Err(fatal!["Patch format detection failed: it has no author's address."]);
    }
    author.name = author
        .name
        .strip_prefix(b"\"")
        .and_then(|name| name.strip_suffix(b"\""))
        .map_or(author.name.clone(), |name| name.replace("\\\"", "\"").replace("\\\\", "\\"));
    author.when = if date.is_empty() { git.now() } else { git.parse_date(&date)? };
    Ok(Mail { author, message: message::cleaned(&cat![subject, "\n\n", text], None), patch: patch.to_vec() })
}
