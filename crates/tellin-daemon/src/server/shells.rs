//! The shells that are connected, and what passes between them.

use std::collections::BTreeMap;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::mpsc::{SyncSender, sync_channel};

use globset::GlobMatcher;

use crate::protocol::{self, Activity, Bytes, LONGEST_REQUEST, Message, Profile, Reply, Target};
use crate::{Result, files, in_background, lock, topics};

/// How many messages wait here for a shell that is not reading.
const BACKLOG: usize = 256;
const LONGEST_TEXT: usize = 64 << 10;
/// Of tags, and of subscriptions.
const MOST_NAMES: usize = 256;

struct Member {
    profile: Profile,
    patterns: Vec<GlobMatcher>,
    outbox: SyncSender<Message>,
}

pub(super) struct Shells {
    members: Mutex<BTreeMap<u64, Member>>,
    /// It outlasts the daemon, so that no id ever comes to mean another shell.
    counter: PathBuf,
}

fn patterns(profile: &Profile) -> Result<Vec<GlobMatcher>> {
    if profile.tags.len().max(profile.subscriptions.len()) > MOST_NAMES {
        return Err(format!("a shell may have {MOST_NAMES} tags, and as many subscriptions"));
    }
    profile.tags.iter().try_for_each(|tag| topics::check_tag(tag))?;
    profile.subscriptions.iter().map(|pattern| topics::pattern(pattern)).collect()
}

impl Shells {
    pub(super) fn new(counter: PathBuf) -> Shells {
        Shells { members: Mutex::default(), counter }
    }

    pub(super) fn count(&self) -> usize {
        lock(&self.members).len()
    }

    pub(super) fn list(&self) -> Vec<Profile> {
        lock(&self.members).values().map(|member| member.profile.clone()).collect()
    }

    pub(super) fn new_id(&self) -> Result<u64> {
        self.next_id(&lock(&self.members))
    }

    fn next_id(&self, members: &BTreeMap<u64, Member>) -> Result<u64> {
        files::next_number(&self.counter, members.keys().next_back().copied().unwrap_or(0))
    }

    /// Serves a shell's own connection, until it ends.
    pub(super) fn attend(&self, mut profile: Profile, stream: &UnixStream) -> Result {
        let (patterns, (outbox, messages)) = (patterns(&profile)?, sync_channel(BACKLOG));
        let mut members = lock(&self.members);
        if members.contains_key(&profile.id) {
            profile.id = self.next_id(&members)?;
        }
        let (id, pid) = (profile.id, profile.pid);
        let writing = stream.try_clone().map_err(crate::reason)?;
        let writer = in_background(move || {
            let mut replies = [Reply::Id(id)].into_iter().chain(messages.into_iter().map(Reply::Message));
            replies.try_for_each(|reply| protocol::send(&writing, &reply))
        })?;
        members.insert(id, Member { profile, patterns, outbox });
        drop(members);
        tracing::debug!(shell = id, pid, "joined");
        loop {
            match protocol::receive(stream, LONGEST_REQUEST) {
                Ok(Some(activity)) => self.hear(id, activity),
                Ok(None) => break tracing::debug!(shell = id, "left"),
                Err(error) => break tracing::warn!(shell = id, "dropped a client: {error}"),
            }
        }
        lock(&self.members).remove(&id);
        _ = writer.join();
        Ok(())
    }

    fn hear(&self, id: u64, activity: Activity) {
        let mut members = lock(&self.members);
        let Some(Member { profile, .. }) = members.get_mut(&id) else { return };
        profile.is_busy = matches!(activity, Activity::Command(_));
        let (topic, text) = match activity {
            Activity::Command(Some(line)) => ("commands", line),
            Activity::Prompt { directory } if directory.as_bytes() != profile.directory.as_bytes() => {
                profile.directory = directory.clone();
                ("chpwd", directory)
            }
            _ => return,
        };
        let by_tag = profile.tags.iter().map(|tag| format!("tag:{tag}.{topic}"));
        let names = Vec::from_iter([format!("shell:{id}.{topic}")].into_iter().chain(by_tag));
        drop(members);
        self.publish(Some(id), &names, &text);
    }

    /// Tells each subscriber to any of an event's names once, by the first name. No shell hears of itself.
    pub(super) fn publish(&self, origin: Option<u64>, names: &[String], text: &Bytes) {
        let text = match text.as_bytes().get(..LONGEST_TEXT).filter(|_| text.as_bytes().len() > LONGEST_TEXT) {
            Some(start) => Bytes::from(&[start, b" [cut short]"].concat()[..]),
            None => text.clone(),
        };
        for (id, member) in lock(&self.members).iter().filter(|(id, _)| Some(**id) != origin) {
            if member.patterns.iter().any(|pattern| names.iter().any(|name| pattern.is_match(name))) {
                let message = Message { source: names[0].clone(), text: text.clone(), waits_for_prompt: true };
                if member.outbox.try_send(message).is_err() {
                    tracing::warn!(shell = id, "too many messages are waiting, so it misses {}", names[0]);
                }
            }
        }
    }

    pub(super) fn update(&self, profile: Profile) -> Result {
        let (patterns, mut members) = (patterns(&profile)?, lock(&self.members));
        let member = members.get_mut(&profile.id).ok_or_else(|| format!("no shell has the id {}", profile.id))?;
        (member.profile.tags, member.profile.subscriptions) = (profile.tags, profile.subscriptions);
        member.patterns = patterns;
        Ok(())
    }

    pub(super) fn send(&self, from: u64, to: &Target, text: Bytes, waits_for_prompt: bool) -> Result {
        if text.as_bytes().len() > LONGEST_TEXT {
            return Err(format!("a message may have {} KiB", LONGEST_TEXT >> 10));
        }
        let (message, members) =
            (Message { source: format!("shell:{from}"), text, waits_for_prompt }, lock(&self.members));
        let chosen = Vec::from_iter(members.values().filter(|Member { profile, .. }| match to {
            Target::Shell(id) => profile.id == *id,
            Target::Tag(tag) => profile.tags.contains(tag),
            Target::All => profile.id != from,
        }));
        let full = chosen.iter().filter(|member| member.outbox.try_send(message.clone()).is_err());
        let full = Vec::from_iter(full.map(|member| member.profile.id.to_string()));
        match to {
            Target::Shell(id) if chosen.is_empty() => Err(format!("no shell has the id {id}")),
            Target::Tag(tag) if chosen.is_empty() => Err(format!("no shell has the tag '{tag}'")),
            _ if full.is_empty() => Ok(()),
            _ => Err(format!("not sent to shell {}: too many messages are waiting there", full.join(", "))),
        }
    }
}
