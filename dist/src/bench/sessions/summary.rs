//! The table, and the comparisons below it.

use serde_json::{Value, json};

use super::sample::{CONNECTIONS_BETWEEN, CPU, FIGURES, MEMORY, TIME};
use super::{Results, Row, Way};

/// Some figures of one row, as multiples of another's.
struct Comparison<'a> {
    row: &'a Row,
    base: &'a Row,
    figures: &'static [usize],
}

pub(super) fn of(rows: &[Row], per_node: u32, repeat: u32) -> Results {
    let comparisons = comparisons(rows);
    let headings = FIGURES.map(|(_, heading)| heading.to_owned());
    let mut lines = vec![
        format!("{per_node} ranks per simulated node, medians of {repeat} runs"),
        String::new(),
        line("", "nodes", headings),
    ];
    for way in Way::ALL {
        let rows = rows.iter().filter(|row| row.way == way);
        lines.extend(rows.map(|row| {
            line(
                way.name,
                &row.nodes.to_string(),
                row.figures.0.map(|it| it.to_string()),
            )
        }));
    }
    lines.push(String::new());
    lines.extend(comparisons.iter().map(Comparison::text));
    Results {
        text: lines.join("\n") + "\n",
        json: json!({
            "version": 1,
            "benchmark": "sessions",
            "ranks_per_node": per_node,
            "repeat": repeat,
            "rows": Vec::from_iter(rows.iter().map(row_json)),
        }),
    }
}

fn line(name: &str, nodes: &str, cells: [String; FIGURES.len()]) -> String {
    let widths = FIGURES.map(|(_, heading)| heading.len() + 2);
    let cells = cells
        .iter()
        .zip(widths)
        .map(|(cell, width)| format!("{cell:>width$}"));
    format!("{name:24}{nodes:>5}{}", String::from_iter(cells))
}

fn row_json(row: &Row) -> Value {
    let mut object = json!({ "name": row.way.name, "nodes": row.nodes });
    for ((key, _), figure) in FIGURES.into_iter().zip(row.figures.0) {
        object[key] = figure.into();
    }
    object
}

fn comparisons(rows: &[Row]) -> Vec<Comparison<'_>> {
    let of = |way| rows.iter().filter(move |row| row.way == way);
    let growth = [Way::SESSION, Way::SELF].into_iter().filter_map(|way| {
        let mut rows = of(way);
        let (base, row) = (rows.next()?, rows.next_back()?);
        Some(Comparison {
            row,
            base,
            figures: &[CPU, MEMORY],
        })
    });
    let pairs = |way, base_way, figures: &'static [usize]| {
        let pairs = of(way).zip(of(base_way));
        pairs.map(move |(row, base)| Comparison { row, base, figures })
    };
    let worlds = pairs(Way::WORLD, Way::INIT, &[TIME, CPU, MEMORY]);
    let connections = pairs(Way::SPARSE_PAIRS, Way::WORLD_PAIRS, &[CONNECTIONS_BETWEEN]);
    growth
        .chain(worlds)
        .chain(connections.filter(|it| it.row.nodes > 1))
        .collect()
}

impl Comparison<'_> {
    fn text(&self) -> String {
        let Self { row, base, figures } = *self;
        let ratios = figures.iter().map(|&figure| {
            let (ours, theirs) = (row.figures.0[figure], base.figures.0[figure]);
            let ratio = ours as f64 / theirs as f64;
            format!("{} {ours}/{theirs} = {ratio:.3}", FIGURES[figure].1)
        });
        let [row, base] = [row, base].map(|it| format!("{} on {}", it.way.name, it.nodes));
        format!("{row} / {base}: {}", Vec::from_iter(ratios).join(", "))
    }
}
