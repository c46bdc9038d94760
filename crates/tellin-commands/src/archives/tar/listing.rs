//! What `-t` and `-v` print.

use super::member::{Member, Owner, decimal_seconds, kind};
use super::{Tar, escape};
use crate::files::describe::permissions;
use crate::frame::*;
use tellin_text::time::{self, Flavour, Zone};

/// The widths of the columns, which grow and never shrink.
pub struct Columns {
    owner_and_size: usize,
    time: usize,
    zone: Option<Zone>,
}

impl Columns {
    pub const START: Columns = Columns { owner_and_size: 19, time: 16, zone: None };
}

impl Tar<'_, '_> {
    pub fn time_text(&mut self, moment: i128, is_full: bool) -> String {
        let zone = self.columns.zone.get_or_insert_with(|| if self.settings.utc { Zone::UTC } else { self.run.zone() });
        let mut text = Vec::new();
        if time::format(if is_full { b"%F %T" } else { b"%F %R" }, moment, zone, Flavour::Gnu, &mut text).is_err() {
            return decimal_seconds(moment);
        }
        let fraction = if is_full { decimal_seconds(moment.rem_euclid(SECOND)) } else { String::new() };
        String::from_utf8_lossy(&text).into_owned() + fraction.trim_start_matches('0')
    }

    fn details(&mut self, member: &Member) -> String {
        let letter = match member.kind {
            kind::FILE => '-',
            kind::LINK => 'h',
            kind::SYMLINK => 'l',
            kind::CHARACTER_DEVICE => 'c',
            kind::BLOCK_DEVICE => 'b',
            kind::DIRECTORY => 'd',
            kind::FIFO => 'p',
            b'V' => 'V',
            _ => '?',
        };
        let owner = |owner: &Owner| match owner.name.is_empty() || self.settings.numeric_owner {
            true => owner.id.to_string(),
            false => escape(self.run, &owner.name),
        };
        let owners = format!("{}/{}", owner(&member.user), owner(&member.group));
        let size = match letter {
            'b' | 'c' => format!("{},{}", member.device.0, member.device.1),
            _ => member.size.to_string(),
        };
        let time = self.time_text(member.modified, self.settings.full_time);
        let (columns, used) = (&mut self.columns, owners.len() + 1 + size.len());
        (columns.owner_and_size, columns.time) = (columns.owner_and_size.max(used), columns.time.max(time.len()));
        let (padding, width) = (" ".repeat(columns.owner_and_size - used), columns.time);
        format!("{letter}{} {owners} {padding}{size} {time:width$} ", permissions(member.mode))
    }

    pub fn show(&mut self, member: &Member, name: &[u8]) -> Result {
        let mut line = match self.settings.verbosity {
            0 => return Ok(()),
            1 => escape(self.run, name),
            _ => {
                let start = self.details(member) + &escape(self.run, name);
                match member.kind {
                    kind::SYMLINK => format!("{start} -> {}", escape(self.run, &member.link)),
                    kind::LINK => format!("{start} link to {}", escape(self.run, &member.link)),
                    _ => start,
                }
            }
        };
        line.push('\n');
        if self.lists_on_stderr {
            self.run.write_error(line);
            return Ok(());
        }
        Ok(self.run.output.write(line.as_bytes())?)
    }
}
