//! The policy on packages, which `pkg` installs.

use tellin_kernel::network::{Network, Rule};
use tellin_kernel::packages::Packages;

use super::network::parse_rule;
use crate::journal::Setting;
use crate::{Error, Policy};

/// What stands for "any host". As for every request, a private address is reached only if a rule names it.
const ANY_HOST: [&str; 2] = ["*:*", "localhost"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PackagePolicy {
    is_enabled: bool,
    hosts: Option<Vec<String>>,
    most_bytes: Option<u64>,
    most_installed: Option<u64>,
}

impl Default for PackagePolicy {
    fn default() -> PackagePolicy {
        let Packages { is_enabled, most_bytes, most_installed, .. } = Packages::default();
        PackagePolicy { is_enabled, hosts: None, most_bytes, most_installed }
    }
}

impl PackagePolicy {
    /// The denials and the client are those of `network`.
    pub(super) fn to_kernel(&self, network: &Network) -> Result<Packages, Error> {
        let allowed: Result<Vec<Rule>, Error> = match &self.hosts {
            Some(hosts) => hosts.iter().map(|host| parse_rule(host)).collect(),
            None if self.is_enabled => ANY_HOST.into_iter().map(parse_rule).collect(),
            None => return Ok(Packages::default()),
        };
        let network = Network { allowed: allowed?, is_for_packages: true, ..network.clone() };
        let PackagePolicy { is_enabled, most_bytes, most_installed, .. } = *self;
        Ok(Packages { is_enabled, network, most_bytes, most_installed })
    }

    pub(super) fn get(&self, key: &str) -> Vec<String> {
        let limit = |limit: Option<u64>| vec![limit.map_or("none".to_owned(), |limit| limit.to_string())];
        match key {
            "packages" => vec![self.is_enabled.to_string()],
            "package-size" => limit(self.most_bytes),
            "package-count" => limit(self.most_installed),
            _ => self.hosts.clone().unwrap_or_default(),
        }
    }

    /// The hosts are left out, since a journal holds each verdict on them.
    pub(crate) fn setting(&self) -> Option<Setting> {
        self.is_enabled.then_some(Setting::Packages(self.most_bytes, self.most_installed))
    }
}

impl Policy {
    /// Enables packages, and adds `host` to those that they may come from. It has the form of a rule of
    /// [`Policy::allow_net`], but serves only `pkg install`.
    ///
    /// ```
    /// use tellin::{Policy, Sandbox};
    ///
    /// let mut sandbox = Sandbox::builder().policy(Policy::new().allow_pkg("packages.example.com")).build()?;
    /// assert!(sandbox.run("pkg install https://example.org/a.wasm").stderr_text().starts_with("E_PKG_HOST_DENIED"));
    /// # Ok::<(), tellin::Error>(())
    /// ```
    pub fn allow_pkg(self, host: &str) -> Policy {
        self.packages(true).package_hosts([host])
    }

    /// Whether `pkg` may install and remove packages. The default is that it may not.
    pub fn packages(mut self, is_enabled: bool) -> Policy {
        self.packages.is_enabled = is_enabled;
        self
    }

    /// Adds to the hosts that packages may come from, without enabling them. Until there is a list, even an empty one,
    /// any public host will do, and so will this machine.
    pub fn package_hosts(mut self, hosts: impl IntoIterator<Item = impl AsRef<str>>) -> Policy {
        self.packages.hosts.get_or_insert_default().extend(hosts.into_iter().map(|host| host.as_ref().to_owned()));
        self
    }

    /// The bytes that one package may have. The default is 5 MiB.
    pub fn package_size(mut self, bytes: impl Into<Option<u64>>) -> Policy {
        self.packages.most_bytes = bytes.into();
        self
    }

    /// How many packages may be installed at once. The default is 100.
    pub fn package_count(mut self, count: impl Into<Option<u64>>) -> Policy {
        self.packages.most_installed = count.into();
        self
    }
}
