//! The flags for the network.

use clap::{Arg, ArgAction, ArgMatches};
use tellin::Policy;

use crate::flags::setting;

/// The policy reads the values, since clap would repeat a malformed secret in its error.
pub(crate) fn flags() -> [Arg; 3] {
    [
        setting("allow-net", "HOST[:PORT]", "Allow HTTP and HTTPS; also '*.example.com' or 'GET,HEAD example.com/v1/'"),
        setting("deny-net", "HOST[:PORT]", "Refuse these requests, whatever allows them"),
        setting("secret", "RULE", "Add a hidden header, as in 'https://HOST Authorization: Bearer $HOST_VARIABLE'"),
    ]
    .map(|flag| flag.action(ArgAction::Append))
}

pub(crate) fn grant(matches: &ArgMatches, mut policy: Policy) -> Policy {
    let all = |name| matches.get_many::<String>(name).into_iter().flatten().map(String::as_str);
    policy = all("allow-net").fold(policy, Policy::allow_net);
    policy = all("deny-net").fold(policy, Policy::deny_net);
    all("secret").fold(policy, Policy::secret_from_env)
}
