//! The history that all of a person's shells share, in SQLite.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, io};

use reedline::{
    CommandLineSearch, HistoryItem, HistoryItemId, HistorySessionId, HistoryTimestamp, ReedlineError,
    ReedlineErrorVariants, SearchDirection, SearchQuery,
};
use rusqlite::types::Value;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, params, params_from_iter};
use tellin::terminal::HistoryEntry;

use super::Place;
use super::editor::lock;
use crate::{complain, reason};

/// The version of a file is how many of these it has had. Add to the end, and change none.
const MIGRATIONS: [&str; 2] = [
    "CREATE TABLE history (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, host INTEGER NOT NULL, command TEXT NOT NULL)",
    "CREATE INDEX commands ON history (command);
     CREATE VIRTUAL TABLE search USING fts5 (command, content = history, content_rowid = id, tokenize = trigram);
     CREATE TRIGGER added AFTER INSERT ON history BEGIN
         INSERT INTO search (rowid, command) VALUES (new.id, new.command);
     END;
     CREATE TRIGGER removed AFTER DELETE ON history BEGIN
         INSERT INTO search (search, rowid, command) VALUES ('delete', old.id, old.command);
     END;
     INSERT INTO search (search) VALUES ('rebuild')",
];
/// How long to wait for other shells' writes.
const PATIENCE: Duration = Duration::from_secs(10);
/// The index finds no word that is shorter.
const TRIGRAM: usize = 3;

enum Fault {
    Damaged(String),
    Other(String),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Fault {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Fault::Damaged(error.to_string()),
            _ => Fault::Other(error.to_string()),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        Fault::Other(reason(&error))
    }
}

fn path() -> Option<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let state = absolute("XDG_STATE_HOME").or_else(|| Some(absolute("HOME")?.join(".local/state")))?;
    Some(state.join("tellin/history.db"))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Gives the file's version too. A newer one is refused before anything is written.
fn connect(path: &Path) -> Result<(Connection, usize), Fault> {
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let known = usize::try_from(version).ok().filter(|version| *version <= MIGRATIONS.len());
    let known = known.ok_or_else(|| Fault::Other(format!("its version is {version}, from a newer tellin")))?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    Ok((connection, known))
}

fn migrate(connection: &mut Connection, version: usize) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    MIGRATIONS[version..].iter().try_for_each(|step| transaction.execute_batch(step))?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
    transaction.commit()
}

/// Makes or migrates the file. With `checks`, it reads all of it for damage.
fn prepare(path: &Path, checks: bool) -> Result<Connection, Fault> {
    // Closing a descriptor would drop SQLite's locks, so a file that exists is not opened here.
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let (mut connection, version) = connect(path)?;
    if version < MIGRATIONS.len() {
        connection.pragma_update(None, "journal_mode", "WAL")?;
        migrate(&mut connection, version)?;
    }
    if checks && connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? != "ok" {
        return Err(Fault::Damaged("database disk image is malformed".to_owned()));
    }
    Ok(connection)
}

/// All that changes the file's shape is done by one shell at a time, under a lock on the directory.
fn mend(path: &Path, checks: bool) -> Result<Connection, Fault> {
    let directory = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let turn = File::open(directory)?;
    turn.lock()?;
    let prepared = match prepare(path, checks) {
        Err(Fault::Damaged(cause)) => {
            let mut names = (1..).map(|number| beside(path, &format!(".damaged-{number}")));
            let aside = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
            fs::rename(path, &aside)?;
            ["-wal", "-shm"].into_iter().for_each(|part| _ = fs::rename(beside(path, part), beside(&aside, part)));
            complain(&format!("history: {}: {cause}; set aside as {}", path.display(), aside.display()));
            prepare(path, false)
        }
        prepared => prepared,
    };
    // A fork of the shell may hold the descriptor too, so closing it is not enough.
    turn.unlock()?;
    prepared
}

/// The file, or else a history in memory.
fn open(suspects_damage: bool) -> Option<Connection> {
    let opened = path().map(|path| match connect(&path) {
        Ok((connection, version)) if version == MIGRATIONS.len() && !suspects_damage => Ok(connection),
        other => {
            drop(other);
            mend(&path, suspects_damage).map_err(|fault| (path, fault))
        }
    });
    match opened {
        Some(Ok(connection)) => return Some(connection),
        Some(Err((path, Fault::Damaged(cause) | Fault::Other(cause)))) => {
            complain(&format!("history: {}: {cause}; this shell's history will not be saved", path.display()));
        }
        None => {}
    }
    let mut connection = Connection::open_in_memory().ok()?;
    migrate(&mut connection, 0).ok().map(|()| connection)
}

/// For the `history` builtin, which may run in a fork and so has a connection of its own.
pub(super) fn latest(place: Place, count: usize) -> Option<Vec<HistoryEntry>> {
    let (connection, _) = connect(&path()?).ok()?;
    let query = "SELECT id, command, time FROM history WHERE host = ? ORDER BY id DESC LIMIT ?";
    let mut statement = connection.prepare(query).ok()?;
    let rows = statement.query_map(params![place == Place::Host, i64::try_from(count).unwrap_or(-1)], |row| {
        let (index, command, time): (i64, String, i64) = row.try_into()?;
        Ok(HistoryEntry { index: index as u64, command: command.into(), timestamp: i128::from(time) * 1_000_000 })
    });
    let entries: Vec<HistoryEntry> = rows.and_then(Iterator::collect).ok()?;
    Some(entries.into_iter().rev().collect())
}

#[derive(Clone)]
pub(super) struct Store(Arc<Mutex<Inner>>);

struct Inner {
    connection: Option<Connection>,
    /// A line that is harmless in a sandbox must not be offered on the real machine, so each has its own list.
    is_host: bool,
    /// Lines that could not be written yet, with their times.
    unsaved: Vec<(i64, String)>,
    /// A search met damage, which cannot be told in the middle of a line.
    suspects_damage: bool,
}

impl Inner {
    fn save(&mut self) -> Result<(), Fault> {
        while let Some((connection, (time, line))) = self.connection.as_ref().zip(self.unsaved.first()) {
            connection.execute(
                "INSERT INTO history (time, host, command) VALUES (?, ?, ?)",
                params![time, self.is_host, line],
            )?;
            self.unsaved.remove(0);
        }
        Ok(())
    }

    fn find(&self, query: &SearchQuery) -> rusqlite::Result<Vec<HistoryItem>> {
        let Some(connection) = &self.connection else { return Ok(Vec::new()) };
        let (after, before, order) = match query.direction {
            SearchDirection::Forward => ("id > ?", "id <= ?", "ASC"),
            SearchDirection::Backward => ("id < ?", "id >= ?", "DESC"),
        };
        let mut tests: Vec<(&str, Value)> = vec![("host = ?", self.is_host.into())];
        if let Some(id) = query.start_id {
            // Stepping through the history passes over repeats of the line that is shown.
            tests.extend([
                (after, id.0.into()),
                ("command IS NOT (SELECT command FROM history WHERE id = ?)", id.0.into()),
            ]);
        }
        tests.extend(query.end_id.map(|id| (before, id.0.into())));
        match &query.filter.command_line {
            Some(CommandLineSearch::Exact(text)) => tests.push(("command = ?", text.clone().into())),
            Some(CommandLineSearch::Prefix(text)) if !text.is_empty() => {
                tests.extend([
                    ("command >= ?", text.clone().into()),
                    ("command < ?", format!("{text}{}", char::MAX).into()),
                ]);
            }
            Some(CommandLineSearch::Substring(text)) => tests.extend(text.split_whitespace().map(|word| {
                if word.chars().count() < TRIGRAM {
                    return ("instr(lower(command), lower(?))", word.to_owned().into());
                }
                (
                    "id IN (SELECT rowid FROM search WHERE search MATCH ?)",
                    format!("\"{}\"", word.replace('"', "\"\"")).into(),
                )
            })),
            _ => {}
        }
        let (tests, values): (Vec<&str>, Vec<Value>) = tests.into_iter().unzip();
        let (tests, limit) = (tests.join(" AND "), query.limit.unwrap_or(-1));
        let mut statement = connection
            .prepare(&format!("SELECT id, command FROM history WHERE {tests} ORDER BY id {order} LIMIT {limit}"))?;
        let item = |(id, line): (i64, String)| HistoryItem {
            id: Some(HistoryItemId(id)),
            ..HistoryItem::from_command_line(line)
        };
        statement.query_map(params_from_iter(values), |row| row.try_into().map(item))?.collect()
    }
}

impl Store {
    pub(super) fn open(place: Place) -> Store {
        let inner = Inner {
            connection: open(false),
            is_host: place == Place::Host,
            unsaved: Vec::new(),
            suspects_damage: false,
        };
        Store(Arc::new(Mutex::new(inner)))
    }

    /// A line that cannot be written is reported, and tried again with the next.
    pub(super) fn add(&self, line: &str) {
        let inner = &mut *lock(&self.0);
        inner.unsaved.push((HistoryTimestamp::now().to_millis(), line.to_owned()));
        let mut saved = inner.save();
        if std::mem::take(&mut inner.suspects_damage) || matches!(saved, Err(Fault::Damaged(_))) {
            inner.connection = None;
            inner.connection = open(true);
            saved = inner.save();
        }
        if let Err(Fault::Damaged(cause) | Fault::Other(cause)) = saved {
            complain(&format!("history: {cause}"));
        }
    }

    pub(super) fn last(&self) -> Option<String> {
        let query = SearchQuery::last_with_prefix(String::new(), None);
        reedline::History::search(self, query).ok()?.pop().map(|item| item.command_line)
    }
}

fn unused<T>(feature: &'static str) -> reedline::Result<T> {
    Err(ReedlineError(ReedlineErrorVariants::HistoryFeatureUnsupported { history: "tellin", feature }))
}

/// The editor only searches. A line is added after `!!` has been expanded in it.
impl reedline::History for Store {
    fn search(&self, query: SearchQuery) -> reedline::Result<Vec<HistoryItem>> {
        let inner = &mut *lock(&self.0);
        // The editor would panic at an error.
        Ok(inner.find(&query).unwrap_or_else(|error| {
            inner.suspects_damage |= matches!(error.into(), Fault::Damaged(_));
            Vec::new()
        }))
    }

    fn count(&self, query: SearchQuery) -> reedline::Result<i64> {
        self.search(query).map(|items| items.len() as i64)
    }

    fn save(&mut self, item: HistoryItem) -> reedline::Result<HistoryItem> {
        Ok(item)
    }

    fn load(&self, _id: HistoryItemId) -> reedline::Result<HistoryItem> {
        unused("load")
    }

    fn update(&mut self, _id: HistoryItemId, _updater: &dyn Fn(HistoryItem) -> HistoryItem) -> reedline::Result<()> {
        unused("update")
    }

    fn clear(&mut self) -> reedline::Result<()> {
        unused("clear")
    }

    fn delete(&mut self, _id: HistoryItemId) -> reedline::Result<()> {
        unused("delete")
    }

    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn session(&self) -> Option<HistorySessionId> {
        None
    }
}
