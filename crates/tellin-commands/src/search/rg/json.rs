//! The events of `--json`, and the totals that they share with `--stats`.

use super::print::Pen;
use crate::frame::*;
use crate::search::searcher::Line;
use std::ops::Range;
use std::time::Duration;
use tellin_kernel::memory::Charge;

#[derive(Default, Clone, Copy)]
pub struct Totals {
    pub elapsed: Duration,
    pub searches: u64,
    pub searches_with_match: u64,
    pub bytes_searched: u64,
    pub bytes_printed: u64,
    pub matched_lines: u64,
    pub matches: u64,
}

fn duration(time: Duration) -> String {
    format!(r#"{{"secs":{},"nanos":{},"human":"{:.6}s"}}"#, time.as_secs(), time.subsec_nanos(), time.as_secs_f64())
}

impl Totals {
    pub fn add(&mut self, other: &Totals) {
        self.elapsed += other.elapsed;
        self.searches += other.searches;
        self.searches_with_match += other.searches_with_match;
        self.bytes_searched += other.bytes_searched;
        self.bytes_printed += other.bytes_printed;
        self.matched_lines += other.matched_lines;
        self.matches += other.matches;
    }

    fn json(&self) -> String {
        let Totals { elapsed, searches, searches_with_match, bytes_searched, bytes_printed, matched_lines, matches } =
            *self;
        format!(
            "{{\"elapsed\":{},\"searches\":{searches},\"searches_with_match\":{searches_with_match},\
             \"bytes_searched\":{bytes_searched},\"bytes_printed\":{bytes_printed},\"matched_lines\":{matched_lines},\
             \"matches\":{matches}}}",
            duration(elapsed)
        )
    }

    /// What ends the output, as JSON or as text. `whole` is the time of the whole run.
    pub fn summary(&self, whole: Duration, as_json: bool) -> String {
        let Totals { elapsed, searches, searches_with_match, bytes_searched, bytes_printed, matched_lines, matches } =
            *self;
        if as_json {
            let (whole, stats) = (duration(whole), self.json());
            return format!("{{\"data\":{{\"elapsed_total\":{whole},\"stats\":{stats}}},\"type\":\"summary\"}}\n");
        }
        format!(
            "\n{matches} matches\n{matched_lines} matched lines\n{searches_with_match} files contained matches\n\
             {searches} files searched\n{bytes_printed} bytes printed\n{bytes_searched} bytes searched\n\
             {:.6} seconds spent searching\n{:.6} seconds\n",
            elapsed.as_secs_f64(),
            whole.as_secs_f64()
        )
    }
}

impl Pen<'_, '_> {
    /// Text as a string, and anything else in base 64.
    fn data(&mut self, bytes: &[u8]) -> Result {
        let _charge = Charge::new(6 * bytes.len())?;
        let (start, value) = match str::from_utf8(bytes) {
            Ok(text) => (r#"{"text":"#, serde_json::to_vec(text)),
            Err(_) => (r#"{"bytes":"#, serde_json::to_vec(&data_encoding::BASE64.encode(bytes))),
        };
        Ok([start.as_bytes(), &value.map_err(std::io::Error::from)?, b"}"]
            .iter()
            .try_for_each(|piece| self.write(piece))?)
    }

    fn event(&mut self, kind: &str, name: &[u8]) -> Result {
        self.write(format!(r#"{{"type":"{kind}","data":{{"path":"#).as_bytes())?;
        self.data(name)
    }

    pub fn json_begin(&mut self, name: &[u8]) -> Result {
        self.event("begin", name)?;
        Ok(self.write(b"}}\n")?)
    }

    pub fn json_line(&mut self, name: &[u8], line: &Line, numbered: bool, spans: &[Range<usize>]) -> Result {
        self.event(if line.selected { "match" } else { "context" }, name)?;
        self.write(br#","lines":"#)?;
        self.data(line.whole)?;
        let (number, offset) = (or_null(numbered.then_some(line.number)), line.offset);
        self.write(format!(r#","line_number":{number},"absolute_offset":{offset},"submatches":["#).as_bytes())?;
        for (index, span) in spans.iter().enumerate() {
            self.write(&br#",{"match":"#[usize::from(index == 0)..])?;
            self.data(&line.whole[span.clone()])?;
            self.write(format!(r#","start":{},"end":{}}}"#, span.start, span.end).as_bytes())?;
        }
        Ok(self.write(b"]}}\n")?)
    }

    pub fn json_end(&mut self, name: &[u8], first_nul: Option<u64>, totals: &Totals) -> Result {
        self.event("end", name)?;
        Ok(self
            .write(format!(",\"binary_offset\":{},\"stats\":{}}}}}\n", or_null(first_nul), totals.json()).as_bytes())?)
    }
}

fn or_null(number: Option<u64>) -> String {
    number.map_or("null".to_owned(), |number| number.to_string())
}
