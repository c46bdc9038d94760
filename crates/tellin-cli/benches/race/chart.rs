//! A row of marks for each workload, on a logarithmic axis, as SVG.

/// They differ in shape too, for readers who cannot tell the colours apart.
const MARKS: [(&str, &str); 3] = [("●", "#0072b2"), ("■", "#d55e00"), ("▲", "#009e73")];
/// The powers of ten at the two ends of the axis.
const LOWEST: i32 = -3;
const HIGHEST: i32 = 3;
const LEFT: f64 = 150.0;
const DECADE: f64 = 80.0;
const TOP: usize = 76;
const LINE: usize = 21;

pub struct Row {
    pub name: String,
    /// For each shell, bash's time over its own, or why it has none.
    pub ratios: Vec<Result<f64, String>>,
}

fn across(power: f64) -> f64 {
    LEFT + (power.clamp(LOWEST.into(), HIGHEST.into()) - f64::from(LOWEST)) * DECADE
}

fn text(x: f64, y: usize, anchor: &str, colour: &str, words: &str) -> String {
    format!("<text x='{x:.0}' y='{y}' text-anchor='{anchor}' fill='{colour}'>{words}</text>\n")
}

pub fn draw(shells: &[&str], rows: &[Row]) -> String {
    let (bottom, right) = (TOP + LINE * rows.len(), across(HIGHEST.into()));
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 880 {}' font-family='sans-serif' font-size='12'>\n\
        <rect width='100%' height='100%' fill='white'/>\n",
        bottom + 20
    );
    svg += &text(LEFT, 22, "start", "black", "Times as fast as GNU bash with the GNU tools; further right is faster");
    for (index, (shell, (mark, colour))) in shells.iter().zip(MARKS).enumerate() {
        svg += &text(LEFT + 90.0 * index as f64, 44, "start", colour, &format!("{mark} {shell}"));
    }
    for power in LOWEST..=HIGHEST {
        let (x, colour) = (across(power.into()), if power == 0 { "#555" } else { "#ddd" });
        svg += &format!("<path d='M{x} {} V{}' stroke='{colour}'/>\n", TOP - 16, bottom - 12);
        let label = if power == 0 { "bash".to_owned() } else { format!("{}x", 10f64.powi(power)) };
        svg += &text(x, bottom + 6, "middle", "#555", &label);
    }
    for (index, row) in rows.iter().enumerate() {
        let (y, mut notes) = (TOP + LINE * index, right + 16.0);
        svg += &text(LEFT - 16.0, y, "end", "black", &row.name);
        for (ratio, (mark, colour)) in row.ratios.iter().zip(MARKS) {
            match ratio {
                Ok(ratio) => svg += &text(across(ratio.log10()), y, "middle", colour, mark),
                Err(why) => {
                    svg += &text(notes, y, "start", colour, &format!("{mark} {why}"));
                    notes += 110.0;
                }
            }
        }
        if let Ok(ratio) = row.ratios[0] {
            let label = format!("{ratio:.*}x", usize::from(ratio < 10.0));
            svg += &text(across(ratio.log10()) + 9.0, y, "start", MARKS[0].1, &label);
        }
    }
    svg + "</svg>\n"
}
