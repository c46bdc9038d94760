//! When one of our commands does just what the real machine's would, so that `--host` need not start that.

use bstr::ByteSlice;
use tellin_kernel::{Access, Process, STDIN, STDOUT};

use crate::survey::{Use, survey};

/// Set to `real` in a command's environment, it keeps ours from running in the real one's place.
const SETTING: &[u8] = b"TELLIN_COMMANDS";

/// Whether the command's work depends on the locale, or `None` if ours never stands in. Those that tell of the machine,
/// its processes or its clock never do, nor those whose versions differ much, nor `sort`, which must spill to disk.
fn follows_locale(name: &[u8]) -> Option<bool> {
    match name {
        b"b2sum" | b"base32" | b"base64" | b"basename" | b"cat" | b"chmod" | b"cksum" | b"cmp" | b"cp" | b"cut"
        | b"dirname" | b"false" | b"head" | b"ln" | b"md5sum" | b"mkdir" | b"mktemp" | b"mv" | b"paste"
        | b"readlink" | b"realpath" | b"rm" | b"rmdir" | b"sha1sum" | b"sha224sum" | b"sha256sum" | b"sha384sum"
        | b"sha512sum" | b"tail" | b"tee" | b"true" | b"xargs" | b"yes" => Some(false),
        b"awk" | b"comm" | b"expr" | b"find" | b"gawk" | b"grep" | b"join" | b"nl" | b"sed" | b"seq" | b"tr"
        | b"uniq" | b"wc" => Some(true),
        _ => None,
    }
}

/// Whether the variables choose a locale in which the command acts as in C, and speaks English.
fn suits_locale(process: &Process, follows_locale: bool) -> bool {
    let environment = process.env();
    let is_plain = |locale: &[u8]| matches!(locale, b"C" | b"POSIX") || locale.starts_with(b"C.");
    let suits = |locale: &[u8]| locale.is_empty() || is_plain(locale) || (!follows_locale && locale.starts_with(b"en"));
    match environment.get(b"LC_ALL").filter(|locale| !locale.is_empty()) {
        Some(locale) if is_plain(locale) => true,
        _ => environment
            .iter()
            .all(|(name, locale)| !(name.starts_with(b"LC_") || name.starts_with(b"LANG")) || suits(locale)),
    }
}

/// Across filesystems `mv` copies, and ours knows nothing of extended attributes.
fn stays_on_one_device(process: &Process, arguments: &[&[u8]]) -> bool {
    let device = |path: &&[u8]| {
        let directory = path.rfind_byte(b'/').map_or(&b"."[..], |slash| &path[..=slash]);
        process
            .stat(path)
            .ok()
            .filter(|file| file.is_directory())
            .or(process.stat(directory).ok())
            .map(|file| file.device)
    };
    let mut devices = arguments.iter().filter(|word| !word.starts_with(b"-")).map(device);
    devices.next().flatten().is_some_and(|first| devices.all(|other| other == Some(first)))
}

fn has_only_options(arguments: &[&[u8]], letters: &[u8]) -> bool {
    let is_among = |word: &[u8]| word == b"-" || word.iter().all(|letter| letters.contains(letter));
    arguments.iter().filter_map(|word| word.strip_prefix(b"-")).all(is_among)
}

/// Whether ours can run in place of the real program at `path`, as far as can be told before it starts. If it then
/// finds something that it lacks, and has had no effect yet, the real one runs after all.
pub fn replaces(process: &Process, path: &[u8], argv: &[&[u8]]) -> bool {
    let Some(name) = path.strip_prefix(b"/usr/bin/").or_else(|| path.strip_prefix(b"/bin/")) else { return false };
    let (Some(follows_locale), [called, arguments @ ..]) = (follows_locale(name), argv) else { return false };
    // Ours are GNU's, and name themselves without a path. The machine's `/dev/fd` and `/proc/self` are not a child's.
    let is_plain = |word: &&[u8]| {
        *word == b"/dev/null"
            || !["/dev", "/proc", "/sys", "--help", "--version"].iter().any(|part| word.contains_str(part))
    };
    let environment = process.env();
    cfg!(all(target_os = "linux", target_env = "gnu"))
        && *called == name
        && environment.get(SETTING) != Some(b"real")
        && environment.get(b"POSIXLY_CORRECT").is_none()
        && suits_locale(process, follows_locale)
        && arguments.iter().all(is_plain)
        && !process.is_terminal(STDOUT)
        && !(matches!(name, b"rm" | b"mv") && process.is_terminal(STDIN))
        && survey(name, arguments)
            .iter()
            .all(|found| !matches!(found, Use::Unsupported(_) | Use::Invalid(_) | Use::Unknown(_)))
        && match name {
            b"awk" => process.realpath(path).is_ok_and(|real| real.ends_with(b"/gawk")),
            b"cp" => has_only_options(arguments, b"fnvT"),
            b"mv" => has_only_options(arguments, b"fvT") && stays_on_one_device(process, arguments),
            b"tail" => has_only_options(arguments, b"ncqvz+0123456789"),
            // The real one gives the new file the old one's owner and attributes.
            b"sed" => !survey(name, arguments).iter().any(|found| matches!(found, Use::Write(_))),
            // Ours knows no time of birth, and no zone but that in `TZ`.
            b"find" => !arguments.iter().any(|word| {
                ["-newer", "printf", "ls", "-daystart"]
                    .iter()
                    .any(|part| word.starts_with(b"-") && word.contains_str(part))
            }),
            _ => true,
        }
        && process.access(path, Access::EXECUTE).is_ok()
}
