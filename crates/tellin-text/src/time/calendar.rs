//! Between instants and the fields of a local time, as C's `localtime` and `mktime` go, for any year.

use super::{CYCLE_SECONDS, Zone};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZoneOffsetInfo};

pub(super) const DAY: i128 = 86_400;
/// How far away a zone's other kind of time is looked for, in weeks.
const SEARCH_WEEKS: i128 = 400;

/// A local time. A field may be out of its range, and then carries into the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fields {
    pub year: i128,
    pub month: i128,
    pub day: i128,
    pub hour: i128,
    pub minute: i128,
    pub second: i128,
}

/// An instant within jiff's years that has the same calendar, and how many cycles away it is.
pub(super) fn fold(seconds: i128) -> (Timestamp, i128) {
    let cycles = seconds / CYCLE_SECONDS;
    let cycles = cycles - cycles.clamp(-10, 10);
    (Timestamp::from_second((seconds - cycles * CYCLE_SECONDS) as i64).unwrap_or_default(), cycles)
}

impl Fields {
    /// The fields of a clock that has counted `seconds` since 1970.
    pub fn from_clock(seconds: i128) -> Fields {
        let (instant, cycles) = fold(seconds);
        let time = Offset::UTC.to_datetime(instant);
        Fields {
            year: i128::from(time.year()) + cycles * 400,
            month: time.month().into(),
            day: time.day().into(),
            hour: time.hour().into(),
            minute: time.minute().into(),
            second: time.second().into(),
        }
    }

    pub fn clock(self) -> i128 {
        let months = self.year * 12 + self.month - 1;
        let year = months.div_euclid(12);
        let first = Date::new(year.rem_euclid(400) as i16, months.rem_euclid(12) as i8 + 1, 1).unwrap_or_default();
        let start = i128::from(first.duration_since(Date::constant(1970, 1, 1)).as_secs());
        let time = (self.day - 1) * DAY + self.hour * 3600 + self.minute * 60 + self.second;
        year.div_euclid(400) * CYCLE_SECONDS + start + time
    }

    pub fn is_normal(self) -> bool {
        Fields::from_clock(self.clock()) == self
    }

    /// Sunday is 0.
    pub fn weekday(self) -> i128 {
        (self.clock().div_euclid(DAY) + 4).rem_euclid(7)
    }
}

impl Zone {
    pub(super) fn at(&self, seconds: i128) -> TimeZoneOffsetInfo<'_> {
        self.zone.to_offset_info(fold(seconds).0)
    }

    fn offset_at(&self, seconds: i128) -> i128 {
        self.at(seconds).offset().seconds().into()
    }

    pub fn fields(&self, seconds: i128) -> Fields {
        Fields::from_clock(seconds + self.offset_at(seconds))
    }

    /// Whether the local year fits the C library's `struct tm`, without which the real tools cannot print a time.
    pub fn has_c_year(&self, seconds: i128) -> bool {
        seconds.unsigned_abs() < 1 << 55 || i32::try_from(self.fields(seconds).year - 1900).is_ok()
    }

    /// The instant of a local time. With `summer` given, the clock is read as being, or not being, on summer time.
    pub fn instant(&self, fields: Fields, summer: Option<bool>) -> i128 {
        let clock = fields.clock();
        let guess = clock - self.offset_at(clock);
        let holds = |instant: i128| instant + self.offset_at(instant) == clock;
        let instant = if holds(guess) {
            guess
        } else {
            let other = clock - self.offset_at(guess);
            if holds(other) { other } else { guess.max(other) }
        };
        let mut nearby = (0..SEARCH_WEEKS).flat_map(|week| [instant - week * 7 * DAY, instant + week * 7 * DAY]);
        let probe = summer.and_then(|summer| nearby.find(|&probe| self.at(probe).dst().is_dst() == summer));
        // Where there is no such time nearby, it is taken to differ by an hour.
        let otherwise = instant + summer.map_or(0, |summer| if summer { -3600 } else { 3600 });
        probe.map_or(otherwise, |probe| clock - self.offset_at(probe))
    }
}
