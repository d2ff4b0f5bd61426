//! Line plots and plots of ratios, as SVG.

mod axis;
mod ratios;

use axis::Ruler;
pub use axis::{Axis, Scale};
pub use ratios::{Ratio, Ratios};

/// Sizes, in pixels. A plot's frame lies within its cell, at these margins.
const CELL: (f64, f64) = (440.0, 290.0);
const LEFT: f64 = 72.0;
const TOP: f64 = 32.0;
const FRAME: (f64, f64) = (336.0, 204.0);
const PAGE_MARGIN: f64 = 16.0;
const LINE_HEIGHT: f64 = 20.0;
/// Enough for most letters at 12 pixels.
const LETTER_WIDTH: f64 = 7.0;

/// They can be told apart with any common colour blindness.
const COLOURS: [&str; 7] = [
    "#333333", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
];
/// So that a line does not hide another on the same points.
const DASHES: [&str; 7] = ["none", "7 4", "2 3", "10 3 2 3", "4 9", "3 6", "1 5"];

/// A grid of plots with one legend: series of the same name look the same.
pub struct Figure {
    pub title: String,
    pub subtitle: String,
    pub columns: usize,
    pub plots: Vec<Plot>,
}

pub struct Plot {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

pub struct Series {
    pub name: String,
    /// Those that have no place on a scale are left out.
    pub points: Vec<(f64, f64)>,
}

impl Figure {
    pub fn svg(&self) -> String {
        let columns = self.columns.clamp(1, self.plots.len().max(1));
        let headings = text_width(&self.subtitle).max(1.4 * text_width(&self.title));
        let width = (columns as f64 * CELL.0).max(headings + 2.0 * PAGE_MARGIN);
        let mut names = Vec::new();
        for series in self.plots.iter().flat_map(|plot| &plot.series) {
            if !names.contains(&&*series.name) {
                names.push(&*series.name);
            }
        }
        let heading = "font-size='17' font-weight='bold'";
        let mut body = text(PAGE_MARGIN, 28.0, heading, &self.title);
        body += &text(PAGE_MARGIN, 48.0, "fill='#555'", &self.subtitle);
        let (legend, top) = legend(&names, 72.0, width);
        body += &legend;
        for (index, plot) in self.plots.iter().enumerate() {
            let x = (index % columns) as f64 * CELL.0 + LEFT;
            let y = (index / columns) as f64 * CELL.1 + top + TOP;
            body += &format!(
                "<g transform='translate({x} {y})'>\n{}</g>\n",
                plot.svg(&names)
            );
        }
        let height = top + self.plots.len().div_ceil(columns) as f64 * CELL.1;
        page(&self.title, width, height, &body)
    }
}

/// It has a background of its own, so that it can be read on a dark page too.
fn page(title: &str, width: f64, height: f64, body: &str) -> String {
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width:.0}' height='{height:.0}' \
         viewBox='0 0 {width:.0} {height:.0}' font-family='sans-serif' font-size='12'>\n\
         <title>{}</title>\n<rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n",
        escaped(title)
    )
}

/// Also gives the height at which it ends.
fn legend(names: &[&str], mut y: f64, width: f64) -> (String, f64) {
    let (mut svg, mut x) = (String::new(), PAGE_MARGIN);
    for (style, name) in names.iter().enumerate() {
        let room = 60.0 + text_width(name);
        if x > PAGE_MARGIN && x + room > width {
            (x, y) = (PAGE_MARGIN, y + LINE_HEIGHT);
        }
        svg += &curve(style, &[(x + 3.0, y - 4.0), (x + 33.0, y - 4.0)]);
        svg += &text(x + 42.0, y, "", name);
        x += room;
    }
    (svg, y + 10.0)
}

impl Plot {
    /// The origin is the frame's upper left corner.
    fn svg(&self, names: &[&str]) -> String {
        let (width, height) = FRAME;
        let even = |&(x, y): &(f64, f64)| self.x.scale.even(x).zip(self.y.scale.even(y));
        let all = || {
            self.series
                .iter()
                .flat_map(|it| &it.points)
                .filter_map(even)
        };
        let middle = "text-anchor='middle'";
        let mut svg = text(0.0, -10.0, "font-weight='bold'", &self.title);
        svg += &format!("<rect width='{width}' height='{height}' fill='none' stroke='#999'/>\n");
        let turned = "text-anchor='middle' transform='rotate(-90)'";
        svg += &text(-height / 2.0, -52.0, turned, &self.y.label);
        if all().next().is_none() {
            return svg + &text(width / 2.0, height / 2.0, middle, "no value on this scale");
        }
        let across = Ruler::covering(self.x.scale, all().map(|point| point.0));
        let up = Ruler::covering(self.y.scale, all().map(|point| point.1));
        for (share, label) in across.ticks() {
            let x = share * width;
            svg += &format!("<path d='M{x:.1} 0v{height}' stroke='black' opacity='0.12'/>\n");
            svg += &text(
                x,
                height + 16.0,
                "text-anchor='middle' font-size='10'",
                &label,
            );
        }
        for (share, label) in up.ticks() {
            let y = (1.0 - share) * height;
            svg += &format!("<path d='M0 {y:.1}h{width}' stroke='black' opacity='0.12'/>\n");
            svg += &text(-7.0, y + 3.5, "text-anchor='end' font-size='10'", &label);
        }
        svg += &text(width / 2.0, height + 35.0, middle, &self.x.label);
        let place = |(x, y)| (across.share(x) * width, (1.0 - up.share(y)) * height);
        for series in &self.series {
            let style = names.iter().position(|&name| name == series.name);
            let points = Vec::from_iter(series.points.iter().filter_map(even).map(place));
            svg += &curve(style.unwrap_or_default(), &points);
        }
        svg
    }
}

fn curve(style: usize, points: &[(f64, f64)]) -> String {
    let (colour, dashes) = (COLOURS[style % COLOURS.len()], DASHES[style % DASHES.len()]);
    let corners: String = points
        .iter()
        .map(|(x, y)| format!("{x:.1},{y:.1} "))
        .collect();
    let mut svg = format!(
        "<polyline points='{corners}' fill='none' stroke='{colour}' stroke-width='1.8' \
         stroke-dasharray='{dashes}'/>\n"
    );
    for (x, y) in points {
        svg += &format!("<circle cx='{x:.1}' cy='{y:.1}' r='2.8' fill='{colour}'/>\n");
    }
    svg
}

fn text(x: f64, y: f64, attributes: &str, words: &str) -> String {
    format!(
        "<text x='{x:.1}' y='{y:.1}' {attributes}>{}</text>\n",
        escaped(words)
    )
}

fn text_width(words: &str) -> f64 {
    words.chars().count() as f64 * LETTER_WIDTH
}

fn escaped(words: &str) -> String {
    // XML has no way to write these.
    let is_forbidden = |it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}');
    let words = words
        .replace(is_forbidden, "\u{fffd}")
        .replace('&', "&amp;");
    words.replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn svg(name: &str, points: &[(f64, f64)]) -> String {
        let axis = |scale| Axis {
            label: name.into(),
            scale,
        };
        let plot = Plot {
            title: name.into(),
            x: axis(Scale::Whole),
            y: axis(Scale::Log),
            series: vec![Series {
                name: name.into(),
                points: points.into(),
            }],
        };
        let figure = Figure {
            title: name.into(),
            subtitle: name.into(),
            columns: 3,
            plots: vec![plot],
        };
        figure.svg()
    }

    #[test]
    fn points_span_the_frame_and_those_off_the_scale_are_left_out() {
        let svg = svg("a", &[(0.0, 1.0), (1.0, 0.0), (2.0, 10.0), (4.0, 100.0)]);
        assert!(
            svg.contains("points='0.0,204.0 168.0,102.0 336.0,0.0 '"),
            "{svg}"
        );
    }

    #[test]
    fn text_stays_text() {
        let svg = svg("<script>&\x1b", &[(1.0, 1.0)]);
        assert_eq!(svg.matches("&lt;script&gt;&amp;\u{fffd}").count(), 7);
        assert!(!svg.contains("<script"));
    }
}
