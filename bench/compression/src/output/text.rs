//! A table for each operation, in the manner of the OSU benchmarks: all else is a comment.

use muster_bench_kit::{Table, bytes, figure};
use muster_settings::LONGEST_UNCOMPRESSED;

use super::{Results, Standing};
use crate::data::Source;
use crate::row::{METRICS, OWN, Row};

pub(super) fn of(results: &Results) -> String {
    let Results {
        plan,
        answer,
        setup,
        ..
    } = results;
    let span = match answer.span.0 {
        Some((low, high)) => format!("from {} to {}", figure(low), figure(high)),
        None => "no value is finite".into(),
    };
    let mut text = format!(
        "# Compression benchmark: {setup}\n# Data: {}; {span}\n",
        plan.source
    );
    for rows in results.by_operation() {
        text += &format!(
            "\n# {}\n{}",
            rows[0].operation.title(),
            table(results, rows)
        );
    }
    let remarks = [notes(results), recommendations(results)].concat();
    if !remarks.is_empty() {
        text += "\n";
        text.extend(remarks.iter().map(|line| format!("# {line}\n")));
    }
    text
}

fn table(results: &Results, rows: &[Row]) -> Table {
    let headings = [
        "# Size",
        "Setting",
        "Latency (us)",
        "MB/s",
        "Speedup",
        "Ratio",
    ];
    let headings = headings
        .into_iter()
        .chain(METRICS.iter().map(|it| it.heading));
    let verdict = results.tolerance.as_ref().map(|_| "Meets");
    let mut table = Table::new(headings.chain(verdict)).left(2);
    for Standing {
        row,
        speedup,
        is_tolerated,
        is_recommended,
    } in results.standings(rows)
    {
        let metrics = row.metrics();
        let speeds = [
            Some(row.microseconds()),
            Some(row.megabytes_per_second()),
            speedup,
            row.ratio(),
        ];
        let figures = speeds
            .into_iter()
            .chain(METRICS.iter().map(|it| Some((it.of)(&metrics))));
        let mut cells = vec![row.size.to_string(), row.setting.clone()];
        cells.extend(figures.map(|it| it.map_or("-".into(), figure)));
        cells.extend(
            is_tolerated
                .zip(is_recommended)
                .map(|standing| match standing {
                    (_, true) => "best".into(),
                    (true, _) => "yes".into(),
                    _ => "no".into(),
                }),
        );
        table.row(cells);
    }
    table
}

fn notes(results: &Results) -> Vec<String> {
    let (rows, mut notes) = (&results.answer.rows, Vec::new());
    let mut note_if = |holds: &dyn Fn(&Row) -> bool, note: &str| {
        notes.extend(rows.iter().any(holds).then(|| note.to_owned()));
    };
    let longest = LONGEST_UNCOMPRESSED as u64;
    note_if(
        &|row| row.setting == OWN,
        "This MPI has neither Muster's codecs nor its counters: it ran with its own settings only.",
    );
    note_if(
        &|row| row.is_idle() && row.size <= longest,
        &format!("Messages of up to {} are never compressed.", bytes(longest)),
    );
    note_if(
        &|row| row.is_idle() && row.size > longest,
        "Some rows met no codec, as within one node. To compress there, add: -- --compress-on-node on",
    );
    note_if(
        &|row| row.metrics().zeros > 0,
        "Expected zeros are left out of the relative errors.",
    );
    note_if(
        &|row| row.metrics().non_finite > 0,
        "NaNs and infinities that arrived as such are left out of all errors.",
    );
    note_if(
        &|row| row.metrics().mismatches > 0,
        "Where the largest error is inf, a NaN or an infinity has appeared or vanished.",
    );
    if matches!(&results.plan.source, Source::File(input) if input.is_suspect) {
        notes.push(format!(
            "Many values are huge or tiny. Check that the file holds only little-endian {}s.",
            results.plan.source.precision()
        ));
    }
    let largest = rows.iter().map(|row| row.size).max();
    if let Some(size) = largest.filter(|size| Some(size) < results.plan.sizes.last()) {
        notes.push(format!(
            "The data set cannot fill messages above {}.",
            bytes(size)
        ));
    }
    if results.setup.is_simulated {
        notes
            .push("Simulated nodes talk over loopback, which is faster than most networks.".into());
    }
    notes
}

fn recommendations(results: &Results) -> Vec<String> {
    let Some(tolerance) = &results.tolerance else {
        return Vec::new();
    };
    let mut lines = vec![format!(
        "The fastest setting with {tolerance} at every size:"
    )];
    lines.extend(results.by_operation().map(|rows| {
        let setting = tolerance.fastest(rows).unwrap_or("none");
        format!("  {:<11} {setting}", rows[0].operation.to_string())
    }));
    lines.push(match tolerance.fastest(&results.answer.rows) {
        Some(OWN) => "This MPI's own settings meet the tolerance.".into(),
        Some(setting) => format!("Recommended: MUSTER_COMPRESS={setting}"),
        None => "Recommended: none of these settings.".into(),
    });
    lines
}
