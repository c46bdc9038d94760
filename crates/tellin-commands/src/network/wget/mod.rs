//! `wget`, as version 1.21 behaves, without recursion.

mod fetch;
mod log;
mod saving;
mod settings;

use std::time::Duration;

use super::cookies::Jar;
use super::payload::read_whole;
use super::{File, Lacking, text};
use crate::frame::*;
use log::{Level, Log};
use settings::Settings;
use tellin_kernel::OpenFlags;
use tellin_kernel::network::Url;

pub const WGET: Command = Command {
    declaration: Declaration::new("wget", "Download files over HTTP and HTTPS, where the sandbox's policy allows it.")
        .usage(&["[OPTION]... [URL]..."])
        .options(&[
            option("-i, --input-file=FILE", "take more URLs from this file, one a line"),
            option("-O, --output-document=FILE", "write all the bodies here, or for - to standard output"),
            option("-P, --directory-prefix=DIRECTORY", "put the files here"),
            option("-c, --continue", "add to a file that was fetched in part"),
            option("-N, --timestamping", "fetch a file only if the server's is newer"),
            option("-n LETTERS", "-nv is --no-verbose, -nc is --no-clobber, and -nd and -nH always hold"),
            option("--no-clobber", "leave an existing file alone, in place of adding .1 to the name"),
            option("--content-disposition", "prefer the name that the server suggests"),
            option("--trust-server-names", "name the file after the last URL of a redirect"),
            option("--no-use-server-timestamps", "do not give a file the server's time"),
            option("--content-on-error", "save the body of an error too"),
            option("--spider", "only check that the URL is there"),
            option("-q, --quiet", "print no log"),
            option("-v, --verbose", "print the whole log, which is the default"),
            option("--no-verbose", "print a line for each URL"),
            option("-S, --server-response", "print the response's headers"),
            option("--show-progress", "print the progress line, even with -q"),
            option("--progress=STYLE", "dot or bar; either is drawn as the last row of dots"),
            option("-o, --output-file=FILE", "write the log here"),
            option("-a, --append-output=FILE", "add the log to this file"),
            option("--header=HEADER", "send 'NAME: VALUE'"),
            option("-U, --user-agent=TEXT", "send this User-Agent"),
            option("--referer=URL", "send this Referer"),
            option("--no-cache", "ask caches for a fresh copy"),
            option("--no-cookies", "keep no cookies from one request to the next"),
            option("--method=METHOD", "use this method"),
            option("--post-data=DATA", "POST this"),
            option("--post-file=FILE", "POST this file"),
            option("--body-data=DATA", "with --method, send this"),
            option("--body-file=FILE", "with --method, send this file"),
            option("--user, --http-user=NAME", "answer a Basic challenge as this user"),
            option("--password, --http-password=TEXT", "and with this password"),
            option("--auth-no-challenge", "send them without being asked"),
            option("--max-redirect=COUNT", "follow at most this many; the default is 20"),
            option("-t, --tries=COUNT", "try this many times; the default is 20, and 0 or inf is no limit"),
            option("--waitretry=SECONDS", "wait at most this long between tries; the default is 10"),
            option("--retry-connrefused", "also try again when a connection is refused"),
            option("--retry-on-http-error=CODES", "also try again after these statuses"),
            option("-T, --timeout=SECONDS", "set both of the following"),
            option("--connect-timeout=SECONDS", "give each connection this long"),
            option("--read-timeout=SECONDS", "bear this much silence; the default is 900"),
            option("--no-check-certificate", "take any certificate"),
            option("--ca-certificate=FILE", "trust only the authorities in this file"),
            option("--secure-protocol=NAME", "auto, TLSv1_2 or TLSv1_3: the least that will do"),
            option("-4, --inet4-only", "use only IPv4"),
            option("-6, --inet6-only", "use only IPv6"),
            option("--no-proxy", "pass over the proxy variables, which are otherwise refused"),
            option("--no-config", "pass over ~/.wgetrc, which is otherwise refused"),
            option("--no-hsts", "keep no list of HTTPS-only hosts, as always"),
            option("-h, --help", "show this help"),
            option("-V, --version", "show the version"),
        ])
        .notes(
            "A request that the policy does not allow ends wget with status 126, and names the grant that it needs. \
             There is no recursion, proxy or FTP.",
        )
        .examples(&[example(
            "touch a.txt; wget -nc http://localhost/a.txt 2>&1",
            "File ‘a.txt’ already there; not retrieving.\n\n",
        )])
        .statuses(2, 3),
    main,
};

pub(crate) const LACKING: Lacking = Lacking {
    letters: "ABDEFHIKLQRXYbdeklmprwx",
    names: "accept accept-regex adjust-extension ask-password background backup-converted backups base bind-address \
        ca-directory certificate certificate-type ciphers compression config convert-links crl-file cut-dirs debug \
        default-page delete-after directories dns-cache dns-timeout domains exclude-directories exclude-domains execute \
        follow-ftp follow-tags force-directories force-html ftp-password ftp-user glob host-directories hsts-file \
        http-keep-alive https-only if-modified-since ignore-case ignore-length ignore-tags include-directories iri \
        keep-session-cookies level limit-rate load-cookies local-encoding mirror netrc page-requisites parent \
        passive-ftp pinnedpubkey prefer-family preserve-permissions private-key protocol-directories proxy-password \
        proxy-user quota random-wait recursive regex-type reject reject-regex rejected-log relative remote-encoding \
        report-speed restrict-file-names retry-on-host-error save-cookies save-headers span-hosts start-pos unlink \
        use-askpass wait warc-file xattr",
};

/// The exit statuses. Of two, the lower is given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Generic = 1,
    File = 3,
    Network,
    Certificate,
    Credentials,
    Server = 8,
}

/// One run of wget.
struct Wget<'r, 'a> {
    run: &'r mut Run<'a>,
    settings: &'r Settings<'a>,
    log: Log<'a>,
    /// The file of `-O`, unless it is standard output.
    document: Option<File<'a>>,
    jar: Jar,
    /// Where Basic credentials have been asked for.
    challenger: Option<Url>,
    has_used_tls: bool,
    files: u64,
    bytes: u64,
    time: Duration,
}

fn main(run: &mut Run) -> Result {
    let (settings, process) = (Settings::read(run)?, run.process);
    let cannot_open = |run: &mut Run, name: &[u8], errno: Errno| {
        run.write_error(format!("{}: {errno}\n", text(name)));
        Error::Exit(Status::Generic as u8)
    };
    let log = settings.log.filter(|log| log.0 != b"-");
    let log =
        log.map(|(name, flags)| File::create(process, name, flags).map_err(|errno| cannot_open(run, name, errno)));
    let log = Log::new(run, &settings, log.transpose()?);
    let mut document = None;
    if let Some(name) = settings.document.filter(|name| *name != b"-") {
        if settings.keeps_existing && process.stat(name).is_ok() {
            log.print(Level::Verbose, &format!("File {} already there; not retrieving.\n", run.quote(name)));
            return Err(Error::Exit(Status::Generic as u8));
        }
        let flags = if settings.continues { OpenFlags::APPEND } else { OpenFlags::TRUNCATE };
        document = Some(File::create(process, name, flags).map_err(|errno| cannot_open(run, name, errno))?);
    }
    let (start, jar) = (process.monotonic(), Jar::default());
    let mut wget = Wget {
        run,
        settings: &settings,
        log,
        document,
        jar,
        challenger: None,
        has_used_tls: false,
        files: 0,
        bytes: 0,
        time: Duration::ZERO,
    };
    settings.urls.iter().try_for_each(|url| wget.fetch(url))?;
    settings.list.into_iter().try_for_each(|list| wget.fetch_listed(list))?;
    if (settings.urls.len() > 1 || settings.list.is_some()) && wget.files > 0 {
        wget.log.summary(process.monotonic() - start, wget.files, wget.bytes, wget.time);
    }
    Ok(())
}

impl Wget<'_, '_> {
    fn fail(&mut self, status: Status) {
        // The generic status yields to any other.
        if self.run.status <= 1 || status != Status::Generic && (status as u8) < self.run.status {
            self.run.status = status as u8;
        }
    }

    fn fetch_listed(&mut self, name: &[u8]) -> Result {
        let list = read_whole(self.run, name).unwrap_or_else(|errno| {
            self.log.print(Level::Brief, &format!("{}: {errno}\n", text(name)));
            Default::default()
        });
        let mut urls =
            list.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|url| !url.is_empty()).peekable();
        if urls.peek().is_none() {
            self.log.print(Level::Brief, &format!("No URLs found in {}.\n", text(name)));
        }
        urls.try_for_each(|url| self.fetch(url))
    }
}
