//! Six plots for each operation, over the message size, with a line for each setting.

use muster_bench_kit::{Axis, Figure, Plot, Scale, Series};

use super::Results;
use crate::row::Row;

/// A title, a unit, its scale, and the figure of a row.
type Quantity = (&'static str, &'static str, Scale, fn(&Row) -> Option<f64>);

const QUANTITIES: [Quantity; 6] = [
    ("latency", "µs", Scale::Log, |row| Some(row.microseconds())),
    ("effective bandwidth", "MB/s", Scale::Linear, |row| {
        Some(row.megabytes_per_second())
    }),
    (
        "compression ratio",
        "bytes in per byte out",
        Scale::Linear,
        Row::ratio,
    ),
    (
        "mean absolute error",
        "error, if not 0",
        Scale::Log,
        |row| Some(row.metrics().mean_absolute),
    ),
    ("largest error", "error, if not 0", Scale::Log, |row| {
        Some(row.metrics().max_absolute)
    }),
    ("PSNR", "dB, if not exact", Scale::Linear, |row| {
        Some(row.metrics().psnr)
    }),
];

pub(super) fn of(results: &Results) -> Figure {
    let plots = results
        .by_operation()
        .flat_map(|rows| QUANTITIES.map(|it| plot(rows, it)));
    Figure {
        title: format!("Compression: {}", results.setup),
        subtitle: format!("Data: {}", results.plan.source),
        columns: 3,
        plots: plots.collect(),
    }
}

fn plot(rows: &[Row], (title, unit, scale, figure): Quantity) -> Plot {
    let series = |first: &Row| {
        let own = rows.iter().filter(|row| row.setting == first.setting);
        Series {
            name: first.setting.clone(),
            points: own
                .filter_map(|row| Some((row.size as f64, figure(row)?)))
                .collect(),
        }
    };
    Plot {
        title: format!("{}: {title}", rows[0].operation),
        x: Axis {
            label: "message size".into(),
            scale: Scale::Bytes,
        },
        y: Axis {
            label: unit.into(),
            scale,
        },
        series: rows
            .iter()
            .take_while(|row| row.size == rows[0].size)
            .map(series)
            .collect(),
    }
}
