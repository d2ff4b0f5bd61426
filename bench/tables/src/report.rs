//! The results as tables, JSON, CSV and plots. As in the OSU benchmarks, text that is no row is a comment.

use muster_bench_kit::{
    Axis, Figure, Plot, Report, Scale, Series, Setup, Table, extremes, figure, median,
};
use serde_json::{Value, json};

use crate::case::Operation;
use crate::measure::{Measured, Row};
use crate::plan::{Plan, Subject};

/// Of the JSON and the CSV. A new field or a new last column does not change it.
const VERSION: u32 = 1;

impl Row {
    fn is_bandwidth(&self) -> bool {
        matches!(self.case.operation, Operation::OneWay | Operation::BothWays)
    }

    fn unit(&self) -> &'static str {
        if self.is_bandwidth() { "MB/s" } else { "us" }
    }

    /// In the row's unit.
    fn samples(&self) -> Vec<f64> {
        let in_unit = |&time: &f64| match self.is_bandwidth() {
            true => self.case.size as f64 / time,
            false => time,
        };
        self.microseconds.iter().map(in_unit).collect()
    }

    fn median(&self) -> f64 {
        median(&mut self.samples())
    }

    fn messages_per_second(&self) -> Option<f64> {
        (self.is_bandwidth()).then(|| self.median() * 1e6 / self.case.size as f64)
    }
}

impl Measured {
    fn tables(&self) -> impl Iterator<Item = &[Row]> {
        let key = |row: &Row| (row.case.operation, row.case.pair);
        self.rows.chunk_by(move |one, next| key(one) == key(next))
    }

    /// Of the table that has this row.
    fn title(&self, row: &Row) -> String {
        let operation = row.case.operation;
        let Some(pair) = row.case.pair else {
            return format!("MPI_{operation:?}");
        };
        let [first, second] = (pair.ranks).map(|it| format!("rank {it} on {}", self.hosts[it]));
        format!("{} {}: {first} and {second}", operation.name(), pair.name())
    }

    fn record(&self, row: &Row) -> Vec<(&'static str, Value)> {
        let (case, [least, greatest]) = (&row.case, extremes(&row.samples()));
        let rank = |place: usize| case.pair.map(|it| it.ranks[place]);
        let host = |place: usize| rank(place).map(|it| self.hosts[it].as_str());
        vec![
            ("operation", case.operation.name().into()),
            (
                "across_nodes",
                case.pair.map(|it| it.is_across_nodes).into(),
            ),
            ("first_rank", rank(0).into()),
            ("first_host", host(0).into()),
            ("second_rank", rank(1).into()),
            ("second_host", host(1).into()),
            ("size", case.size.into()),
            ("window", row.is_bandwidth().then_some(case.window).into()),
            ("unit", row.unit().into()),
            ("median", row.median().into()),
            ("least", least.into()),
            ("greatest", greatest.into()),
            ("messages_per_second", row.messages_per_second().into()),
            ("calls_per_sample", row.calls.into()),
        ]
    }
}

pub(crate) fn of(plan: &Plan, measured: &Measured, setup: &Setup) -> Report {
    let with_version =
        |row: &Row| [vec![("version", VERSION.into())], measured.record(row)].concat();
    let with_samples = |row: &Row| {
        let samples = ("samples", Value::from(row.samples()));
        Value::from_iter(measured.record(row).into_iter().chain([samples]))
    };
    let rows = Value::from_iter(measured.rows.iter().map(with_samples));
    Report {
        text: text(plan, measured, setup),
        json: json!({
            "version": VERSION,
            "benchmark": plan.subject.name(),
            "setup": setup,
            "rows": rows,
        }),
        csv: Table::of_records(measured.rows.iter().map(with_version)).csv(),
        svg: plots(plan.subject, measured, setup).svg(),
        failure: None,
    }
}

fn heading(subject: Subject) -> &'static str {
    match subject {
        Subject::Latency => "Latency, as half of a round trip",
        Subject::Bandwidth => "Bandwidth and message rate",
        Subject::Collectives => "Time of a collective, on the slowest rank",
    }
}

fn text(plan: &Plan, measured: &Measured, setup: &Setup) -> String {
    let mut text = format!("# {}\n# {setup}\n", heading(plan.subject));
    for rows in measured.tables() {
        text += &format!("\n# {}\n{}", measured.title(&rows[0]), table(rows));
    }
    text += &format!(
        "\n# Samples of each row: {}. The data was right after every one.\n",
        plan.repeat
    );
    if setup.is_simulated && setup.nodes > 1 {
        text += "# Simulated nodes talk over loopback. To measure a network, give --hosts.\n";
    }
    text
}

fn table(rows: &[Row]) -> Table {
    let median = format!("Median ({})", rows[0].unit());
    let mut headings = vec!["# Size", median.as_str(), "Least", "Greatest"];
    if rows[0].is_bandwidth() {
        headings.extend(["Messages/s", "Window"]);
    }
    let mut table = Table::new(headings).left(1);
    for row in rows {
        let mut cells = vec![row.case.size.to_string(), figure(row.median())];
        cells.extend(extremes(&row.samples()).map(figure));
        if let Some(rate) = row.messages_per_second() {
            cells.extend([format!("{rate:.0}"), row.case.window.to_string()]);
        }
        table.row(cells);
    }
    table
}

fn plots(subject: Subject, measured: &Measured, setup: &Setup) -> Figure {
    let plot = |title: &str, unit: &str, scale: Scale, value: fn(&Row) -> Option<f64>| {
        let series = |rows: &[Row]| {
            let point = |row: &Row| Some((row.case.size as f64, value(row)?));
            let mut name = measured.title(&rows[0]);
            // It has no size, and so no place in the plot.
            if rows[0].case.operation == Operation::Barrier {
                name += &format!(": {} µs", figure(rows[0].median()));
            }
            let points = rows.iter().filter_map(point).collect();
            Series { name, points }
        };
        Plot {
            title: title.into(),
            x: Axis {
                label: "message size".into(),
                scale: Scale::Bytes,
            },
            y: Axis {
                label: unit.into(),
                scale,
            },
            series: measured.tables().map(series).collect(),
        }
    };
    let median = |row: &Row| Some(row.median());
    let rate = Row::messages_per_second;
    Figure {
        title: heading(subject).into(),
        subtitle: setup.to_string(),
        columns: 2,
        plots: match subject {
            Subject::Bandwidth => vec![
                plot("Median bandwidth", "MB/s", Scale::Linear, median),
                plot("Median message rate", "messages/s", Scale::Log, rate),
            ],
            _ => vec![plot("Median time", "µs", Scale::Log, median)],
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_has_the_same_figures() {
        let command = Subject::Bandwidth.command();
        let options = command.get_matches_from(["it", "--sizes=1000", "--repeat=3"]);
        let plan = Plan::of(Subject::Bandwidth, &options).unwrap();
        let measured = Measured {
            hosts: vec!["a".into(), "<b>".into()],
            rows: vec![Row {
                case: plan.cases(&[0, 1])[0],
                calls: 5,
                microseconds: vec![4.0, 1.0, 2.0],
            }],
        };
        let setup = Setup {
            library: "Muster 1".into(),
            ranks: 2,
            nodes: 2,
            is_simulated: false,
        };
        let report = of(&plan, &measured, &setup);
        let table = "# one-way across nodes: rank 0 on a and rank 1 on <b>\n\
                     # Size  Median (MB/s)  Least  Greatest  Messages/s  Window\n\
                     1000              500    250      1000      500000      64\n";
        assert!(report.text.contains(table), "{}", report.text);
        let line = "1,one-way,true,0,a,1,<b>,1000,64,MB/s,500.0,250.0,1000.0,500000.0,5";
        assert_eq!(report.csv.lines().nth(1), Some(line));
        let samples = &report.json["rows"][0]["samples"];
        assert_eq!(*samples, json!([250.0, 1000.0, 500.0]));
        assert!(report.svg.contains("rank 1 on &lt;b&gt;"));
    }
}
