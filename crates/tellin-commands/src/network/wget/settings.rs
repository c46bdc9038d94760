//! wget's options.

use std::time::Duration;

use super::LACKING;
use super::log::Level;
use crate::frame::*;
use crate::network::{number, refuse_startup_file, split_at_first, text, trust_file};
use tellin_kernel::OpenFlags;
use tellin_kernel::network::Trust;

const MOST_HEADERS: usize = 1000;
const USAGE: &str = "Usage: wget [OPTION]... [URL]...";

#[derive(Clone, Copy)]
pub(super) enum Body<'a> {
    Text(&'a [u8]),
    File(&'a [u8]),
}

#[derive(Default)]
pub(super) struct Settings<'a> {
    pub(super) urls: Operands<'a>,
    pub(super) list: Option<&'a [u8]>,
    pub(super) document: Option<&'a [u8]>,
    pub(super) directory: Option<&'a [u8]>,
    pub(super) continues: bool,
    pub(super) compares_times: bool,
    pub(super) keeps_existing: bool,
    pub(super) takes_suggested_name: bool,
    pub(super) takes_last_name: bool,
    pub(super) keeps_own_time: bool,
    pub(super) saves_errors: bool,
    pub(super) is_spider: bool,
    pub(super) level: Level,
    pub(super) shows_head: bool,
    pub(super) shows_progress: bool,
    pub(super) log: Option<(&'a [u8], OpenFlags)>,
    pub(super) headers: Vec<(&'a [u8], &'a [u8])>,
    pub(super) user_agent: Option<&'a [u8]>,
    pub(super) referer: &'a [u8],
    pub(super) avoids_caches: bool,
    pub(super) drops_cookies: bool,
    pub(super) method: Option<String>,
    pub(super) body: Option<Body<'a>>,
    pub(super) user: Option<&'a [u8]>,
    pub(super) password: Option<&'a [u8]>,
    pub(super) needs_no_challenge: bool,
    pub(super) most_redirects: u64,
    /// 0 is no limit.
    pub(super) tries: u64,
    pub(super) longest_pause: Duration,
    pub(super) retries_refused: bool,
    pub(super) retried_statuses: Vec<u16>,
    pub(super) connect_time: Duration,
    pub(super) read_time: Duration,
    pub(super) trust: Trust,
    pub(super) authorities_file: &'a [u8],
    pub(super) needs_tls_1_3: bool,
    pub(super) is_ipv4: Option<bool>,
    pub(super) is_direct: bool,
    /// Which of the two options of each pair were given.
    post_options: [bool; 2],
    body_options: [bool; 2],
    family_options: [bool; 2],
    asks_for_verbose: bool,
    skips_startup_file: bool,
}

fn misuse(run: &mut Run, message: &str, status: u8) -> Error {
    run.write_error(format!("{message}\n{USAGE}\n\nTry `wget --help' for more options.\n"));
    Error::Exit(status)
}

fn invalid(run: &mut Run, option: Found, what: &str, end: &str) -> Error {
    run.warn(format!("{}: Invalid {what} {}{end}", option.key, run.quote(option.value)));
    Error::Exit(2)
}

fn count(run: &mut Run, option: Found) -> Result<u64> {
    number(option.value).ok_or_else(|| invalid(run, option, "number", "."))
}

fn period(run: &mut Run, option: Found) -> Result<Duration> {
    let units = [(b"s", 1.0), (b"m", 60.0), (b"h", 3600.0), (b"d", 86_400.0), (b"w", 604_800.0)];
    let scaled = units.iter().find_map(|(unit, scale)| Some((option.value.strip_suffix(*unit)?, *scale)));
    let (digits, scale) = scaled.unwrap_or((option.value, 1.0));
    let time = number::<f64>(digits).and_then(|seconds| Duration::try_from_secs_f64(seconds * scale).ok());
    time.ok_or_else(|| invalid(run, option, "time period", ""))
}

impl<'a> Settings<'a> {
    pub(super) fn read(run: &mut Run<'a>) -> Result<Settings<'a>> {
        let (longest_pause, read_time) = (Duration::from_secs(10), Duration::from_secs(900));
        let mut settings = Settings { most_redirects: 20, tries: 20, longest_pause, read_time, ..Settings::default() };
        let mut parser = run.parser();
        while let Some(option) =
            LACKING.next_option(&mut parser)?.map_err(|complaint| misuse(run, &format!("wget: {complaint}"), 2))?
        {
            run.answer(option.key.as_bytes())?;
            settings.take(run, option)?;
        }
        settings.urls = parser.operands();
        let refuse = |run: &mut Run, message: String| {
            run.write_error(message);
            Err(Error::Exit(1))
        };
        if let Some(clash) = settings.clash() {
            return refuse(run, format!("{clash}\n{USAGE}\n"));
        } else if settings.urls.is_empty() && settings.list.is_none() {
            return Err(misuse(run, "wget: missing URL", 1));
        } else if let Some(clash) = settings.clash_over_body() {
            return refuse(run, format!("{clash}\n"));
        } else if settings.takes_suggested_name
            && settings.document.is_none()
            && (settings.continues || settings.compares_times)
        {
            return Err(Error::unsupported("--content-disposition with -c or -N"));
        } else if !settings.skips_startup_file {
            refuse_startup_file(run.process, ".wgetrc")?;
        }
        settings.method = settings.method.or(settings.post_options.contains(&true).then(|| "POST".to_owned()));
        settings.is_spider |= settings.method.as_deref() == Some("HEAD");
        Ok(settings)
    }

    fn clash(&self) -> Option<&'static str> {
        Some(match self {
            Settings { asks_for_verbose: true, level: Level::Quiet, .. } => {
                "Can't be verbose and quiet at the same time."
            }
            Settings { compares_times: true, keeps_existing: true, .. } => {
                "Can't timestamp and not clobber old files at the same time."
            }
            Settings { family_options: [true, true], .. } => "Cannot specify both --inet4-only and --inet6-only.",
            _ => return None,
        })
    }

    fn clash_over_body(&self) -> Option<&'static str> {
        Some(match (self.post_options, self.body_options, &self.method) {
            ([true, true], ..) => "You cannot specify both --post-data and --post-file.",
            ([true, _] | [_, true], _, Some(_)) => {
                "You cannot use --post-data or --post-file along with --method. \
                --method expects data through --body-data and --body-file options"
            }
            (_, [true, _] | [_, true], None) => {
                "You must specify a method through --method=HTTPMethod to use with --body-data or --body-file."
            }
            (_, [true, true], _) => "You cannot specify both --body-data and --body-file.",
            _ => return None,
        })
    }

    fn be_brief(&mut self) {
        (self.level, self.asks_for_verbose) = (self.level.min(Level::Brief), false);
    }

    fn take(&mut self, run: &mut Run<'a>, option: Found<'a>) -> Result {
        let value = option.value;
        match option.key {
            "--input-file" => self.list = Some(value),
            "--output-document" => self.document = Some(value),
            "--directory-prefix" => {
                self.directory =
                    Some(value.strip_suffix(b"/").unwrap_or(value)).filter(|_| !matches!(value, b"" | b"." | b"./"))
            }
            "--continue" => self.continues = true,
            "--timestamping" => self.compares_times = true,
            "-n" => {
                for &letter in value {
                    match letter {
                        b'v' => self.be_brief(),
                        b'c' => self.keeps_existing = true,
                        // No directories are made for the path or the host, and no parent is visited.
                        b'd' | b'H' | b'p' => {}
                        _ => {
                            return Err(misuse(run, &format!("wget: illegal option -- `-n{}'", char::from(letter)), 1));
                        }
                    }
                }
            }
            "--no-clobber" => self.keeps_existing = true,
            "--content-disposition" => self.takes_suggested_name = true,
            "--trust-server-names" => self.takes_last_name = true,
            "--no-use-server-timestamps" => self.keeps_own_time = true,
            "--content-on-error" => self.saves_errors = true,
            "--spider" => self.is_spider = true,
            "--quiet" => self.level = Level::Quiet,
            "--verbose" => {
                (self.level, self.asks_for_verbose) =
                    (if self.level == Level::Quiet { Level::Quiet } else { Level::Verbose }, true)
            }
            "--no-verbose" => self.be_brief(),
            "--server-response" => self.shows_head = true,
            "--show-progress" => self.shows_progress = true,
            "--progress" if value.starts_with(b"dot") || value.starts_with(b"bar") => {}
            "--progress" => return Err(invalid(run, option, "progress type", ".")),
            "--output-file" => self.log = Some((value, OpenFlags::TRUNCATE)),
            "--append-output" => self.log = Some((value, OpenFlags::APPEND)),
            "--header" if value.is_empty() => self.headers.clear(),
            "--header" if self.headers.len() == MOST_HEADERS => return Err(Error::unsupported("this many headers")),
            "--header" => {
                let is_sound =
                    |(name, _): &(&[u8], &[u8])| !name.is_empty() && !name.contains(&b' ') && !value.contains(&b'\n');
                let (name, text) =
                    split_at_first(value, b':').filter(is_sound).ok_or_else(|| invalid(run, option, "header", "."))?;
                self.headers.push((name, text.trim_ascii_start()));
            }
            "--user-agent" => self.user_agent = Some(value),
            "--referer" => self.referer = value,
            "--no-cache" => self.avoids_caches = true,
            "--no-cookies" => self.drops_cookies = true,
            "--method" => self.method = Some(text(value).to_ascii_uppercase()),
            "--post-data" => (self.body, self.post_options[0]) = (Some(Body::Text(value)), true),
            "--post-file" => (self.body, self.post_options[1]) = (Some(Body::File(value)), true),
            "--body-data" => (self.body, self.body_options[0]) = (Some(Body::Text(value)), true),
            "--body-file" => (self.body, self.body_options[1]) = (Some(Body::File(value)), true),
            "--user" => self.user = Some(value),
            "--password" => self.password = Some(value),
            "--auth-no-challenge" => self.needs_no_challenge = true,
            "--max-redirect" => self.most_redirects = count(run, option)?,
            "--tries" => self.tries = if value == b"inf" { 0 } else { count(run, option)? },
            "--waitretry" => self.longest_pause = period(run, option)?,
            "--retry-connrefused" => self.retries_refused = true,
            "--retry-on-http-error" => {
                let statuses = value.split(|&byte| byte == b',').map(number).collect::<Option<_>>();
                self.retried_statuses = statuses.ok_or_else(|| invalid(run, option, "number", "."))?;
            }
            "--timeout" => [self.connect_time, self.read_time] = [period(run, option)?; 2],
            "--connect-timeout" => self.connect_time = period(run, option)?,
            "--read-timeout" => self.read_time = period(run, option)?,
            "--no-check-certificate" => self.trust = Trust::Anyone,
            "--ca-certificate" if self.trust == Trust::Anyone => {}
            "--ca-certificate" => (self.trust, self.authorities_file) = (trust_file(run.process, value), value),
            "--secure-protocol" => match &value.to_ascii_lowercase()[..] {
                name @ (b"auto" | b"tlsv1" | b"tlsv1_1" | b"tlsv1_2" | b"tlsv1_3") => {
                    self.needs_tls_1_3 = name == b"tlsv1_3"
                }
                _ => return Err(Error::unsupported(format!("the protocol {}", text(value)))),
            },
            "--inet4-only" => (self.is_ipv4, self.family_options[0]) = (Some(true), true),
            "--inet6-only" => (self.is_ipv4, self.family_options[1]) = (Some(false), true),
            "--no-proxy" => self.is_direct = true,
            "--no-config" => self.skips_startup_file = true,
            // It asks for what always holds.
            "--no-hsts" => {}
            _ => return Err(option.into()),
        }
        Ok(())
    }
}
