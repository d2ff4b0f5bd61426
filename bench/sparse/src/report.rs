//! The results as a table, JSON, CSV and a plot.

use muster_bench_kit::{
    Axis, Figure, Plot, Report, Scale, Series, Setup, Table, extremes, figure, median,
};
use serde_json::{Value, json};

use crate::measure::{Level, Measured, Timing};
use crate::mode::Mode;
use crate::plan::{Plan, Product};

/// Of the JSON and the CSV. A new field or a new last column does not change it.
const VERSION: u32 = 1;

impl Timing {
    fn median(&self) -> f64 {
        median(&mut self.microseconds.clone())
    }
}

pub(crate) fn of(plan: &Plan, measured: &Measured, setup: &Setup) -> Report {
    let title = match plan.product {
        Product::Spmv => format!("SpMV on each level of {}", plan.problem),
        Product::Spgemm => format!("SpGEMM on each level of {}", plan.problem),
    };
    let source = match measured.is_counted {
        true => "by the library's counters",
        false => "by its pattern",
    };
    let mut text = format!(
        "{title}\n{setup}\n\n{}\n\
         Messages and bytes are what one product sends between nodes, {source}.\n\
         Times are for one product on the slowest rank. Samples of each: {}.\n\
         Each result agrees with a serial product, and has the same bits in every mode.\n",
        table(&measured.levels),
        plan.repeat
    );
    text.extend(measured.notes.iter().map(|note| format!("{note}\n")));
    Report {
        text,
        json: json(plan, measured, setup),
        csv: csv(&measured.levels),
        svg: plot(title, &measured.levels, setup).svg(),
        failure: None,
    }
}

fn table(levels: &[Level]) -> Table {
    let mut table = Table::new([
        "level",
        "rows",
        "entries",
        "mode",
        "steps",
        "messages",
        "bytes",
        "median µs",
        "least",
        "greatest",
        "speed-up",
    ]);
    for (number, level) in levels.iter().enumerate() {
        let direct = level.timings.iter().find(|it| it.mode == Mode::Direct);
        let mut heading = [number, level.rows, level.entries].map(|it| it.to_string());
        for timing in &level.timings {
            let (traffic, [least, greatest]) = (timing.traffic, extremes(&timing.microseconds));
            let speed_up = direct.map(|it| format!("{:.2}", it.median() / timing.median()));
            table.row(std::mem::take(&mut heading).into_iter().chain([
                timing.mode.name().into(),
                traffic.steps.to_string(),
                traffic.messages.to_string(),
                traffic.bytes.to_string(),
                figure(timing.median()),
                figure(least),
                figure(greatest),
                speed_up.unwrap_or_default(),
            ]));
        }
    }
    table
}

fn csv(levels: &[Level]) -> String {
    let mut table = Table::new([
        "version",
        "level",
        "rows",
        "entries",
        "mode",
        "steps",
        "messages",
        "bytes",
        "microseconds",
    ]);
    for (
        number,
        Level {
            rows,
            entries,
            timings,
        },
    ) in levels.iter().enumerate()
    {
        for timing @ Timing { mode, traffic, .. } in timings {
            table.row([
                &VERSION as &dyn std::fmt::Display,
                &number,
                rows,
                entries,
                &mode.name(),
                &traffic.steps,
                &traffic.messages,
                &traffic.bytes,
                &timing.median(),
            ]);
        }
    }
    table.csv()
}

fn json(plan: &Plan, measured: &Measured, setup: &Setup) -> Value {
    let mode = |timing: &Timing| {
        json!({
            "mode": timing.mode.name(),
            "steps": timing.traffic.steps,
            "messages": timing.traffic.messages,
            "bytes": timing.traffic.bytes,
            "microseconds": timing.median(),
            "samples": timing.microseconds,
            "products_per_sample": timing.products,
        })
    };
    let levels = measured.levels.iter().enumerate().map(|(number, level)| {
        let modes = Value::from_iter(level.timings.iter().map(mode));
        json!({"level": number, "rows": level.rows, "entries": level.entries, "modes": modes})
    });
    json!({
        "version": VERSION,
        "benchmark": plan.product.name(),
        "setup": setup,
        "problem": plan.problem.json(),
        "traffic": if measured.is_counted { "counters" } else { "pattern" },
        "levels": Value::from_iter(levels),
        "notes": measured.notes,
    })
}

fn plot(title: String, levels: &[Level], setup: &Setup) -> Figure {
    let plot = |title: &str, label: &str, value: fn(&Timing) -> f64| {
        let series = levels[0]
            .timings
            .iter()
            .enumerate()
            .map(|(index, first)| Series {
                name: first.mode.name().into(),
                points: (0..)
                    .map(f64::from)
                    .zip(levels.iter().map(|it| value(&it.timings[index])))
                    .collect(),
            });
        let series: Vec<_> = series.collect();
        // A logarithmic scale has no place for a level that sends nothing.
        let has_zero = series
            .iter()
            .flat_map(|it| &it.points)
            .any(|&(_, y)| y == 0.0);
        Plot {
            title: title.into(),
            x: Axis {
                label: "level".into(),
                scale: Scale::Whole,
            },
            y: Axis {
                label: label.into(),
                scale: if has_zero { Scale::Linear } else { Scale::Log },
            },
            series,
        }
    };
    Figure {
        title,
        subtitle: setup.to_string(),
        columns: 3,
        plots: vec![
            plot("Time of one product", "µs", Timing::median),
            plot("Messages between nodes", "messages", |it| {
                it.traffic.messages as f64
            }),
            plot("Bytes between nodes", "bytes", |it| it.traffic.bytes as f64),
        ],
    }
}
