//! Choosing where a paragraph's lines end: the set of breaks with the least total cost, by the weights of GNU fmt.

const LINE: i64 = 70 * 70;
const AFTER_SENTENCE: i64 = -50 * 50;
const AFTER_ABBREVIATION: i64 = 600 * 600;
const AT_PUNCTUATION: i64 = -40 * 40;
const AFTER_FIRST_WORD: i64 = 200 * 200;
const BEFORE_LAST_WORD: i64 = 150 * 150;

#[derive(Clone, Copy, Default)]
pub struct Word {
    pub length: usize,
    /// The columns of space after it.
    pub space: usize,
    pub opens: bool,
    pub has_punctuation: bool,
    pub has_period: bool,
    pub ends_sentence: bool,
}

/// The best layout of the rest of a paragraph, from one word on.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub cost: i64,
    /// The word that starts the next line.
    pub next: usize,
    pub width: usize,
}

pub struct Measure {
    pub most: usize,
    pub goal: usize,
    pub first_indent: usize,
    pub other_indent: usize,
    /// The width of the line before, if it belongs to the same paragraph.
    pub previous: usize,
}

fn unevenness(left: usize, right: usize) -> i64 {
    (left.abs_diff(right).min(1 << 20) as i64 * 10).pow(2)
}

/// The cost of starting a line with the word at `index`.
fn start_cost(words: &[Word], index: usize) -> i64 {
    let before = match &words[..index] {
        [.., last] if last.has_period && last.ends_sentence => AFTER_SENTENCE,
        [.., last] if last.has_period => AFTER_ABBREVIATION,
        [.., last] if last.has_punctuation => AT_PUNCTUATION,
        [.., earlier, last] if earlier.ends_sentence => AFTER_FIRST_WORD / (last.length as i64 + 2),
        _ => 0,
    };
    let own = match words[index] {
        Word { opens: true, .. } => AT_PUNCTUATION,
        Word { ends_sentence: true, length, .. } => BEFORE_LAST_WORD / (length as i64 + 2),
        _ => 0,
    };
    LINE + before + own
}

/// Fills `layouts` with one entry for each word, and one for the end.
pub fn lay_out(words: &[Word], measure: &Measure, layouts: &mut Vec<Layout>) {
    layouts.clear();
    layouts.resize(words.len() + 1, Layout::default());
    for start in (0..words.len()).rev() {
        let mut width = words[start].length + if start == 0 { measure.first_indent } else { measure.other_indent };
        let mut best = Layout { cost: i64::MAX, ..Layout::default() };
        for next in start + 1..=words.len() {
            let (after, is_last) = (layouts[next], next == words.len());
            let mut cost = after.cost;
            if !is_last {
                cost += unevenness(measure.goal, width);
                cost += if after.next < words.len() { unevenness(width, after.width) / 2 } else { 0 };
            }
            if start == 0 && measure.previous > 0 {
                cost += unevenness(width, measure.previous) / 2;
            }
            if cost < best.cost {
                best = Layout { cost, next, width };
            }
            width += words[next - 1].space + words.get(next).map_or(0, |word| word.length);
            if width >= measure.most {
                break;
            }
        }
        layouts[start] = Layout { cost: best.cost + start_cost(words, start), ..best };
    }
}

/// The cheapest line to start from again, when a paragraph is too long to hold. Later lines are favoured a little.
pub fn best_split(layouts: &[Layout]) -> usize {
    let end = layouts.len() - 1;
    let (mut best, mut least, mut start) = (end, i64::MAX, layouts[0].next);
    while start != end {
        let cost = layouts[start].cost - layouts[layouts[start].next].cost;
        if cost < least {
            (best, least) = (start, cost);
        }
        (start, least) = (layouts[start].next, least + 9);
    }
    best
}
