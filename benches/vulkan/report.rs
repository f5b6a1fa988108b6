//! Sums up the rows' ratios, as text and as a chart.

use std::fmt::Write;

/// How many times faster the first driver ran one case at one size than the fastest other.
pub struct Ratio<'a> {
    pub case: &'a str,
    pub side: u32,
    pub value: f64,
}

impl Ratio<'_> {
    fn group(&self) -> &str {
        self.case.split_once('/').map_or(self.case, |(group, _)| group)
    }
}

fn geometric_mean(ratios: &[Ratio]) -> f64 {
    (ratios.iter().map(|ratio| ratio.value.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// One line about all the rows, if there are any.
pub fn summary(ratios: &[Ratio]) -> Option<String> {
    let Ratio { case, side, value } = ratios.iter().min_by(|a, b| a.value.total_cmp(&b.value))?;
    let (rows, slower) = (ratios.len(), ratios.iter().filter(|ratio| ratio.value < 1.0).count());
    let mean = geometric_mean(ratios);
    Some(format!("{rows} rows: geometric mean {mean:.2}, least {value:.2} ({case} at {side}), {slower} below 1"))
}

/// An SVG picture with a bar for the geometric mean of each group of cases, and a line at 1.
pub fn chart(ratios: &[Ratio]) -> Result<String, std::fmt::Error> {
    const WIDTH: f64 = 520.0;
    /// Where bars start, and how far the longest goes.
    const LEFT: f64 = 112.0;
    const REACH: f64 = 360.0;
    const ROW: usize = 18;

    let groups = ratios.chunk_by(|a, b| a.group() == b.group());
    let mut bars = Vec::from_iter(groups.map(|rows| (rows[0].group(), geometric_mean(rows))));
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));
    let scale = REACH / bars.first().map_or(1.0, |bar| bar.1.max(1.0));
    let (top, height) = (ROW * 3 / 2, ROW * (bars.len() + 2));

    let mut svg = String::new();
    writeln!(svg, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}""#)?;
    writeln!(svg, r#" font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>"#)?;
    writeln!(svg, r#"<text x="{LEFT}" y="{ROW}">Speed over the faster other driver; the line is at 1</text>"#)?;
    for (row, (group, mean)) in bars.into_iter().enumerate() {
        let length = mean * scale;
        writeln!(svg, r#"<g transform="translate({LEFT} {})">"#, top + row * ROW)?;
        writeln!(svg, r#" <text x="-6" y="11" text-anchor="end">{group}</text>"#)?;
        writeln!(svg, r#" <rect width="{length:.1}" height="14" fill="steelblue"/>"#)?;
        writeln!(svg, r#" <text x="{:.1}" y="11">{mean:.1}x</text></g>"#, length.max(scale) + 6.0)?;
    }
    writeln!(svg, r#"<path d="M{:.1} {top}V{}" stroke="black"/></svg>"#, LEFT + scale, height - ROW / 2)?;
    Ok(svg)
}
