//! The arguments and variables that a program starts with.

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use tellin_kernel::host_program::Launch;
use tellin_kernel::{DEFAULT_PATH, Errno, Result};

use super::exposure::Surroundings;
use super::layout::{Layout, View};
use super::{as_bytes, as_path};

/// Variables by which the loader, the C library or a wrapper script would run code of the script's choosing, in any
/// program. A star stands for any ending.
const WITHHELD: &str = "LD_* GCONV_PATH GLIBC_TUNABLES LOCPATH NLSPATH OPENSSL_CONF OPENSSL_CONF_INCLUDE \
    OPENSSL_ENGINES OPENSSL_MODULES BASH_ENV BASH_LOADABLES_PATH PYENV_HOOK_PATH RBENV_HOOK_PATH";
/// The same, but a shell may export them without meaning them for this program, so nothing is said.
const DROPPED: &str = "PATH BASH_FUNC_* BASHOPTS SHELLOPTS PS4";
/// The same for each interpreter, and the programs that get them anyway, because running code is their job.
const INTERPRETERS: [(&str, &str); 5] = [
    ("PYTHONPATH PYTHONHOME PYTHONUSERBASE PYTHONINSPECT", "python* pypy* pytest pip* uv poetry tox"),
    ("NODE_OPTIONS NODE_PATH", "node npm npx pnpm yarn"),
    ("PERL5OPT PERL5LIB PERLLIB PERL5DB", "perl prove"),
    ("RUBYOPT RUBYLIB", "ruby bundle rake"),
    ("JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS", "java mvn gradle"),
];
const RUNNERS: &str = "make just cargo sh bash";
/// These choose among the installed versions of a toolchain. A path would choose any program.
const VERSIONS: [&str; 3] = ["RUSTUP_TOOLCHAIN", "PYENV_VERSION", "RBENV_VERSION"];

fn is_among(name: &[u8], patterns: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start.as_bytes()),
        None => name == pattern.as_bytes(),
    })
}

fn is_withheld(program: &[u8], name: &[u8], value: &[u8]) -> bool {
    let loads_code = |(variables, own): &(&str, &str)| {
        is_among(name, variables) && !is_among(program, own) && !is_among(program, RUNNERS)
    };
    is_among(name, WITHHELD)
        || INTERPRETERS.iter().any(loads_code)
        || VERSIONS.iter().any(|version| version.as_bytes() == name) && value.contains(&b'/')
}

fn terminated(bytes: Vec<u8>) -> Result<CString> {
    CString::new(bytes).or(Err(Errno::EINVAL))
}

/// The program's variables, and the names of those that it does not get.
pub(super) fn variables(
    launch: &Launch,
    surroundings: &Surroundings,
    layout: &Layout,
) -> Result<(Vec<CString>, Vec<String>)> {
    // An empty one would mean the working directory.
    let search_path = std::env::join_paths(&surroundings.search_path).ok().filter(|path| !path.is_empty());
    let search_path = search_path.map_or_else(|| DEFAULT_PATH.into(), OsStringExt::into_vec);
    let homes = surroundings.toolchain_homes.iter().map(|(name, home)| (name.as_bytes(), as_bytes(home).to_vec()));
    let mut given: Vec<(&[u8], Vec<u8>)> = [(&b"PATH"[..], search_path)].into_iter().chain(homes).collect();
    let (fixed, mut withheld) = (given.len(), Vec::new());
    for (name, value) in launch.environment.iter().filter(|(name, _)| !is_among(name, DROPPED)) {
        match given[..fixed].iter().find(|(known, _)| known == name) {
            Some((_, own)) if own == value => {}
            None if !name.contains(&b'=') && !is_withheld(&launch.name, name, value) => {
                let parts: Vec<_> = value.split(|byte| *byte == b':').map(|part| translate(layout, part)).collect();
                given.push((name, parts.join(&b':')));
            }
            _ => withheld.push(String::from_utf8_lossy(name).into_owned()),
        }
    }
    let versions = VERSIONS.iter().filter_map(|name| Some((name.as_bytes(), std::env::var_os(name)?.into_vec())));
    let temporary = (layout.view == View::Plain).then(|| (&b"TMPDIR"[..], layout.outward(b"/tmp")));
    for (name, value) in versions.chain(temporary) {
        if given.iter().all(|(known, _)| *known != name) {
            given.push((name, value));
        }
    }
    let variables = given.into_iter().map(|(name, value)| terminated([name, b"=", &value].concat()));
    Ok((variables.collect::<Result<_>>()?, withheld))
}

/// `first` is the program's own name.
pub(super) fn arguments(first: &[u8], launch: &Launch, layout: &Layout) -> Result<Vec<CString>> {
    let rest = launch.arguments.iter().map(|argument| {
        let option = match argument.as_slice() {
            [b'-', b'A'..=b'Z' | b'a'..=b'z', b'/', ..] => 2,
            [b'/', ..] => 0,
            _ => {
                let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
                let name = argument.iter().take_while(is_name).count();
                if argument.get(name) == Some(&b'=') { name + 1 } else { 0 }
            }
        };
        [&argument[..option], &translate(layout, &argument[option..])].concat()
    });
    [first.to_vec()].into_iter().chain(rest).map(terminated).collect()
}

/// Where the stage is not the program's root, a word that names something in one of the sandbox's directories is
/// given as the path in the stage. The root itself is not such a directory: `/` and `/word` are too often just text.
fn translate(layout: &Layout, word: &[u8]) -> Vec<u8> {
    let path = as_path(word);
    let top = path.ancestors().find(|above| above.parent() == Some(Path::new("/")));
    let is_path = layout.view == View::Plain && top.is_some_and(|top| layout.on_host(top).symlink_metadata().is_ok());
    if is_path { layout.outward(word) } else { word.to_vec() }
}
