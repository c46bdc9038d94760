//! `curl`, as version 7.88 behaves.

mod data;
mod fault;
mod glob;
mod request;
mod settings;
mod sink;
mod transfer;
mod write_out;

use std::time::Duration;

use super::cookies::Jar;
use super::payload::read_whole;
use super::{File, Lacking, text};
use crate::frame::*;
use fault::Fault;
use glob::Glob;
use settings::{Settings, Target};
use sink::Sink;
use tellin_kernel::OpenFlags;
use tellin_kernel::memory::Buffer;
use transfer::Facts;

pub const CURL: Command = Command {
    declaration: Declaration::new("curl", "Send HTTP and HTTPS requests, where the sandbox's policy allows them.")
        .usage(&["[OPTION]... URL..."])
        .options(&[
            option("--url=URL", "a URL, as an operand is"),
            option("-X, --request=METHOD", "use this method"),
            option("-I, --head", "send HEAD, and print the headers"),
            option("-G, --get", "put the data in the query of a GET"),
            option("-H, --header=HEADER", "send 'NAME: VALUE'; 'NAME:' drops one, 'NAME;' is empty, @FILE has many"),
            option("-A, --user-agent=TEXT", "send this User-Agent"),
            option("-e, --referer=URL", "send this Referer; ';auto' at its end follows redirects"),
            option("-u, --user=USER:PASSWORD", "send Basic credentials"),
            option("--basic", "the scheme of -u, and the only one"),
            option("--oauth2-bearer=TOKEN", "send a Bearer token"),
            option("-b, --cookie=PAIRS|FILE", "send NAME=VALUE pairs, or the cookies of a file"),
            option("-c, --cookie-jar=FILE", "save the cookies at the end"),
            option("-r, --range=RANGE", "ask for these bytes, such as 0-99"),
            option("-C, --continue-at=OFFSET", "add to the output file from this byte, or with - from its size"),
            option("-d, --data, --data-ascii=DATA", "POST this, or @FILE without its line ends"),
            option("--data-raw=DATA", "as -d, where @ is not special"),
            option("--data-binary=DATA", "as -d, with @FILE as it is"),
            option("--data-urlencode=DATA", "as -d, encoding TEXT, NAME=TEXT, @FILE or NAME@FILE"),
            option("--json=DATA", "as --data-binary, with the headers for JSON"),
            option("--url-query=DATA", "add to the query, as --data-urlencode would encode it"),
            option("-F, --form=NAME=VALUE", "POST a multipart field: TEXT, @FILE or <FILE, with ;type= and ;filename="),
            option("--form-string=NAME=TEXT", "as -F, where nothing is special"),
            option("-T, --upload-file=FILE", "PUT this file, or - for standard input"),
            option("-o, --output=FILE", "write the next URL's body here; #1 is the text of its first glob"),
            option("-O, --remote-name", "name the next URL's file after its path"),
            option("--remote-name-all", "as -O for every URL"),
            option("-J, --remote-header-name", "with -O, prefer the name in Content-Disposition"),
            option("--output-dir=DIRECTORY", "put the files here"),
            option("--create-dirs", "make the directories that an output file needs"),
            option("--remove-on-error", "remove the output file after a failure"),
            option("-i, --include, --show-headers", "write the headers before the body"),
            option("-D, --dump-header=FILE", "write the headers here, or for - to standard output"),
            option("-w, --write-out=FORMAT", "print this afterwards, with %{http_code}, %header{NAME} and the like"),
            option("-N, --no-buffer", "write the body as it comes, as always"),
            option("--compressed", "ask for gzip or deflate, and undo it"),
            option("-L, --location", "follow redirects"),
            option("--location-trusted", "as -L, and send credentials to other hosts too"),
            option("--max-redirs=COUNT", "follow at most this many; the default is 50"),
            option("--post301", "stay with POST after a 301"),
            option("--post302", "stay with POST after a 302"),
            option("--post303", "stay with POST after a 303"),
            option("-f, --fail", "exit 22, with no body, on a status of 400 or more"),
            option("--fail-with-body", "as -f, but write the body"),
            option("--fail-early", "stop at the first URL that fails"),
            option("-s, --silent", "print no errors or warnings"),
            option("-S, --show-error", "with -s, still print errors"),
            option("-v, --verbose", "show the connection and the headers, on standard error"),
            option("-#, --progress-bar", "print a full bar when a file is saved"),
            option("--no-progress-meter", "print no bar"),
            option("-m, --max-time=SECONDS", "give each try this long"),
            option("--connect-timeout=SECONDS", "give each connection this long"),
            option("--max-filesize=SIZE", "refuse a body that says it is larger"),
            option("--retry=COUNT", "try again after a timeout, or a status of 408, 429, 500, 502, 503 or 504"),
            option("--retry-delay=SECONDS", "wait this long, in place of 1, 2, 4..."),
            option("--retry-max-time=SECONDS", "start no try after this long"),
            option("--retry-connrefused", "also try again when a connection is refused"),
            option("--retry-all-errors", "try again after any failure"),
            option("-k, --insecure", "take any certificate"),
            option("--cacert=FILE", "trust only the authorities in this file"),
            option("-1, --tlsv1.2, --tlsv1.1, --tlsv1", "need at least this TLS; 1.2 is always the least"),
            option("--tlsv1.3", "need TLS 1.3"),
            option("--http1.1", "use HTTP/1.1, as always"),
            option("--proto=LIST", "allow only these schemes, such as =https"),
            option("--proto-redir=LIST", "allow only these schemes in redirects"),
            option("-4, --ipv4", "use only IPv4"),
            option("-6, --ipv6", "use only IPv6"),
            option("--noproxy=HOSTS", "go straight to these hosts, or * for all, whatever the proxy variables say"),
            option("-g, --globoff", "take {a,b} and [1-9] in a URL as they are"),
            option("-q, --disable", "pass over ~/.curlrc, which is otherwise refused"),
            option("-h, --help", "show this help"),
            option("-V, --version", "show the version"),
        ])
        .notes(
            "A request that the policy does not allow ends curl with status 126, and names the grant that it needs. \
             file:// URLs read the sandbox's files. There is no progress meter, proxy, HTTP/2 or other protocol.",
        )
        .examples(&[example("echo hello > /tmp/a; curl -s -w '%{size_download}\\n' file:///tmp/a", "hello\n6\n")])
        .statuses(2, 23),
    main,
};

pub(crate) const LACKING: Lacking = Lacking {
    letters: "023:BEKMPQRUYZajlnptxyz",
    names: "abstract-unix-socket alpn alt-svc anyauth append aws-sigv4 buffer capath cert cert-status cert-type ciphers \
        clobber compressed compressed-ssh config connect-to create-file-mode crlf crlfile curves delegation digest \
        disallow-username-in-url dns-interface dns-servers doh-insecure doh-url egd-file engine etag-compare etag-save \
        expect100-timeout fail false-start form-escape ftp-create-dirs ftp-pasv ftp-port globoff haproxy-protocol \
        happy-eyeballs-timeout-ms hsts http0.9 http1.0 http2 http2-prior-knowledge http3 http3-only \
        ignore-content-length include insecure interface junk-session-cookies keepalive keepalive-time key key-type \
        libcurl limit-rate list-only local-port location login-options mail-from mail-rcpt manual negotiate netrc \
        netrc-file netrc-optional next npn ntlm parallel parallel-immediate parallel-max pass path-as-is pinnedpubkey \
        preproxy progress-meter proto-default proxy proxy-anyauth proxy-basic proxy-cacert proxy-header proxy-insecure \
        proxy-user proxytunnel quote random-file rate raw remote-name remote-time request-target resolve sessionid \
        show-error silent socks4 socks4a socks5 socks5-hostname speed-limit speed-time ssl ssl-allow-beast \
        ssl-no-revoke ssl-reqd ssl-revoke-best-effort sslv2 sslv3 stderr styled-output suppress-connect-headers \
        tcp-fastopen tcp-nodelay time-cond tls-max tls13-ciphers tlsv1.0 tr-encoding trace trace-ascii trace-time \
        unix-socket use-ascii verbose xattr",
};

const JAR_HEADING: &[u8] = b"# Netscape HTTP Cookie File\n# https://curl.se/docs/http-cookies.html\n\
    # This file was generated by libcurl! Edit at your own risk.\n\n";
const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(600);
const WARNING_WIDTH: usize = 70;

/// One run of curl.
struct Curl<'r, 'a> {
    run: &'r mut Run<'a>,
    settings: &'r Settings<'a>,
    /// Only if `-b FILE` or `-c` asks for cookies to be kept.
    jar: Option<Jar>,
    dump: Option<File<'a>>,
    connections: u64,
    urls: u64,
}

/// Prints a warning, folded as curl folds them.
fn warn(run: &mut Run, is_silent: bool, message: &str) {
    let mut rest = message.as_bytes();
    while !is_silent && !rest.is_empty() {
        let blank = rest.get(..WARNING_WIDTH).map(|line| line.iter().rposition(|&byte| byte == b' '));
        let line = rest.split_off(..blank.map_or(rest.len(), |blank| blank.map_or(WARNING_WIDTH, |blank| blank + 1)));
        run.write_error([b"Warning: ", line.unwrap_or_default(), b"\n"].concat());
    }
}

/// Ends the command over its arguments.
fn misuse(run: &mut Run, message: &str, status: u8) -> Error {
    if !message.is_empty() {
        run.warn(message);
    }
    run.warn("try 'curl --help' or 'curl --manual' for more information");
    Error::Exit(status)
}

fn main(run: &mut Run) -> Result {
    let settings = Settings::read(run)?;
    let mut curl = Curl { run, settings: &settings, jar: None, dump: None, connections: 0, urls: 0 };
    curl.prepare()?;
    for (index, url) in settings.urls.iter().enumerate() {
        let default = if settings.names_all { Target::Remote } else { Target::Standard };
        let target = settings.targets.get(index).copied().unwrap_or(default);
        if !curl.expand(url, target, settings.uploads.get(index).copied())? {
            break;
        }
    }
    if settings.targets.len() > settings.urls.len() {
        curl.warn("Got more output options than URLs");
    }
    curl.save_cookies()
}

impl<'a> Curl<'_, 'a> {
    fn warn(&mut self, message: &str) {
        warn(self.run, self.settings.is_silent, message);
    }

    fn prepare(&mut self) -> Result {
        let (settings, process) = (self.settings, self.run.process);
        if settings.cookie_jar.is_some() || !settings.cookie_files.is_empty() {
            let jar = self.jar.insert(Jar::default());
            // A file that is not there is the usual way to ask for cookies to be kept.
            for file in settings.cookie_files.iter().filter_map(|name| read_whole(self.run, name).ok()) {
                jar.load(process, &file)?;
            }
        }
        if let Some(name) = settings.dump.filter(|name| *name != b"-") {
            self.dump = File::create(process, name, OpenFlags::TRUNCATE).ok();
            if self.dump.is_none() {
                self.warn(&format!("Failed to open {}", text(name)));
                return Err(self.cannot_write());
            }
        }
        Ok(())
    }

    fn save_cookies(&mut self) -> Result {
        let (Some(name), Some(jar)) = (self.settings.cookie_jar, &self.jar) else { return Ok(()) };
        let mut file = Buffer::from_slice(JAR_HEADING)?;
        jar.write(self.run.process, &mut file)?;
        if name == b"-" {
            self.run.output.write(&file)?;
        } else if let Err(errno) = self.run.process.write_file(name, &file) {
            self.warn(&format!("failed to save cookies in {}: {errno}", text(name)));
        }
        Ok(())
    }

    fn complain(&mut self, code: u8, message: &str) {
        self.run.status = code;
        if !self.settings.is_silent || self.settings.shows_errors {
            self.run.warn(format!("({code}) {message}"));
        }
    }

    /// Ends the command over a file that cannot be made.
    fn cannot_write(&mut self) -> Error {
        self.complain(23, "Failed writing received data to disk/application");
        Error::Exit(23)
    }

    /// Fetches each URL that a pattern stands for, and tells whether to go on to the next pattern.
    fn expand(&mut self, pattern: &[u8], target: Target, upload: Option<&[u8]>) -> Result<bool> {
        let mut glob = match if self.settings.takes_globs { Glob::parse(pattern) } else { Ok(Glob::literal(pattern)) } {
            Ok(glob) => glob,
            Err(message) => {
                self.complain(3, &message);
                return Ok(false);
            }
        };
        loop {
            self.run.process.tick(pattern.len())?;
            let name = if let Target::File(name) = target { glob.fill(name) } else { Vec::new() };
            self.fetch(&glob.url(), if let Target::File(_) = target { Target::File(&name) } else { target }, upload)?;
            if self.run.status != 0 && self.settings.fails_early {
                return Ok(false);
            } else if !glob.advance() {
                return Ok(true);
            }
        }
    }

    /// Fetches one URL, with its retries, and reports on it.
    fn fetch(&mut self, url: &[u8], target: Target, upload: Option<&[u8]>) -> Result {
        let (settings, process) = (self.settings, self.run.process);
        let (start, mut delay, mut tries_left) = (process.monotonic(), Duration::from_secs(1), settings.retries);
        let mut sink = Sink::new(self, url, target)?;
        let (facts, fault) = loop {
            let mut facts = Facts::new(url, process.monotonic());
            let fault = match self.transfer(url, upload, &mut sink, &mut facts) {
                Ok(()) => None,
                Err(Fault::Curl(code, message)) => Some((code, message)),
                Err(Fault::Command(error)) => return Err(error),
            };
            facts.total = process.monotonic() - facts.start;
            self.run.status = 0;
            if let Some((code, message)) = &fault {
                self.complain(*code, message);
                self.advise(*code);
            }
            let has_time = |delay: Duration| {
                settings.retry_time.is_zero()
                    || (process.monotonic() - start).saturating_add(delay) < settings.retry_time
            };
            let problem = self.passing_problem(&facts).filter(|_| tries_left > 0 && has_time(Duration::ZERO));
            let Some(problem) = problem else { break (facts, fault) };
            let asked = facts.retry_after(process.now()).filter(|_| problem.contains("HTTP"));
            if asked.is_some_and(|asked| !has_time(asked)) {
                self.warn(
                    "The Retry-After: time would make this command line exceed the maximum allowed time for retries.",
                );
                break (facts, fault);
            }
            let pause = asked.unwrap_or(if settings.retry_delay.is_zero() { delay } else { settings.retry_delay });
            self.warn(&format!(
                "Problem {problem}. Will retry in {} seconds. {tries_left} retries left.",
                pause.as_secs()
            ));
            sink.rewind(self)?;
            self.run.output.flush()?;
            process.sleep(pause)?;
            (delay, tries_left) = ((delay * 2).min(LONGEST_RETRY_DELAY), tries_left - 1);
        };
        sink.finish(self);
        if let Some(format) = &settings.write_out {
            let message = fault.as_ref().map(|fault| &*fault.1);
            write_out::print(self.run, format, &facts, message, sink.name(), self.urls)?;
        }
        self.urls += 1;
        Ok(self.run.output.flush()?)
    }

    /// What went wrong, if it is a reason to try again.
    fn passing_problem(&self, facts: &Facts) -> Option<&'static str> {
        match self.run.status {
            6 | 28 => Some(": timeout"),
            7 if self.settings.retries_refused && facts.was_refused => Some(": connection refused"),
            0 | 22 if matches!(facts.status(), 408 | 429 | 500 | 502..=504) => Some(": HTTP error"),
            1.. if self.settings.retries_all => Some("(retrying all errors)"),
            _ => None,
        }
    }

    fn advise(&mut self, code: u8) {
        if code == 60 && (!self.settings.is_silent || self.settings.shows_errors) {
            self.run.write_error(fault::CERTIFICATE_ADVICE);
        }
    }
}
