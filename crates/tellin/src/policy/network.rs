//! Grants for HTTP and HTTPS, and the secrets that go with them.

use std::fmt;
use std::sync::Arc;

use tellin_host::Secret;
use tellin_kernel::Errno;
use tellin_kernel::network::{Client, Network, Rule};

use crate::{Error, Policy};

#[derive(Clone, Default)]
pub(crate) struct NetworkPolicy {
    pub(super) allowed: Vec<Rule>,
    pub(super) denied: Vec<Rule>,
    secrets: Vec<Secret>,
    authorities: Vec<Vec<u8>>,
    stub: Option<Arc<dyn Client>>,
    /// The first thing that was malformed, which fails the build.
    error: Option<Error>,
}

impl fmt::Debug for NetworkPolicy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [allowed, denied] =
            [&self.allowed, &self.denied].map(|rules| rules.iter().map(Rule::text).collect::<Vec<_>>());
        let mut fields = formatter.debug_struct("Network");
        fields
            .field("allowed", &allowed)
            .field("denied", &denied)
            .field("secrets", &self.secrets)
            .finish_non_exhaustive()
    }
}

fn invalid(message: String) -> Error {
    Error::new(Errno::EINVAL, message)
}

/// Reads one grant or denial.
pub(super) fn parse_rule(text: &str) -> Result<Rule, Error> {
    // What stands before an `@` may be a password.
    let shown = text.rsplit_once('@').map_or(text.to_owned(), |(_, host)| format!("...@{host}"));
    Rule::parse(text).map_err(|reason| invalid(format!("invalid network rule `{shown}': {reason}")))
}

/// Reads one secret. With no `value`, it comes from the host's variable.
fn parse_secret(rule: &str, value: Option<&[u8]>) -> Result<Secret, Error> {
    Secret::parse(rule, value).map_err(|reason| invalid(format!("invalid secret: {reason}")))
}

/// Gives at once the error that would fail the build.
pub(super) fn checked<E: From<Error>>(policy: Policy) -> Result<Policy, E> {
    policy.network.error.clone().map_or(Ok(policy), |error| Err(error.into()))
}

impl NetworkPolicy {
    fn accept<T>(&mut self, parsed: Result<T, Error>) -> Option<T> {
        parsed.map_err(|error| _ = self.error.get_or_insert(error)).ok()
    }

    /// The rules alone, with no client: [`Network::judge`] then tells what they say of a URL.
    pub(crate) fn rules(&self) -> Result<Network, Error> {
        let rules = || Ok(Network { allowed: self.allowed.clone(), denied: self.denied.clone(), ..Network::default() });
        self.error.clone().map_or_else(rules, Err)
    }

    pub(crate) fn to_kernel(&self) -> Result<Network, Error> {
        let rules = self.rules()?;
        Ok(Network { client: if self.stub.is_some() { self.stub.clone() } else { self.client()? }, ..rules })
    }

    #[cfg(feature = "http")]
    fn client(&self) -> Result<Option<Arc<dyn Client>>, Error> {
        let client = tellin_host::HttpClient::new(self.secrets.clone(), &self.authorities);
        Ok(Some(Arc::new(client.ok_or_else(|| invalid("cannot trust text that holds no PEM certificate".to_owned()))?)))
    }

    #[cfg(not(feature = "http"))]
    fn client(&self) -> Result<Option<Arc<dyn Client>>, Error> {
        if self.allowed.is_empty() && self.secrets.is_empty() && self.authorities.is_empty() {
            return Ok(None);
        }
        Err(Error::new(Errno::ENOTSUP, "cannot grant the network: tellin was built without `http`".to_owned()))
    }
}

impl Policy {
    /// Lets HTTP and HTTPS requests through that match `rule`: `[METHOD,… ][SCHEME://]HOST[:PORT][/PATH]`.
    ///
    /// The host is a name, `*.domain`, `*`, `localhost` or an address. With no port, a name has 80 for HTTP and 443
    /// for HTTPS, and an address or `localhost` has all. A private or loopback address is reached only if a rule
    /// names it. The manual's `network` page has the details. A malformed rule fails
    /// [`build`](crate::SandboxBuilder::build).
    ///
    /// ```
    /// use tellin::{Policy, Sandbox};
    ///
    /// let policy = Policy::new().allow_net("*.example.com").allow_net("GET,HEAD https://example.org/v1/");
    /// assert!(Sandbox::builder().policy(policy).build().is_ok());
    /// assert!(Sandbox::builder().policy(Policy::new().allow_net("example.*")).build().is_err());
    /// ```
    pub fn allow_net(mut self, rule: &str) -> Policy {
        let rule = self.network.accept(parse_rule(rule));
        self.network.allowed.extend(rule);
        self
    }

    /// Refuses the requests that match `rule`, whatever allows them. It has the form of [`Policy::allow_net`], but
    /// with no port it covers all, and an address also covers the names that lead to it.
    pub fn deny_net(mut self, rule: &str) -> Policy {
        let rule = self.network.accept(parse_rule(rule));
        self.network.denied.extend(rule);
        self
    }

    /// Adds a header to each request for one origin, outside the sandbox, and masks `value` in every response.
    ///
    /// `rule` is `ORIGIN HEADER: TEXT`, and `value` takes the place of the one `$NAME` in its text. The origin still
    /// needs a grant.
    ///
    /// ```
    /// let policy = tellin::Policy::new().secret("https://api.example.com Authorization: Bearer $TOKEN", "t0ps3cret");
    /// assert!(!format!("{policy:?}").contains("t0ps3cret"));
    /// ```
    pub fn secret(self, rule: &str, value: impl AsRef<[u8]>) -> Policy {
        self.with_secret(rule, Some(value.as_ref()))
    }

    /// Like [`Policy::secret`], with the value that the host's variable `NAME` has now. It must be set.
    pub fn secret_from_env(self, rule: &str) -> Policy {
        self.with_secret(rule, None)
    }

    fn with_secret(mut self, rule: &str, value: Option<&[u8]>) -> Policy {
        let secret = self.network.accept(parse_secret(rule, value));
        self.network.secrets.extend(secret);
        self
    }

    /// Trusts the certificate authorities in this PEM text, beside the host's own.
    pub fn trust_certificates(mut self, pem: impl AsRef<[u8]>) -> Policy {
        self.network.authorities.push(pem.as_ref().to_vec());
        self
    }

    /// The bytes that the body of one response may have, before and after decompression. The default is 64 MiB.
    pub fn download(mut self, bytes: impl Into<Option<u64>>) -> Policy {
        self.limits.download = bytes.into();
        self
    }

    /// Stands in for the resolver and the connections, so that a test of the rules can reach nothing.
    #[cfg(feature = "_stubs")]
    #[doc(hidden)]
    pub fn stub_network(mut self, client: Arc<dyn Client>) -> Policy {
        self.network.stub = Some(client);
        self
    }
}
