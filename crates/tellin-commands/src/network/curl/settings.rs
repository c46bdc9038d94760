//! curl's options.

use std::time::Duration;

use super::data::{self, Form};
use super::{LACKING, misuse, warn};
use crate::frame::*;
use crate::network::payload::{Payload, read_whole};
use crate::network::{number, refuse_startup_file, text, trust_file};
use tellin_kernel::memory::Buffer;
use tellin_kernel::network::Trust;

const SCHEMES: [&str; 3] = ["http", "https", "file"];

/// Where a body goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target<'a> {
    Standard,
    File(&'a [u8]),
    /// A file named after the URL.
    Remote,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum OnError {
    #[default]
    Succeed,
    Fail,
    FailWithBody,
}

/// The schemes that are turned off, one flag for each of [`SCHEMES`].
#[derive(Clone, Copy, Default)]
pub(super) struct Disabled([bool; 3]);

impl Disabled {
    pub(super) fn has(self, scheme: &str) -> bool {
        SCHEMES.iter().zip(self.0).any(|(own, is_off)| *own == scheme && is_off)
    }

    fn parse(list: &[u8]) -> Disabled {
        let mut flags = [false; 3];
        for word in text(list).to_lowercase().split(',') {
            let name = word.trim_start_matches(['+', '-', '=']);
            for (scheme, is_off) in SCHEMES.iter().zip(&mut flags) {
                *is_off = if name == *scheme || name == "all" {
                    word.starts_with('-')
                } else {
                    *is_off || word.starts_with('=')
                };
            }
        }
        Disabled(flags)
    }
}

#[derive(Default)]
pub(super) struct Settings<'a> {
    pub(super) urls: Vec<&'a [u8]>,
    pub(super) targets: Vec<Target<'a>>,
    pub(super) uploads: Vec<&'a [u8]>,
    pub(super) takes_globs: bool,
    pub(super) method: Option<&'a [u8]>,
    pub(super) is_head: bool,
    pub(super) headers: List<Buffer>,
    pub(super) user_agent: Option<&'a [u8]>,
    pub(super) referer: &'a [u8],
    pub(super) follows_referer: bool,
    pub(super) user: Option<&'a [u8]>,
    pub(super) bearer: Option<&'a [u8]>,
    pub(super) cookie_pairs: Vec<&'a [u8]>,
    pub(super) cookie_files: Vec<&'a [u8]>,
    pub(super) cookie_jar: Option<&'a [u8]>,
    pub(super) range: Option<Vec<u8>>,
    /// The inner `None` is `-C -`.
    pub(super) resume: Option<Option<u64>>,
    /// What `-d` or `-F` gave.
    pub(super) payload: Option<Payload>,
    /// That of the multipart form, if the payload is one.
    pub(super) boundary: Option<String>,
    pub(super) query: Option<Buffer>,
    pub(super) names_all: bool,
    pub(super) takes_suggested_name: bool,
    pub(super) directory: Option<&'a [u8]>,
    pub(super) makes_directories: bool,
    pub(super) removes_on_error: bool,
    pub(super) includes_head: bool,
    pub(super) dump: Option<&'a [u8]>,
    pub(super) write_out: Option<Buffer>,
    pub(super) is_compressed: bool,
    pub(super) follows: bool,
    pub(super) trusts_redirects: bool,
    pub(super) most_redirects: Option<u64>,
    /// The statuses after which a POST stays one.
    pub(super) keeps_post: Vec<u16>,
    pub(super) on_error: OnError,
    pub(super) fails_early: bool,
    pub(super) is_silent: bool,
    pub(super) shows_errors: bool,
    pub(super) is_verbose: bool,
    pub(super) shows_bar: bool,
    pub(super) most_time: Duration,
    pub(super) connect_time: Duration,
    pub(super) most_bytes: u64,
    pub(super) retries: u64,
    pub(super) retry_delay: Duration,
    pub(super) retry_time: Duration,
    pub(super) retries_refused: bool,
    pub(super) retries_all: bool,
    pub(super) trust: Trust,
    pub(super) authorities_file: String,
    pub(super) needs_tls_1_3: bool,
    pub(super) disabled: Disabled,
    pub(super) disabled_in_redirects: Disabled,
    pub(super) is_ipv4: Option<bool>,
    pub(super) direct_hosts: Option<&'a [u8]>,
}

/// What matters only until all the options have been read.
#[derive(Default)]
struct Pending<'a> {
    data: Option<Buffer>,
    fields: Vec<Found<'a>>,
    is_json: bool,
    is_get: bool,
    hides_meter: bool,
    skips_startup_file: bool,
    authorities_file: Option<&'a [u8]>,
    /// The URLs of `--url`, each with the count of operands before it.
    urls: Vec<(usize, &'a [u8])>,
}

pub(super) fn bad_option(run: &mut Run, option: Found, problem: &str, status: u8) -> Error {
    let name = option.letter.map_or(option.key.to_owned(), |letter| format!("-{}", char::from(letter)));
    misuse(run, &format!("option {name}: {problem}"), status)
}

fn amount<T: std::str::FromStr + Default + PartialOrd>(run: &mut Run, option: Found) -> Result<T> {
    match number::<T>(option.value) {
        Some(value) if value >= T::default() => Ok(value),
        Some(_) => Err(bad_option(run, option, "expected a positive numerical parameter", 2)),
        None => Err(bad_option(run, option, "expected a proper numerical parameter", 2)),
    }
}

fn count(run: &mut Run, option: Found) -> Result<u64> {
    amount::<i64>(run, option).map(i64::unsigned_abs)
}

fn seconds(run: &mut Run, option: Found) -> Result<Duration> {
    Duration::try_from_secs_f64(amount(run, option)?).map_err(|_| bad_option(run, option, "too large number", 2))
}

/// Turns getopt's complaint into curl's.
fn reword(complaint: &str, arguments: &[&[u8]]) -> String {
    let name = complaint.split('\'').nth(1).unwrap_or_default();
    let is_cluster = |word: &&&[u8]| word.starts_with(b"-") && !word.starts_with(b"--") && text(word).contains(name);
    let (word, problem) = match complaint {
        _ if complaint.contains("requires") => (arguments.last(), "requires parameter"),
        _ if complaint.contains("ambiguous") => (None, "is ambiguous"),
        _ if complaint.starts_with("invalid") => (arguments.iter().find(is_cluster), "is unknown"),
        _ => (None, "is unknown"),
    };
    format!("option {}: {problem}", word.map_or(name.into(), |word| text(word)))
}

impl<'a> Settings<'a> {
    pub(super) fn read(run: &mut Run<'a>) -> Result<Settings<'a>> {
        let mut settings = Settings { takes_globs: true, most_redirects: Some(50), ..Settings::default() };
        let (mut pending, mut parser) = (Pending::default(), run.parser().strict(false));
        while let Some(option) = LACKING.next_option(&mut parser)?.map_err(|complaint| {
            let message = reword(&complaint, run.arguments);
            misuse(run, &message, 2)
        })? {
            run.answer(option.key.as_bytes())?;
            settings.take(run, option, &mut pending)?;
        }
        pending.urls.extend(parser.operands().into_iter().enumerate());
        pending.urls.sort_by_key(|&(position, _)| position);
        settings.urls = pending.urls.iter().map(|&(_, url)| url).collect();
        if settings.urls.is_empty() {
            return Err(misuse(run, if run.arguments.is_empty() { "" } else { "no URL specified!" }, 2));
        } else if !pending.skips_startup_file {
            refuse_startup_file(run.process, ".curlrc")?;
        }
        settings.shows_bar &= !pending.hides_meter && !settings.is_silent;
        settings.choose_trust(run, pending.authorities_file);
        settings.choose_body(run, pending)?;
        Ok(settings)
    }

    fn take(&mut self, run: &mut Run<'a>, option: Found<'a>, pending: &mut Pending<'a>) -> Result {
        let value = option.value;
        match option.key {
            "--url" => pending.urls.push((option.position, value)),
            "--request" => self.method = Some(value),
            "--head" => (self.is_head, self.includes_head) = (true, true),
            "--get" => pending.is_get = true,
            "--header" if value.starts_with(b"@") => {
                let file = self.read_named(run, option, &value[1..])?;
                let lines = file.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
                lines.into_iter().try_for_each(|line| self.headers.push(Buffer::from_slice(line)?))?;
            }
            "--header" => self.headers.push(Buffer::from_slice(value)?)?,
            "--user-agent" => self.user_agent = Some(value),
            "--referer" => {
                (self.referer, self.follows_referer) =
                    value.strip_suffix(b";auto").map_or((value, false), |rest| (rest, true));
            }
            "--user" if !value.contains(&b':') => {
                return Err(Error::unsupported("asking for a password; give USER:PASSWORD"));
            }
            "--user" => self.user = Some(value),
            "--oauth2-bearer" => self.bearer = Some(value),
            "--cookie" if value.contains(&b'=') => self.cookie_pairs.push(value),
            "--cookie" => self.cookie_files.push(value.strip_prefix(b"@").unwrap_or(value)),
            "--cookie-jar" => self.cookie_jar = Some(value),
            "--range" if number::<u64>(value).is_some() => {
                warn(
                    run,
                    self.is_silent,
                    "A specified range MUST include at least one dash (-). Appending one for you!",
                );
                self.range = Some([value, b"-"].concat());
            }
            "--range" => self.range = Some(value.to_vec()),
            "--continue-at" => self.resume = Some((value != b"-").then(|| count(run, option)).transpose()?),
            "--data" | "--data-raw" | "--data-binary" | "--data-urlencode" | "--json" => {
                pending.is_json |= option.key == "--json";
                data::add(&mut pending.data, option, |name| self.read_named(run, option, name))?;
            }
            "--url-query" => {
                let mut query = self.query.take();
                data::add(&mut query, option, |name| self.read_named(run, option, name))?;
                self.query = query;
            }
            "--form" | "--form-string" => pending.fields.push(option),
            "--upload-file" => self.uploads.push(if value == b"." { b"-" } else { value }),
            "--output" => self.targets.push(Target::File(value)),
            "--remote-name" => self.targets.push(Target::Remote),
            "--remote-name-all" => self.names_all = true,
            "--remote-header-name" => self.takes_suggested_name = true,
            "--output-dir" => self.directory = Some(value),
            "--create-dirs" => self.makes_directories = true,
            "--remove-on-error" => self.removes_on_error = true,
            "--include" => self.includes_head = true,
            "--dump-header" => self.dump = Some(value),
            "--write-out" if value.starts_with(b"@") => {
                self.write_out = Some(data::without_line_ends(self.read_named(run, option, &value[1..])?));
            }
            "--write-out" => self.write_out = Some(Buffer::from_slice(value)?),
            "--compressed" => self.is_compressed = true,
            "--location" => self.follows = true,
            "--location-trusted" => (self.follows, self.trusts_redirects) = (true, true),
            "--max-redirs" => self.most_redirects = (value != b"-1").then(|| count(run, option)).transpose()?,
            "--post301" => self.keeps_post.push(301),
            "--post302" => self.keeps_post.push(302),
            "--post303" => self.keeps_post.push(303),
            "--fail" | "--fail-with-body" => {
                let wanted = if option.key == "--fail" { OnError::Fail } else { OnError::FailWithBody };
                if ![OnError::Succeed, wanted].contains(&std::mem::replace(&mut self.on_error, wanted)) {
                    if !self.is_silent {
                        run.warn("You must select either --fail or --fail-with-body, not both.");
                    }
                    return Err(bad_option(run, option, "is badly used here", 2));
                }
            }
            "--fail-early" => self.fails_early = true,
            "--silent" => self.is_silent = true,
            "--show-error" => self.shows_errors = true,
            "--verbose" => self.is_verbose = true,
            "--progress-bar" => self.shows_bar = true,
            "--no-progress-meter" => pending.hides_meter = true,
            "--max-time" => self.most_time = seconds(run, option)?,
            "--connect-timeout" => self.connect_time = seconds(run, option)?,
            "--max-filesize" => {
                let size = tellin_text::options::size(&value.to_ascii_uppercase(), "KMG");
                self.most_bytes = size.map_err(|_| bad_option(run, option, "is badly used here", 2))?;
            }
            "--retry" => self.retries = count(run, option)?,
            "--retry-delay" => self.retry_delay = Duration::from_secs(count(run, option)?),
            "--retry-max-time" => self.retry_time = Duration::from_secs(count(run, option)?),
            "--retry-connrefused" => self.retries_refused = true,
            "--retry-all-errors" => self.retries_all = true,
            "--insecure" => self.trust = Trust::Anyone,
            "--cacert" => pending.authorities_file = Some(value),
            "--tlsv1.2" | "--tlsv1.3" => self.needs_tls_1_3 = option.key == "--tlsv1.3",
            "--proto" => self.disabled = Disabled::parse(value),
            "--proto-redir" => self.disabled_in_redirects = Disabled::parse(value),
            "--ipv4" | "--ipv6" => self.is_ipv4 = Some(option.key == "--ipv4"),
            "--noproxy" => self.direct_hosts = Some(value),
            "--globoff" => self.takes_globs = false,
            "--disable" => pending.skips_startup_file = true,
            // These ask for what always holds.
            "--basic" | "--http1.1" | "--no-buffer" => {}
            _ => return Err(option.into()),
        }
        Ok(())
    }

    /// The file that an option names after an `@`. As for curl, one that cannot be read is empty, with a warning.
    fn read_named(&self, run: &mut Run, option: Found, name: &[u8]) -> Result<Buffer> {
        read_whole(run, name).or_else(|_| {
            run.process.tick(0)?;
            let shown = if option.key.contains("url") { option.value } else { name };
            let message = match option.key {
                "--header" => format!("Failed to open {}!", text(name)),
                "--write-out" => format!("Failed to read {}", text(name)),
                _ => format!("Couldn't read data from file \"{}\", this makes an empty POST.", text(shown)),
            };
            warn(run, self.is_silent, &message);
            Ok(Buffer::new())
        })
    }

    fn choose_trust(&mut self, run: &Run, given: Option<&[u8]>) {
        let environment = run.process.env();
        let file = given.or(environment.get(b"CURL_CA_BUNDLE")).or(environment.get(b"SSL_CERT_FILE"));
        if let Some(file) = file.filter(|_| self.trust == Trust::Host) {
            (self.trust, self.authorities_file) = (trust_file(run.process, file), text(file).into());
        }
    }

    fn choose_body(&mut self, run: &mut Run, pending: Pending) -> Result {
        let Pending { mut data, fields, is_json, is_get, .. } = pending;
        if is_get && data.is_some() {
            self.query = data.take();
        }
        let methods = [
            (!self.uploads.is_empty(), "PUT (-T, --upload-file)"),
            (data.is_some(), "POST (-d, --data)"),
            (!fields.is_empty(), "multipart formpost (-F, --form)"),
            (self.is_head, "HEAD (-I, --head)"),
        ];
        if let [one, other, ..] =
            methods.iter().filter(|method| method.0).map(|method| method.1).collect::<Vec<_>>()[..]
        {
            let message = format!("You can only select one HTTP request method! You asked for both {one} and {other}.");
            warn(run, self.is_silent, &message);
            return Err(Error::Exit(2));
        } else if self.resume.is_some() && (!self.uploads.is_empty() || self.takes_suggested_name) {
            return Err(Error::unsupported("-C with -T or -J"));
        }
        for name in ["Content-Type", "Accept"] {
            if is_json && self.header(name).is_none() {
                self.headers.push(Buffer::from_vec(format!("{name}: application/json").into()))?;
            }
        }
        self.payload = data.map(Payload::of).transpose()?;
        if !fields.is_empty() {
            let mut form = Form::new(run.process)?;
            fields.into_iter().try_for_each(|field| form.add(run, field, self))?;
            (self.payload, self.boundary) = form.finish().map(|(payload, boundary)| (Some(payload), Some(boundary)))?;
        }
        Ok(())
    }

    /// The value that `-H` gave a header. It is empty for one that was dropped.
    pub(super) fn header(&self, name: &str) -> Option<&[u8]> {
        self.headers.iter().find_map(|line| {
            let (own, rest) = line.split_at_checked(name.len())?;
            (own.eq_ignore_ascii_case(name.as_bytes()) && b":;".contains(rest.first()?)).then(|| rest[1..].trim_ascii())
        })
    }
}
