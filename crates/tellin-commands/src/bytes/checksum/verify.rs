//! `--check`: reading a list of digests, and comparing the files with it.

use super::algorithm::{Algorithm, LONGEST, NAMES};
use super::{Settings, escaped};
use crate::frame::*;

struct Listed<'l> {
    algorithm: Algorithm,
    digest: &'l [u8],
    name: Vec<u8>,
}

fn skip_blanks(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()..]
}

fn unescape(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut name = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        name.push(match (byte == b'\\').then(|| text.split_off_first()) {
            None => byte,
            Some(Some(b'n')) => b'\n',
            Some(Some(b'r')) => b'\r',
            Some(letter) => *letter.filter(|&&letter| letter == b'\\')?,
        });
    }
    Some(name)
}

/// Reads `TAG (NAME) = DIGEST`, `DIGEST  NAME`, or `DIGEST NAME`. A list may not mix the last two; `is_bare` remembers.
fn parse<'l>(line: &'l [u8], demanded: Option<Algorithm>, is_bare: &mut Option<bool>) -> Option<Listed<'l>> {
    let line = skip_blanks(line);
    let text = line.strip_prefix(b"\\").unwrap_or(line);
    let after_tag = |algorithm: Algorithm| Some((algorithm, text.strip_prefix(algorithm.tag()?.0.as_bytes())?));
    let tagged = demanded.map_or_else(|| NAMES.iter().find_map(|name| after_tag(name.1)), after_tag);
    let (mut algorithm, digest, name);
    if let Some((tagged, mut rest)) = tagged {
        algorithm = tagged;
        if let (Algorithm::Blake2b(_), [b'-', bits @ ..]) = (algorithm, rest) {
            let (value, length) = tellin_text::leading_digits(bits, 10, 4);
            (algorithm, rest) = (Algorithm::Blake2b((value % 8 == 0).then_some(value as usize / 8)?), &bits[length..]);
        } else if let Algorithm::Blake2b(length) = &mut algorithm {
            *length = LONGEST;
        }
        rest = rest.strip_prefix(b" ").unwrap_or(rest).strip_prefix(b"(")?;
        let close = memchr::memrchr(b')', rest)?;
        (name, digest) = (&rest[..close], skip_blanks(skip_blanks(&rest[close + 1..]).strip_prefix(b"=")?));
    } else {
        let end = memchr::memchr2(b' ', b'\t', text)?;
        let rest = Some(&text[end + 1..]).filter(|rest| !rest.is_empty())?;
        (digest, algorithm) = (&text[..end], demanded?);
        if let Algorithm::Blake2b(length) = &mut algorithm {
            *length = digest.len() / 2;
        }
        let has_mark = matches!(rest, [b' ' | b'*', _, ..]);
        if digest.len() != algorithm.tag()?.1 * 2 || !*is_bare.get_or_insert(!has_mark) && !has_mark {
            return None;
        }
        name = &rest[usize::from(*is_bare == Some(false))..];
    }
    let length = algorithm.tag().map(|tag| tag.1).filter(|length| (1..=LONGEST).contains(length))?;
    let name = if text.len() < line.len() { unescape(name)? } else { name.to_vec() };
    (digest.len() == length * 2 && digest.iter().all(u8::is_ascii_hexdigit)).then_some(Listed {
        algorithm,
        digest,
        name,
    })
}

pub fn verify(run: &mut Run, list: &mut Input, settings: &Settings) -> Result {
    let (shown, is_standard) = (run.quote_before_colon(list.name_or("standard input")), list.is_standard());
    let (mut number, mut malformed, mut unreadable, mut wrong, mut matched) = (0u64, 0u64, 0, 0, false);
    let (mut is_bare, mut has_entry, is_silent) = (None, false, settings.report == "--status");
    while let Some(line) = list.line(b'\n').context(|| format!("{shown}: read error"))? {
        number += 1;
        let line @ [..=b'"' | b'$'.., ..] = chomp(chomp(line, b'\n'), b'\r') else { continue };
        let parsed = parse(line, settings.algorithm, &mut is_bare).filter(|listed| !is_standard || listed.name != b"-");
        let Some(Listed { algorithm, digest, name }) = parsed else {
            malformed += 1;
            if settings.report == "--warn" {
                let tag = settings.algorithm.and_then(Algorithm::tag).map_or("CRC", |tag| tag.0);
                run.warn(format!("{shown}: {number}: improperly formatted {tag} checksum line"));
            }
            continue;
        };
        has_entry = true;
        let verdict = match run.open(&name).and_then(|mut input| algorithm.compute(&mut input)) {
            Err(Errno::ENOENT) if settings.ignore_missing => continue,
            Err(errno) => {
                run.attempt(Err::<(), _>(errno).context(|| run.quote_before_colon(&name)))?;
                unreadable += 1;
                ": FAILED open or read\n"
            }
            Ok(actual) if actual.as_bytes().eq_ignore_ascii_case(digest) => {
                matched = true;
                if settings.report == "--quiet" { continue } else { ": OK\n" }
            }
            Ok(_) => {
                wrong += 1;
                ": FAILED\n"
            }
        };
        if !is_silent {
            let name = if name.contains(&b'\n') { [&b"\\"[..], &escaped(&name)].concat() } else { name };
            run.output.write(&[&name, verdict.as_bytes()].concat())?;
        }
    }
    if !has_entry {
        return Err(Error::message(format!("{shown}: no properly formatted checksum lines found")));
    }
    for (count, one, many, problem) in [
        (malformed, "line is", "lines are", "improperly formatted"),
        (unreadable, "listed file", "listed files", "could not be read"),
        (wrong, "computed checksum", "computed checksums", "did NOT match"),
    ] {
        if count > 0 && !is_silent {
            run.warn(format!("WARNING: {count} {} {problem}", if count == 1 { one } else { many }));
        }
    }
    if settings.ignore_missing && !matched && !is_silent {
        run.warn(format!("{shown}: no file was verified"));
    }
    run.status |= u8::from(!matched || wrong > 0 || settings.strict && malformed > 0);
    Ok(())
}
