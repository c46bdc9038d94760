//! The methods on files. With `asScript`, they have only a script's rights.

use serde_json::{Value, json};
use tellin::{FileKind, Sandbox};

use crate::methods::{done, unknown};
use crate::{Answer, Fault, Params, json};

pub(crate) fn call(
    sandbox: &mut Sandbox,
    method: &str,
    mut params: Params,
    data: Option<Vec<u8>>,
) -> Result<Answer, Fault> {
    let (is_bound, path) = (params.switch("asScript")?, params.required("path")?);
    let act = |sandbox: &mut Sandbox| act(sandbox, method, &path, params, data);
    if is_bound { sandbox.as_script(act) } else { act(sandbox) }
}

fn act(
    sandbox: &mut Sandbox,
    method: &str,
    path: &str,
    mut params: Params,
    data: Option<Vec<u8>>,
) -> Result<Answer, Fault> {
    if method == "files.edit" {
        let (old, new, is_all) = (params.required("old")?, params.required("new")?, params.switch("all")?);
        return params.finish().and_then(|()| edit(sandbox, path, &old, &new, is_all));
    }
    let mode = (method == "files.chmod").then(|| params.number("mode")).transpose()?.flatten();
    params.finish()?;
    match method {
        "files.read" => Ok(sandbox.read_file(path)?.into()),
        "files.write" => done(sandbox.write_file(path, data.ok_or_else(|| Fault::invalid("data is required"))?)),
        "files.mkdir" => done(sandbox.create_dir_all(path)),
        "files.rm" => done(sandbox.remove(path)),
        "files.chmod" => {
            let mode =
                mode.filter(|mode| *mode <= 0o7777).ok_or_else(|| Fault::invalid("mode must be up to 0o7777"))?;
            done(sandbox.set_mode(path, mode as u32))
        }
        "files.stat" => {
            let (metadata, name) = (sandbox.metadata(path)?, path.rsplit('/').find(|name| !name.is_empty()));
            let mut entry = json!({"name": name.unwrap_or("/"), "type": kind(metadata.kind), "size": metadata.size});
            (entry["mode"], entry["modified"]) = (metadata.mode.into(), json::milliseconds(metadata.modified));
            Ok(entry.into())
        }
        "files.list" => {
            let mut entries = Vec::new();
            for entry in sandbox.read_dir(path)? {
                // One that has gone meanwhile, or cannot be looked at, is still listed.
                let full = [path.as_bytes(), b"/", &entry.name].concat();
                let size = (entry.kind == FileKind::File).then(|| sandbox.metadata(full).ok().map(|found| found.size));
                entries.push(
                    json!({"name": json::text(&entry.name), "type": kind(entry.kind), "size": size.unwrap_or(Some(0))}),
                );
            }
            Ok(json!({"entries": Value::from(entries)}).into())
        }
        _ => Err(unknown(method)),
    }
}

pub(crate) const KINDS: [(FileKind, &str); 3] =
    [(FileKind::File, "file"), (FileKind::Directory, "dir"), (FileKind::Symlink, "symlink")];

pub(crate) fn kind(kind: FileKind) -> &'static str {
    KINDS.iter().find(|known| known.0 == kind).map_or("special", |known| known.1)
}

/// Replaces exact text, and leaves every other byte as it is.
fn edit(sandbox: &mut Sandbox, path: &str, old: &str, new: &str, is_all: bool) -> Result<Answer, Fault> {
    if old.is_empty() {
        return Err(Fault::invalid("old must not be empty"));
    }
    let before = sandbox.read_file(path)?;
    let find = |text: &str| Vec::from_iter(memchr::memmem::find_iter(&before, text));
    let (mut old, mut new, mut starts) = (old.to_owned(), new.to_owned(), find(old));
    // A model writes LF, whatever the file has.
    if !old.contains('\r') && !new.contains('\r') && !find("\r\n").is_empty() && find("\r\n").len() == find("\n").len()
    {
        (old, new) = (old.replace('\n', "\r\n"), new.replace('\n', "\r\n"));
        starts = find(&old);
    }
    let overlaps = |start: usize| memchr::memmem::find(&before[start + 1..], old.as_bytes()).is_some();
    match starts[..] {
        [] => return Err(Fault::new("EINVAL", format!("the old text is not in {path}"))),
        [first, ..] if !is_all && overlaps(first) => {
            return Err(Fault::new(
                "EINVAL",
                format!("the old text is in {path} more than once: give more of it, or `all`"),
            ));
        }
        _ => {}
    }
    // The write would refuse it too, but only once it had been built.
    let size = before.len().saturating_add(starts.len().saturating_mul(new.len()));
    let mut after = Vec::new();
    if size > LARGEST_EDIT || after.try_reserve(size).is_err() {
        return Err(Fault::new("EFBIG", "the edited file would be over 1 GiB"));
    }
    let mut kept = 0;
    for start in &starts {
        after.extend([&before[kept..*start], new.as_bytes()].into_iter().flatten());
        kept = start + old.len();
    }
    after.extend(&before[kept..]);
    sandbox.write_file(path, after)?;
    Ok(json!({"ok": true, "replaced": starts.len()}).into())
}

const LARGEST_EDIT: usize = 1 << 30;
