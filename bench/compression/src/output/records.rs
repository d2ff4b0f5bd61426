//! The rows as CSV and as JSON, under the same names.

use muster_bench_kit::Table;
use serde_json::{Value, json};

use super::{Results, Standing};
use crate::data::Source;
use crate::row::METRICS;

const VERSION: u32 = 1;

/// JSON has no infinity, so that is the text `inf` or `-inf`.
fn number(value: f64) -> Value {
    if value.is_finite() {
        value.into()
    } else {
        value.to_string().into()
    }
}

fn fields(standing: Standing<'_>) -> Vec<(&'static str, Value)> {
    let (row, metrics) = (standing.row, standing.row.metrics());
    let mut fields = vec![
        ("operation", row.operation.to_string().into()),
        ("size", row.size.into()),
        ("setting", row.setting.clone().into()),
        ("latency_us", row.microseconds().into()),
        ("megabytes_per_second", row.megabytes_per_second().into()),
        ("speedup", standing.speedup.into()),
        ("ratio", row.ratio().into()),
        ("network_bytes", row.traffic.map(|it| it.network).into()),
    ];
    fields.extend(METRICS.iter().map(|it| (it.key, number((it.of)(&metrics)))));
    fields.extend([
        ("values", metrics.count.into()),
        ("zeros", metrics.zeros.into()),
        ("non_finite", metrics.non_finite.into()),
        ("mismatches", metrics.mismatches.into()),
        ("meets_tolerance", standing.is_tolerated.into()),
        ("recommended", standing.is_recommended.into()),
    ]);
    fields
}

pub(super) fn csv(results: &Results) -> String {
    let record = |standing| [vec![("version", VERSION.into())], fields(standing)].concat();
    Table::of_records(results.standings(&results.answer.rows).map(record)).csv()
}

pub(super) fn json(results: &Results) -> Value {
    let Results {
        plan,
        answer,
        setup,
        tolerance,
    } = results;
    let mut data = match &plan.source {
        Source::Generated {
            distribution, seed, ..
        } => {
            json!({ "generator": distribution.json(), "seed": seed })
        }
        Source::File(it) => json!({ "file": it.path.to_string_lossy(), "values": it.values }),
    };
    data["type"] = plan.source.precision().to_string().into();
    data["range"] = json!(answer.span.0);
    let recommended = tolerance.as_ref().map(|tolerance| {
        let each =
            (results.by_operation()).map(|it| (it[0].operation.to_string(), tolerance.fastest(it)));
        json!({ "overall": tolerance.fastest(&answer.rows), "operations": Value::from_iter(each) })
    });
    let rows = results.standings(&answer.rows).map(fields);
    json!({
        "version": VERSION,
        "benchmark": "compression",
        "setup": setup,
        "data": data,
        "repeat": plan.repeat,
        "tolerance": tolerance.as_ref().map(|it| Value::from_iter(it.limits())),
        "recommended": recommended,
        "rows": Vec::from_iter(rows.map(Value::from_iter)),
    })
}
