//! One network rule: `[METHOD,… ][SCHEME://]HOST[:PORT][/PATH]`.
//!
//! Servers read a path in different ways. So a grant covers a request only if every reading lies inside it, and a
//! denial covers one if any reading might.

use std::net::IpAddr;

use super::address::{destination, is_public};
use super::url::{Site, Url, UrlError, parse_port, percent_decode, split_port, split_scheme};

/// How many layers of percent-encoding are looked through. A path with more is taken to lead anywhere.
const DECODINGS: usize = 3;

#[derive(Clone, Debug)]
enum Hosts {
    Any,
    /// The names that end in this, which starts with a dot.
    Under(String),
    Loopback,
    One(Site),
}

#[derive(Clone, Copy, Debug)]
enum Ports {
    Unstated,
    Any,
    One(u16),
}

#[derive(Clone, Debug)]
pub struct Rule {
    text: String,
    /// Empty for all.
    methods: Vec<String>,
    secure: Option<bool>,
    hosts: Hosts,
    ports: Ports,
    /// With no final slash, so empty for all.
    prefix: String,
}

/// A request, as rules see it.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) method: &'a str,
    pub(super) url: &'a Url,
    /// Whether a header may put another path in place of the URL's.
    pub(super) is_rewritten: bool,
}

/// The segments that the most lenient server would see, or `None` if it might climb.
fn lenient_segments(path: &str) -> Option<Vec<Vec<u8>>> {
    let path = (0..DECODINGS).fold(path.as_bytes().to_vec(), |path, _| percent_decode(&path));
    let segments = path.split(|byte| b"/\\".contains(byte));
    let names = segments.filter_map(|segment| segment.split(|byte| b";\0?#".contains(byte)).next());
    let names =
        names.map(|name| name.trim_ascii().to_ascii_lowercase()).filter(|name| !matches!(name[..], [] | [b'.']));
    let names: Vec<_> = names.collect();
    let is_settled = percent_decode(&path) == path && str::from_utf8(&path).is_ok();
    (is_settled && !names.iter().any(|name| name == b"..")).then_some(names)
}

fn parse_hosts(text: &str) -> Result<Hosts, String> {
    if text == "*" {
        return Ok(Hosts::Any);
    }
    let (domain, is_wild) = text.strip_prefix("*.").map_or((text, false), |domain| (domain, true));
    match Site::parse(domain.as_bytes()) {
        Ok(Site::Name(name)) if is_wild => Ok(Hosts::Under(format!(".{name}"))),
        Ok(Site::Name(name)) if name == "localhost" => Ok(Hosts::Loopback),
        Ok(Site::Address(_)) if is_wild => Err("`*.` must be followed by a domain".to_owned()),
        Ok(Site::Address(_)) if !text.starts_with('[') && text.parse::<IpAddr>().is_err() => {
            Err("write an IPv4 address as four decimal numbers".to_owned())
        }
        Ok(site) => Ok(Hosts::One(site)),
        Err(_) if domain.contains('*') => Err("`*` stands alone, or before a dot and a domain".to_owned()),
        Err(_) if domain.contains(':') && !domain.contains(['[', '@']) => {
            Err("put an IPv6 address in brackets".to_owned())
        }
        Err(error) => Err(error.to_string()),
    }
}

impl Rule {
    /// The error says what is wrong, and does not repeat the text.
    pub fn parse(text: &str) -> Result<Rule, String> {
        let (methods, place) = match text.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            [place] => (Vec::new(), place),
            [methods, place] => (methods.split(',').map(str::to_owned).collect(), place),
            _ => return Err("expected [METHOD,... ][SCHEME://]HOST[:PORT][/PATH]".to_owned()),
        };
        let is_method = |method: &str| !method.is_empty() && method.bytes().all(|byte| byte.is_ascii_uppercase());
        if !methods.iter().all(|method| is_method(method)) || is_method(place) {
            return Err("give methods in capitals with commas between, then a space and the host".to_owned());
        }
        let (secure, place) = match split_scheme(place.as_bytes()) {
            None => (None, place),
            Some((scheme, rest)) if matches!(&*scheme, "http" | "https") && rest.starts_with(b"//") => {
                (Some(scheme == "https"), &place[scheme.len() + 3..])
            }
            Some((scheme, _)) => return Err(UrlError::Scheme(scheme).to_string()),
        };
        let (authority, path) = place.split_at(place.find('/').unwrap_or(place.len()));
        let (host, port) = split_port(authority.as_bytes());
        let hosts = parse_hosts(&authority[..host.len()])?;
        let ports = match port {
            None => Ports::Unstated,
            Some(b"*") => Ports::Any,
            Some(digits) => Ports::One(parse_port(digits).map_err(|error| error.to_string())?),
        };
        let prefix = path.strip_suffix('/').unwrap_or(path);
        if matches!(hosts, Hosts::One(Site::Address(_)))
            && path.len() > 1
            && path[1..].parse::<u8>().is_ok()
            && port.is_none()
        {
            return Err("ranges of addresses are not supported; for a path, end it with a slash".to_owned());
        }
        let is_plain = !prefix.contains(|character: char| character.is_control() || "*?#\\;".contains(character));
        let has_gap = prefix.split('/').skip(1).any(|segment| matches!(segment, "" | "."));
        if !is_plain || has_gap || lenient_segments(prefix).is_none() {
            return Err("the path is a plain prefix, with no wildcard, query, `.`, `..` or empty part".to_owned());
        }
        Ok(Rule { text: text.trim_ascii().to_owned(), methods, secure, hosts, ports, prefix: prefix.to_owned() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it speaks of only some of a server's methods or paths.
    pub(super) fn is_narrow(&self) -> bool {
        !self.methods.is_empty() || !self.prefix.is_empty()
    }

    pub(super) fn allows(&self, Subject { method, url, is_rewritten }: Subject) -> bool {
        let site = url.site();
        let covers_host = match (&self.hosts, site) {
            (Hosts::Any, Site::Name(_)) => !site.is_local_name(),
            (Hosts::Any, Site::Address(address)) => is_public(*address),
            (Hosts::Under(domain), Site::Name(name)) => name.ends_with(domain) && !site.is_local_name(),
            (Hosts::Under(_), Site::Address(_)) => false,
            (Hosts::Loopback, Site::Name(_)) => site.is_local_name(),
            (Hosts::Loopback, Site::Address(address)) => address.is_loopback(),
            (Hosts::One(own), _) => own == site,
        };
        let covers_port = match (self.ports, &self.hosts) {
            (Ports::Any, _) => true,
            (Ports::One(port), _) => port == url.port(),
            (Ports::Unstated, Hosts::Loopback | Hosts::One(Site::Address(_))) if self.secure.is_none() => true,
            (Ports::Unstated, _) => url.has_usual_port(),
        };
        let covers_path = || {
            let mut segments = url.path().split('/').map(|segment| percent_decode(segment.as_bytes()));
            let is_inside = self.prefix.split('/').all(|own| segments.next() == Some(percent_decode(own.as_bytes())));
            is_inside && !is_rewritten && lenient_segments(url.path()).is_some()
        };
        covers_host
            && covers_port
            && self.secure.is_none_or(|secure| secure == url.is_secure())
            && (self.methods.is_empty() || self.methods.iter().any(|own| own == method))
            && (self.prefix.is_empty() || covers_path())
    }

    pub(super) fn denies(&self, Subject { method, url, is_rewritten }: Subject) -> bool {
        let site = url.site();
        let covers_host = match (&self.hosts, site) {
            (Hosts::Any, _) => true,
            (Hosts::Under(domain), _) => matches!(site, Site::Name(name) if name.ends_with(domain)),
            (Hosts::Loopback, Site::Name(_)) => site.is_local_name(),
            (Hosts::Loopback, Site::Address(address)) => {
                destination(*address).is_loopback() || address.is_unspecified()
            }
            (Hosts::One(Site::Address(own)), Site::Address(address)) => destination(*own) == destination(*address),
            (Hosts::One(own), _) => own == site,
        };
        let covers_path = || match (lenient_segments(url.path()), lenient_segments(&self.prefix)) {
            (Some(path), Some(prefix)) => is_rewritten || path.starts_with(&prefix),
            _ => true,
        };
        covers_host
            && !matches!(self.ports, Ports::One(port) if port != url.port())
            && self.secure.is_none_or(|secure| secure == url.is_secure())
            && (self.methods.is_empty() || self.methods.iter().any(|own| own.eq_ignore_ascii_case(method)))
            && (self.prefix.is_empty() || covers_path())
    }
}
