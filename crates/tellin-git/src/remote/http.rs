//! git's smart HTTP, in version 0 of the protocol. Every request goes through the broker.

use tellin_kernel::network::{HttpError, HttpRequest, Transfer, Url, percent_decode};
use tellin_kernel::{DENIED_STATUS, Wait};

use super::{Connection, Offered, Route, Update, anonymous};
use crate::history::Walk;
use crate::prelude::*;

const MOST_REDIRECTS: usize = 10;
/// How many of our newest commits the server is told of, beside the tips.
const RECENT_COMMITS: usize = 256;
const FLUSH: &[u8] = b"0000";

pub(super) struct Server {
    /// With no last slash, and no password.
    base: Vec<u8>,
    /// The value for `Authorization`, if the URL had a user.
    credentials: Option<Vec<u8>>,
    capabilities: Vec<u8>,
}

fn packet(text: &[u8]) -> Vec<u8> {
    cat![format!("{:04x}", text.len() + 4), text]
}

/// A response, as the protocol's packets.
struct Packets<'a> {
    git: &'a Git<'a>,
    server: &'a Server,
    transfer: Transfer<'a>,
    buffer: Vec<u8>,
    done: usize,
}

impl Packets<'_> {
    fn take(&mut self, count: usize) -> Result<&[u8]> {
        while self.buffer.len() < self.done + count {
            self.buffer.drain(..std::mem::take(&mut self.done));
            let piece = self.transfer.read(Wait::FOREVER).map_err(|error| self.server.failure(self.git, error))?;
            self.buffer.extend(piece.ok_or_else(|| fatal!["the remote end hung up unexpectedly"])?);
        }
        self.done += count;
        Ok(&self.buffer[self.done - count..self.done])
    }

    /// `None` at a flush.
    fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let digits = self.take(4)?;
        let length = str::from_utf8(digits).ok().and_then(|digits| usize::from_str_radix(digits, 16).ok());
        let length = length
            .ok_or_else(|| fatal!["protocol error: bad line length character: ", digits.escape_ascii().to_string()])?;
        match length.checked_sub(4).map(|length| self.take(length)).transpose()? {
            Some([b'E', b'R', b'R', b' ', message @ ..]) => Err(fatal!["remote error: ", message.trim_ascii()]),
            packet => Ok(packet.map(<[u8]>::to_vec)),
        }
    }

    /// Gives `write` the data of the first band, and shows the user the others.
    fn bands(&mut self, mut first: Option<Vec<u8>>, write: &mut dyn FnMut(&[u8]) -> Result) -> Result {
        while let Some(packet) = first.take().map_or_else(|| self.next(), |first| Ok(Some(first)))? {
            match packet.split_first() {
                Some((1, data)) => write(data)?,
                Some((2, text)) => text.lines().for_each(|line| tell!(self.git, "remote: ", line)),
                _ => return Err(fatal!["remote error: ", packet.get(1..).map(<[u8]>::trim_ascii)]),
            }
        }
        Ok(())
    }
}

impl Server {
    fn failure(&self, git: &Git, error: HttpError) -> Error {
        let cause = match error {
            HttpError::Denied(denial) => return (tell!(git, "git: ", denial.0), Error::Exit(DENIED_STATUS)).1,
            HttpError::System(errno) => return errno.into(),
            HttpError::Refused(what) => format!("cannot send {what}"),
            HttpError::Failed(failure) => failure.to_string(),
        };
        fatal!["unable to access '", self.base, "/': ", cause]
    }

    fn has(&self, capability: &str) -> bool {
        self.capabilities.split_str(" ").any(|own| own == capability.as_bytes())
    }

    /// Those that it has of these, each after a space.
    fn shared(&self, wanted: &[&str]) -> Vec<u8> {
        wanted.iter().filter(|name| self.has(name)).flat_map(|name| cat![" ", name]).collect()
    }

    /// With no body, it asks for the references. The inner error is where a redirect leads.
    fn request<'a>(
        &'a self,
        git: &'a Git<'a>,
        service: &str,
        body: Option<&[u8]>,
    ) -> Result<Result<Packets<'a>, String>> {
        let text = cat![self.base, if body.is_some() { "/" } else { "/info/refs?service=" }, service];
        let url =
            Url::parse(&text).map_err(|error| fatal!["unable to access '", self.base, "/': ", error.to_string()])?;
        let mut request = HttpRequest::new(if body.is_some() { "POST" } else { "GET" }, url.clone());
        request.add("User-Agent", "git/2.47.3 (tellin)");
        self.credentials.iter().for_each(|value| request.add("Authorization", value));
        git.config
            .all("http.extraheader")
            .filter_map(|line| line.split_once_str(":"))
            .for_each(|(name, value)| request.add(name, value.trim_ascii()));
        if let Some(body) = body {
            request.add("Content-Type", format!("application/x-{service}-request"));
            request.add("Content-Length", body.len().to_string());
        }
        let exchange = || {
            let mut transfer = git.process.http(&request, Wait::FOREVER, |_| {})?;
            let mut pieces = body.unwrap_or_default().chunks(1 << 16);
            while let Some(piece) = pieces.next()
                && transfer.send(piece, Wait::FOREVER)?
            {}
            let mut head = transfer.head(Wait::FOREVER)?;
            while head.is_interim() {
                head = transfer.head(Wait::FOREVER)?;
            }
            Ok((transfer, head))
        };
        let (transfer, head) = exchange().map_err(|error| self.failure(git, error))?;
        match (head.status(), head.value("location")) {
            (200, _) if head.value("content-type").is_some_and(|kind| kind.starts_with(b"application/x-git-")) => {
                Ok(Ok(Packets { git, server: self, transfer, buffer: Vec::new(), done: 0 }))
            }
            (200, _) => Err(fatal![self.base, " is not a repository that is served by git's smart HTTP"]),
            (301..=303 | 307 | 308, Some(location)) if body.is_none() => Ok(Err(url.join(location))),
            (401, _) => Err(fatal!["Authentication failed for '", self.base, "/'"]),
            (404, _) => Err(fatal!["repository '", self.base, "/' not found"]),
            (status, _) => Err(fatal![
                "unable to access '",
                self.base,
                "/': The requested URL returned error: ",
                u32::from(status)
            ]),
        }
    }

    fn post<'a>(&'a self, git: &'a Git<'a>, service: &str, body: &[u8]) -> Result<Packets<'a>> {
        self.request(git, service, Some(body))?.map_err(|_| fatal!["unexpected redirect"])
    }

    /// Gives the commits whose parents `git` lacks afterwards.
    pub(super) fn fetch(&self, git: &Git, wanted: &[Id], known: &[Id], depth: Option<usize>) -> Result<HashSet<Id>> {
        if !self.has("side-band-64k") || depth.is_some() && !self.has("shallow") {
            return Err(unsupported!["a server without side-band-64k, or without shallow clones"]);
        }
        let (mut shallow, mut capabilities) = (
            git.store.shallow().clone(),
            self.shared(&["multi_ack_detailed", "side-band-64k", "ofs-delta", "no-progress"]),
        );
        let mut lines =
            Vec::from_iter(wanted.iter().map(|id| packet(&cat!["want ", id, std::mem::take(&mut capabilities), "\n"])));
        lines.extend(
            shallow
                .iter()
                .map(|id| packet(&cat!["shallow ", id, "\n"]))
                .chain(depth.map(|depth| packet(&cat!["deepen ", depth, "\n"]))),
        );
        let mut walk = Walk::between(git, known, &[])?;
        let recent = std::iter::from_fn(|| walk.next().transpose())
            .take(RECENT_COMMITS)
            .map(|step| step.map(|step| step.commit.id))
            .collect::<Result<Vec<_>>>()?;
        lines.push(FLUSH.to_vec());
        lines.extend(
            BTreeSet::from_iter(known.iter().chain(&recent))
                .into_iter()
                .map(|id| packet(&cat!["have ", id, "\n"]))
                .chain([packet(b"done\n")]),
        );
        let mut packets = self.post(git, "git-upload-pack", &lines.concat())?;
        let first = loop {
            let Some(line) = packets.next()? else { continue };
            match line.trim_ascii().split_once_str(" ").map(|(word, rest)| (word, parse_id(rest))) {
                _ if matches!(line[..], [1..=3, ..]) => break line,
                Some((b"shallow", Some(id))) => drop(shallow.insert(id)),
                Some((b"unshallow", Some(id))) => drop(shallow.remove(&id)),
                _ => {}
            }
        };
        git.store.receive(|write| packets.bands(Some(first), write)).map(|()| shallow)
    }

    pub(super) fn push(&self, git: &Git, updates: &mut [Update], objects: &[Id]) -> Result {
        let (mut body, mut capabilities) =
            (Buffer::new(), cat!["\0", self.shared(&["report-status", "side-band-64k"])]);
        if !self.has("report-status") || !self.has("side-band-64k") {
            return Err(unsupported!["a server without report-status and side-band-64k"]);
        }
        git.store.shallow().iter().try_for_each(|id| body.extend(&packet(&cat!["shallow ", id, "\n"])))?;
        updates.iter().try_for_each(|update| {
            body.extend(&packet(&cat![
                update.old,
                " ",
                update.new,
                " ",
                update.name,
                std::mem::take(&mut capabilities)
            ]))
        })?;
        body.extend(FLUSH)?;
        updates
            .iter()
            .any(|update| update.new != NULL)
            .then(|| git.store.send(objects, &mut |bytes| Ok(body.extend(bytes)?)))
            .transpose()?;
        let mut report = Buffer::new();
        self.post(git, "git-receive-pack", &body)?.bands(None, &mut |bytes| Ok(report.extend(bytes)?))?;
        // The report is packets too, each of one line.
        for update in updates {
            let mut verdicts = report.lines().filter_map(|line| line.get(4..)?.split_once_str(" "));
            update.refusal = match verdicts.find_map(|(word, rest)| {
                Some((word, rest.strip_prefix(&update.name[..]).filter(|reason| matches!(reason, [] | [b' ', ..]))?))
            }) {
                Some((b"ok", _)) => None,
                verdict => Some(
                    verdict.map_or(&b"remote failed to report status"[..], |verdict| verdict.1.trim_ascii()).to_vec(),
                ),
            };
        }
        Ok(())
    }
}

fn advertisement(mut packets: Packets) -> Result<(Vec<Offered>, Vec<u8>)> {
    while packets.next()?.is_some() {}
    let (mut references, mut capabilities, mut charge) = (Vec::<Offered>::new(), Vec::new(), Charge::noted(0));
    while let Some(line) = packets.next()? {
        charge.grow(line.len() + 80)?;
        let (line, rest) = line.trim_ascii_end().split_once_str("\0").unwrap_or((line.trim_ascii_end(), b""));
        capabilities.extend(rest);
        if capabilities.contains_str("object-format=sha256") {
            return Err(unsupported!["a repository with the extension objectformat = sha256"]);
        }
        let Some((Some(id), name)) = line.split_once_str(" ").map(|(hex, name)| (parse_id(hex), name)) else {
            continue;
        };
        match (name.strip_suffix(b"^{}"), references.last_mut()) {
            (Some(name), Some(last)) if last.name == name => last.peeled = Some(id),
            _ => {
                references.extend(
                    (name == b"HEAD" || name.starts_with(b"refs/") && crate::references::is_valid(name))
                        .then(|| Offered { name: name.to_vec(), id, peeled: None }),
                )
            }
        }
    }
    Ok((references, capabilities))
}

pub(super) fn open<'p>(git: &Git<'p>, url: &[u8], pushes: bool) -> Result<Connection<'p>> {
    let (service, first) = (if pushes { "git-receive-pack" } else { "git-upload-pack" }, Url::parse(url).ok());
    let user =
        first.as_ref().and_then(Url::userinfo).map(|user| cat![percent_decode(user), when(!user.contains(&b':'), ":")]);
    let base = anonymous(url).trim_end_with(|letter| letter == '/').to_vec();
    let mut server = Server {
        base,
        credentials: user.map(|user| cat!["Basic ", data_encoding::BASE64.encode(&user)]),
        capabilities: Vec::new(),
    };
    for _ in 0..MOST_REDIRECTS {
        let answer = server.request(git, service, None)?.map(advertisement);
        let location = match answer {
            Err(location) => location,
            Ok(found) => {
                let references;
                (references, server.capabilities) = found?;
                let head = server
                    .capabilities
                    .split_str(" ")
                    .find_map(|word| word.strip_prefix(b"symref=HEAD:"))
                    .filter(|name| name.starts_with(b"refs/heads/") && crate::references::is_valid(name));
                return Ok(Connection { references, head: head.map(<[u8]>::to_vec), route: Route::Http(server) });
            }
        };
        let is_same_origin = Url::parse(location.as_bytes())
            .is_ok_and(|next| first.as_ref().is_some_and(|first| next.has_same_origin(first)));
        if !is_same_origin && git.config.get("http.extraheader").is_some() {
            return Err(fatal!["refusing to send http.extraHeader on to another site"]);
        }
        server.credentials = server.credentials.filter(|_| is_same_origin);
        server.base = location
            .rsplit_once("/info/refs")
            .ok_or_else(|| fatal!["unable to update url base from redirection"])?
            .0
            .into();
    }
    Err(fatal!["unable to access '", anonymous(url), "': too many redirects"])
}
