//! A dot for each row, on a logarithmic axis around 1.

use super::{COLOURS, LINE_HEIGHT, PAGE_MARGIN, page, text, text_width};
use crate::number::{extremes, figure};

const AXIS_WIDTH: f64 = 480.0;
const VALUE_WIDTH: f64 = 56.0;
const ROW_HEIGHT: f64 = 15.0;
const AHEAD: &str = COLOURS[1];
const BEHIND: &str = COLOURS[2];

pub struct Ratios {
    pub title: String,
    /// Lines of text under the title.
    pub captions: Vec<String>,
    pub rows: Vec<Ratio>,
}

/// All its numbers are above 0. A value below 1 is behind.
pub struct Ratio {
    pub label: String,
    pub value: f64,
    /// It is cut off at the ends of the axis.
    pub spread: [f64; 2],
    pub target: Option<f64>,
}

impl Ratios {
    pub fn svg(&self) -> String {
        let widest = |widths: &mut dyn Iterator<Item = &String>| {
            widths.map(|it| text_width(it)).fold(0.0, f64::max)
        };
        let left = PAGE_MARGIN + widest(&mut self.rows.iter().map(|row| &row.label));
        let right = left + AXIS_WIDTH + VALUE_WIDTH;
        let width = right.max(PAGE_MARGIN + widest(&mut self.captions.iter())) + PAGE_MARGIN;
        let mut svg = text(
            PAGE_MARGIN,
            28.0,
            "font-size='17' font-weight='bold'",
            &self.title,
        );
        let mut y = 28.0;
        for caption in &self.captions {
            y += LINE_HEIGHT;
            svg += &text(PAGE_MARGIN, y, "fill='#555'", caption);
        }
        svg += &legend(y + LINE_HEIGHT);
        let (top, height) = (y + 2.5 * LINE_HEIGHT, self.rows.len() as f64 * ROW_HEIGHT);

        let marks = self
            .rows
            .iter()
            .flat_map(|row| [row.value, row.target.unwrap_or(1.0)]);
        let [low, high] = extremes(&Vec::from_iter(marks.chain([0.5, 2.0])))
            .map(|it| it.log2().clamp(-16.0, 16.0));
        let (low, high) = (low.floor(), high.ceil());
        let place =
            |value: f64| left + AXIS_WIDTH * ((value.log2() - low) / (high - low)).clamp(0.0, 1.0);
        for power in low as i32..=high as i32 {
            let (x, opacity) = (place(2f64.powi(power)), if power == 0 { 1.0 } else { 0.12 });
            svg +=
                &format!("<path d='M{x:.1} {top}v{height}' stroke='black' opacity='{opacity}'/>\n");
            let label = format!("{}{}", if power < 0 { "1/" } else { "" }, 1 << power.abs());
            for y in [top - 5.0, top + height + 14.0] {
                svg += &text(x, y, "text-anchor='middle' font-size='10'", &label);
            }
        }
        for (index, row) in self.rows.iter().enumerate() {
            let y = top + (index as f64 + 0.5) * ROW_HEIGHT;
            if index % 2 == 0 {
                svg += &format!(
                    "<path d='M{PAGE_MARGIN} {y}H{right}' stroke='black' stroke-width='{ROW_HEIGHT}' opacity='0.04'/>\n"
                );
            }
            let (colour, ink) = if row.value < 1.0 {
                (BEHIND, BEHIND)
            } else {
                (AHEAD, "black")
            };
            let style = format!("text-anchor='end' font-size='11' fill='{ink}'");
            svg += &text(left - 10.0, y + 4.0, &style, &row.label);
            svg += &text(right - 4.0, y + 4.0, &style, &figure(row.value));
            svg += &dot(place(row.value), row.spread.map(place), y, colour);
            svg.extend(row.target.map(|target| target_mark(place(target), y)));
        }
        page(&self.title, width, top + height + 14.0 + PAGE_MARGIN, &svg)
    }
}

fn legend(y: f64) -> String {
    let mut svg = String::new();
    for (index, (name, colour)) in [
        ("ahead", Some(AHEAD)),
        ("behind", Some(BEHIND)),
        ("target", None),
    ]
    .into_iter()
    .enumerate()
    {
        let x = PAGE_MARGIN + 10.0 + 90.0 * index as f64;
        svg += &match colour {
            Some(colour) => dot(x, [x - 10.0, x + 10.0], y - 4.0, colour),
            None => target_mark(x + 8.0, y - 4.0),
        };
        svg += &text(x + 16.0, y, "", name);
    }
    svg
}

fn dot(x: f64, [from, to]: [f64; 2], y: f64, colour: &str) -> String {
    format!(
        "<path d='M{from:.1} {y}H{to:.1}' stroke='{colour}' stroke-width='3' opacity='0.45'/>\n\
         <circle cx='{x:.1}' cy='{y}' r='3.5' fill='{colour}'/>\n"
    )
}

fn target_mark(x: f64, y: f64) -> String {
    format!(
        "<path d='M{x:.1} {}v10' stroke='{}' stroke-width='2'/>\n",
        y - 5.0,
        COLOURS[0]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dots_lie_on_a_logarithmic_axis_and_a_lost_row_has_its_own_colour() {
        let rows = [0.5, 2.0, 8.0].map(|value| Ratio {
            label: "<b".into(),
            value,
            spread: [value; 2],
            target: None,
        });
        let svg = Ratios {
            title: String::new(),
            captions: Vec::new(),
            rows: rows.into(),
        }
        .svg();
        for (x, y, colour) in [(30, 85.5, BEHIND), (270, 100.5, AHEAD), (510, 115.5, AHEAD)] {
            let dot = format!("cx='{x}.0' cy='{y}' r='3.5' fill='{colour}'");
            assert!(svg.contains(&dot), "{svg}");
        }
        assert!(!svg.contains("<b"));
    }
}
