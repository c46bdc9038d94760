//! The report of `-w`.

use std::time::Duration;

use super::transfer::Facts;
use crate::frame::*;
use crate::network::{split_at_first, text};
use tellin_kernel::network::Head;

/// The variables of `%{json}`, which are all that have a value.
const NAMES: &str = "content_type errormsg exitcode filename_effective http_code http_connect http_version method \
    num_connects num_headers num_redirects redirect_url referer remote_ip remote_port response_code scheme \
    size_download size_header size_request size_upload speed_download speed_upload ssl_verify_result time_appconnect \
    time_connect time_namelookup time_pretransfer time_redirect time_starttransfer time_total url url_effective urlnum";
const LACKING: &str = "certs ftp_entry_path local_ip local_port num_certs proxy_ssl_verify_result";

enum Value {
    Text(Option<Vec<u8>>),
    Number(u64),
    /// Three digits.
    Status(u16),
    Time(Duration),
}

struct Report<'r> {
    facts: &'r Facts,
    code: u8,
    message: Option<&'r str>,
    file: Option<&'r [u8]>,
    index: u64,
}

fn json_string(bytes: &[u8]) -> String {
    serde_json::Value::from(text(bytes)).to_string()
}

fn headers_as_json(run: &Run, head: Option<&Head>) -> Result<String> {
    let mut groups: Vec<(Vec<u8>, Vec<String>)> = Vec::new();
    for (name, value) in head.iter().flat_map(|head| head.headers()) {
        run.process.tick(groups.len())?;
        match groups.iter_mut().find(|group| group.0.eq_ignore_ascii_case(name)) {
            Some(group) => group.1.push(json_string(value)),
            None => groups.push((name.to_ascii_lowercase(), vec![json_string(value)])),
        }
    }
    let members = groups.iter().map(|(name, values)| format!("{}:[{}]", json_string(name), values.join(",")));
    Ok(format!("{{{}\n}}", members.collect::<Vec<_>>().join(",\n")))
}

impl Report<'_> {
    fn value(&self, name: &str) -> Option<Value> {
        let (facts, head) = (self.facts, self.facts.head.as_ref());
        let words = |bytes: &[u8]| Value::Text(Some(bytes.to_vec()).filter(|bytes| !bytes.is_empty()));
        let speed = |size: u64| Value::Number((size as f64 / facts.total.as_secs_f64().max(1e-6)) as u64);
        Some(match name {
            "content_type" => words(head.and_then(|head| head.value("content-type")).unwrap_or_default()),
            "errormsg" => words(self.message.unwrap_or_default().as_bytes()),
            "exitcode" => Value::Number(self.code.into()),
            "filename_effective" => words(self.file.unwrap_or_default()),
            "http_code" | "response_code" => Value::Status(facts.status()),
            "http_connect" => Value::Status(0),
            "http_version" => {
                words(head.map_or(b"0", |head| head.version().strip_suffix(b".0").unwrap_or(head.version())))
            }
            "method" => words(facts.method.as_bytes()),
            "num_connects" => Value::Number(facts.connections),
            "num_headers" => Value::Number(head.map_or(0, |head| head.headers().count() as u64)),
            "num_redirects" => Value::Number(facts.redirects),
            "redirect_url" => words(facts.location.as_deref().unwrap_or_default().as_bytes()),
            "referer" => words(&facts.referer),
            "remote_ip" => {
                Value::Text(Some(facts.remote.map(|remote| remote.0.to_string().into()).unwrap_or_default()))
            }
            "remote_port" => Value::Number(facts.remote.map_or(0, |remote| remote.1.into())),
            "scheme" => words(facts.scheme.as_bytes()),
            "size_download" => Value::Number(facts.downloaded),
            "size_header" => Value::Number(facts.head_size),
            "size_request" => Value::Number(facts.request_size),
            "size_upload" => Value::Number(facts.uploaded),
            "speed_download" => speed(facts.downloaded),
            "speed_upload" => speed(facts.uploaded),
            "ssl_verify_result" => Value::Number((self.code == 60).into()),
            "time_appconnect" => Value::Time(facts.secured),
            "time_connect" => Value::Time(facts.connected),
            "time_namelookup" => Value::Time(facts.resolved),
            "time_pretransfer" => Value::Time(facts.prepared),
            "time_redirect" => Value::Time(facts.redirected),
            "time_starttransfer" => Value::Time(facts.answered),
            "time_total" => Value::Time(facts.total),
            "url" => words(&facts.given),
            "url_effective" => words(&facts.effective),
            "urlnum" => Value::Number(self.index),
            _ => return None,
        })
    }

    fn formatted(&self, name: &str, is_json: bool) -> Option<Vec<u8>> {
        Some(match self.value(name)? {
            Value::Text(bytes) if is_json => bytes.map_or("null".to_owned(), |bytes| json_string(&bytes)).into(),
            Value::Text(bytes) => bytes.unwrap_or_default(),
            Value::Number(number) => number.to_string().into(),
            Value::Status(status) => format!("{status:0width$}", width = if is_json { 1 } else { 3 }).into(),
            Value::Time(time) => format!("{}.{:06}", time.as_secs(), time.subsec_micros()).into(),
        })
    }

    fn json(&self) -> String {
        let members =
            NAMES.split(' ').filter_map(|name| Some(format!("\"{name}\":{}", text(&self.formatted(name, true)?))));
        format!("{{{}}}", members.collect::<Vec<_>>().join(","))
    }
}

pub(super) fn print(
    run: &mut Run,
    mut format: &[u8],
    facts: &Facts,
    message: Option<&str>,
    file: Option<&[u8]>,
    index: u64,
) -> Result {
    let (report, mut is_error) = (Report { facts, code: run.status, message, file, index }, false);
    let has_close = memchr::memrchr(b'}', format).map(|close| format.len() - close);
    while !format.is_empty() {
        run.process.tick(1)?;
        let mut braced = |start: &[u8]| {
            let (name, rest) = split_at_first(
                format.strip_prefix(start).filter(|rest| has_close.is_some_and(|close| close <= rest.len()))?,
                b'}',
            )?;
            format = rest;
            Some(name)
        };
        let piece = if let Some(name) = braced(b"%header{") {
            facts.head.as_ref().and_then(|head| head.values(name).next()).unwrap_or_default().to_vec()
        } else if let Some(name) = braced(b"%{") {
            match &*text(name).to_ascii_lowercase() {
                "onerror" if report.code == 0 => break,
                "onerror" => continue,
                stream @ ("stdout" | "stderr") => {
                    is_error = stream == "stderr";
                    continue;
                }
                "json" => report.json().into(),
                "header_json" => headers_as_json(run, facts.head.as_ref())?.into(),
                name if LACKING.split(' ').any(|own| own == name) => {
                    return Err(Error::unsupported(format!("%{{{name}}}")));
                }
                name => report.formatted(name, false).unwrap_or_else(|| {
                    run.warn(format!("unknown --write-out variable: '{name}'"));
                    Vec::new()
                }),
            }
        } else {
            let (piece, length): (&[u8], _) = match format {
                [b'%', b'%', ..] => (b"%", 2),
                [b'\\', b'n', ..] => (b"\n", 2),
                [b'\\', b'r', ..] => (b"\r", 2),
                [b'\\', b't', ..] => (b"\t", 2),
                [b'\\' | b'%', _, ..] => (&format[..2], 2),
                _ => (&format[..1], 1),
            };
            format = &format[length..];
            piece.to_vec()
        };
        if is_error { run.write_error(piece) } else { run.output.write(&piece)? }
    }
    Ok(())
}
