//! The forms of a policy's values. In a limit, `None` stands for `none`.

use std::time::Duration;

use super::MountMode;

type Parsed<T> = Result<T, &'static str>;

/// Splits from the right, so that the host's path may hold colons.
pub(super) fn mount(text: &[u8]) -> Parsed<(&[u8], &[u8], MountMode)> {
    fn split(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
        bytes.iter().rposition(|byte| *byte == b':').map(|colon| (&bytes[..colon], &bytes[colon + 1..]))
    }
    let (paths, mode) = match split(text) {
        Some((paths, b"overlay")) => (paths, MountMode::Overlay),
        Some((paths, b"ro")) => (paths, MountMode::ReadOnly),
        Some((paths, b"rw")) => (paths, MountMode::ReadWrite),
        Some((paths, last)) if !last.starts_with(b"/") && paths.contains(&b':') => {
            return Err("the mode must be overlay, ro or rw");
        }
        _ => (text, MountMode::Overlay),
    };
    let paths = split(paths).filter(|(host, guest)| !host.is_empty() && guest.starts_with(b"/"));
    let (host, guest) = paths.ok_or("expected a host directory and an absolute path, such as .:/repo")?;
    Ok((host, guest, mode))
}

pub(super) fn variable(text: &[u8]) -> Parsed<(&[u8], &[u8])> {
    let equals = text.iter().position(|byte| *byte == b'=').ok_or("expected NAME=VALUE")?;
    Ok((&text[..equals], &text[equals + 1..]))
}

fn limit<T>(text: &str, expected: &'static str, parse: impl FnOnce() -> Option<T>) -> Parsed<Option<T>> {
    if text == "none" { Ok(None) } else { parse().map(Some).ok_or(expected) }
}

pub(super) fn count(text: &str) -> Parsed<Option<u64>> {
    limit(text, "expected a whole number, or none", || text.parse().ok())
}

pub(super) fn seconds(text: &str) -> Parsed<Option<Duration>> {
    limit(text, "expected seconds such as 30 or 0.5, or none", || Duration::try_from_secs_f64(text.parse().ok()?).ok())
}

/// Units are powers of 1,024, in any case, with or without `B` or `iB`.
pub(super) fn size(text: &str) -> Parsed<Option<u64>> {
    limit(text, "expected a size such as 4096, 64K, 256M or 1.5G, or none", || {
        let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let shift = match unit.to_ascii_uppercase().as_str() {
            "" | "B" => return number.parse().ok(),
            "K" | "KB" | "KIB" => 10,
            "M" | "MB" | "MIB" => 20,
            "G" | "GB" | "GIB" => 30,
            "T" | "TB" | "TIB" => 40,
            _ => return None,
        };
        let bytes = number.parse::<f64>().ok()? * (1u64 << shift) as f64;
        (bytes < u64::MAX as f64).then_some(bytes as u64)
    })
}
