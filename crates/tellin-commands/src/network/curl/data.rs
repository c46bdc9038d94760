//! The bodies that `-d` and `-F` describe.

use super::settings::{Settings, bad_option};
use super::warn;
use crate::frame::*;
use crate::network::names::take_value;
use crate::network::payload::Payload;
use crate::network::{split_at_first, text};
use tellin_kernel::Process;
use tellin_kernel::memory::Buffer;
use tellin_kernel::network::{is_unreserved, percent_encode};

/// The types that curl tells from a file's name.
const TYPES: &str = ".gif=image/gif .jpg=image/jpeg .jpeg=image/jpeg .png=image/png .svg=image/svg+xml .txt=text/plain \
    .htm=text/html .html=text/html .pdf=application/pdf .xml=application/xml";

pub(super) fn without_line_ends(mut bytes: Buffer) -> Buffer {
    let mut kept = 0;
    for index in 0..bytes.len() {
        bytes[kept] = bytes[index];
        kept += usize::from(!b"\r\n".contains(&bytes[index]));
    }
    bytes.truncate(kept);
    bytes
}

fn add_encoded(data: &mut Buffer, bytes: &[u8]) -> Result<(), Errno> {
    let encode = |piece| percent_encode(piece, |byte| is_unreserved(byte) || byte == b' ').replace(' ', "+");
    bytes.chunks(4096).try_for_each(|piece| data.extend(encode(piece).as_bytes()))
}

/// Adds what one option of the `-d` family gives. `read` gives a file.
pub(super) fn add(data: &mut Option<Buffer>, option: Found, read: impl FnOnce(&[u8]) -> Result<Buffer>) -> Result {
    let separator: &[u8] = if data.is_some() && option.key != "--json" { b"&" } else { b"" };
    let data = data.get_or_insert_with(Buffer::new);
    data.extend(separator)?;
    match (option.key, option.value) {
        ("--url-query", [b'+', raw @ ..]) => data.extend(raw)?,
        ("--data-urlencode" | "--url-query", value) => {
            let (name, content) = match (split_at_first(value, b'='), split_at_first(value, b'@')) {
                (None, Some((name, file))) => {
                    read(file).map(|file| (if file.is_empty() { &[][..] } else { name }, file))?
                }
                (pair, _) => pair.map_or_else(
                    || Buffer::from_slice(value).map(|all| (&[][..], all)),
                    |(name, rest)| Buffer::from_slice(rest).map(|rest| (name, rest)),
                )?,
            };
            if !name.is_empty() {
                data.extend(&[name, b"="].concat())?;
            }
            add_encoded(data, &content)?;
        }
        ("--data", [b'@', name @ ..]) => data.extend(&without_line_ends(read(name)?))?,
        ("--data-binary" | "--json", [b'@', name @ ..]) if data.is_empty() => *data = read(name)?,
        ("--data-binary" | "--json", [b'@', name @ ..]) => data.extend(&read(name)?)?,
        (_, value) => data.extend(value)?,
    }
    Ok(())
}

/// A `multipart/form-data` body in the making.
pub(super) struct Form {
    boundary: String,
    payload: Payload,
}

#[derive(Default)]
struct Field {
    /// `@` for a file to attach, `<` for a file's text, or else none.
    source: Option<u8>,
    content: Vec<u8>,
    kind: Option<Vec<u8>>,
    file_name: Option<Vec<u8>>,
}

impl Field {
    fn parse(mut rest: &[u8], mut skipped: impl FnMut(&[u8])) -> Result<Field> {
        let source = rest.first().copied().filter(|first| b"@<".contains(first));
        rest = &rest[usize::from(source.is_some())..];
        if source.is_none() && rest.starts_with(b"(") {
            return Err(Error::unsupported("nested parts in -F"));
        }
        let stops: &[u8] = if source == Some(b'@') { b";," } else { b";" };
        let (mut field, mut is_in_type) =
            (Field { source, content: take_value(&mut rest, stops), ..Field::default() }, false);
        while let Some(&separator) = rest.split_off_first() {
            rest = rest.trim_ascii_start();
            if separator == b',' || rest.starts_with(b"headers=") || rest.starts_with(b"encoder=") {
                return Err(Error::unsupported("several files, headers= or encoder= in one -F"));
            } else if let Some(name) = rest.strip_prefix(b"filename=") {
                (rest, is_in_type) = (name, false);
                field.file_name = Some(take_value(&mut rest, stops));
                continue;
            }
            let word = take_value(&mut rest, stops);
            match (word.strip_prefix(b"type="), &mut field.kind) {
                (_, Some(kind)) if is_in_type => kind.extend([b";", &word[..]].concat()),
                (Some(kind), _) => (field.kind, is_in_type) = (Some(kind.to_vec()), true),
                _ if word.is_empty() => {}
                _ => skipped(&word),
            }
        }
        Ok(field)
    }
}

/// A name inside the quotes of a part's header.
fn escaped(name: &[u8]) -> Vec<u8> {
    let escape = |byte: &u8| if b"\"\r\n".contains(byte) { format!("%{byte:02X}").into_bytes() } else { vec![*byte] };
    name.iter().flat_map(escape).collect()
}

fn type_of(name: &[u8]) -> Option<&'static [u8]> {
    let (name, types) = (name.to_ascii_lowercase(), TYPES.split(' ').filter_map(|pair| pair.split_once('=')));
    types.into_iter().find(|(suffix, _)| name.ends_with(suffix.as_bytes())).map(|(_, kind)| kind.as_bytes())
}

impl Form {
    pub(super) fn new(process: &Process) -> Result<Form> {
        let mut random = [0; 8];
        process.random_bytes(&mut random)?;
        Ok(Form {
            boundary: format!("{}{:016x}", "-".repeat(24), u64::from_le_bytes(random)),
            payload: Payload::default(),
        })
    }

    pub(super) fn add(&mut self, run: &mut Run, option: Found, settings: &Settings) -> Result {
        let Some((name, value)) = split_at_first(option.value, b'=') else {
            warn(run, settings.is_silent, "Illegally formatted input field!");
            return Err(bad_option(run, option, "is badly used here", 2));
        };
        let Field { source, content, kind, file_name } = if option.key == "--form" {
            Field::parse(value, |word| {
                warn(run, settings.is_silent, &format!("skip unknown form field: {}", text(word)))
            })?
        } else {
            Field { content: value.to_vec(), ..Field::default() }
        };
        let is_attached = source == Some(b'@');
        let own_name = content.rsplit(|&byte| byte == b'/').next().filter(|_| is_attached);
        let file_name = file_name.as_deref().filter(|_| source != Some(b'<')).or(own_name);
        let fallback =
            (is_attached && content != b"-").then(|| type_of(&content).unwrap_or(b"application/octet-stream"));
        let is_form = |kind: &[u8]| kind.is_empty() || kind.to_ascii_lowercase().starts_with(b"multipart/form-data");
        let disposition = if settings.header("Content-Type").is_none_or(is_form) { "form-data" } else { "attachment" };
        let mut head = format!("--{}\r\nContent-Disposition: {disposition}", self.boundary).into_bytes();
        for (key, value) in [("; name=\"", Some(name).filter(|name| !name.is_empty())), ("; filename=\"", file_name)] {
            head.extend(value.map(|value| [key.as_bytes(), &escaped(value), b"\""].concat()).unwrap_or_default());
        }
        if let Some(kind) = kind.as_deref().or(file_name.and_then(type_of)).or(fallback) {
            head.extend([b"\r\nContent-Type: ", kind].concat());
        }
        self.payload.add(&[&head[..], b"\r\n\r\n"].concat())?;
        match if source.is_some() { self.payload.add_file(run, &content, false) } else { self.payload.add(&content) } {
            Err(Errno::Stopped) => Err(Errno::Stopped.into()),
            Err(_) => {
                run.warn("(26) Failed to open/read local data from file/application");
                Err(Error::Exit(26))
            }
            Ok(()) => Ok(self.payload.add(b"\r\n")?),
        }
    }

    /// The body, and its boundary.
    pub(super) fn finish(mut self) -> Result<(Payload, String)> {
        self.payload.add(format!("--{}--\r\n", self.boundary).as_bytes())?;
        Ok((self.payload, self.boundary))
    }
}
