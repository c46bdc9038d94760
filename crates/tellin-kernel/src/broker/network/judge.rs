//! What the policy says of a request.

use std::net::IpAddr;
use std::sync::Arc;

use super::address::is_public;
use super::rule::{Rule, Subject};
use super::{Client, Site, Url};
use crate::{Capability, Need, Verdict};

/// The network's part of the grants. The default reaches nothing.
#[derive(Clone, Default)]
pub struct Network {
    pub allowed: Vec<Rule>,
    pub denied: Vec<Rule>,
    pub client: Option<Arc<dyn Client>>,
    /// Whether `allowed` are the hosts that packages may come from.
    pub is_for_packages: bool,
}

/// The text as one word for a shell.
fn quoted(text: &str) -> String {
    if text.contains([' ', '*', '[']) { format!("'{text}'") } else { text.to_owned() }
}

/// The need for a request. Its grant is for the whole server.
pub fn need(method: &str, url: &Url) -> Need {
    let is_public_name = matches!(url.site(), Site::Name(_)) && !url.site().is_local_name();
    let port = if is_public_name && url.has_usual_port() { String::new() } else { format!(":{}", url.port()) };
    let grant = format!("--allow-net {}", quoted(&format!("{}{port}", url.site())));
    Need { capability: Capability::Network, subject: format!("{method} {url}"), grant }
}

impl Network {
    /// Like [`need`], with the flag that widens these rules.
    pub(super) fn need(&self, method: &str, url: &Url) -> Need {
        let need = need(method, url);
        if !self.is_for_packages {
            return need;
        }
        Need { capability: Capability::Package, grant: need.grant.replacen("--allow-net", "--allow-pkg", 1), ..need }
    }

    /// Judges a URL by its own host, before any look-up. Nothing is asked, noticed or sent.
    pub fn judge(&self, method: &str, url: &Url) -> Verdict {
        self.verdict(Subject { method, url, is_rewritten: false }, false)
    }

    /// `needs_no_grant` leaves only the denials to speak.
    pub(super) fn verdict(&self, subject: Subject, needs_no_grant: bool) -> Verdict {
        match self.denied.iter().find(|rule| rule.denies(subject)) {
            Some(rule) => Verdict::Denied(format!("--deny-net {}", quoted(rule.text()))),
            None if needs_no_grant || self.allowed.iter().any(|rule| rule.allows(subject)) => Verdict::Allowed,
            None => Verdict::Open,
        }
    }

    pub(super) fn has_narrow_rule(&self) -> bool {
        self.allowed.iter().chain(&self.denied).any(Rule::is_narrow)
    }
}

/// Whether the grant for a name covers an address that the name has.
pub(super) fn comes_with_name(site: &Site, address: IpAddr) -> bool {
    is_public(address) || site.is_local_name() && address.is_loopback()
}
