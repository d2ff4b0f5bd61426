//! The results, in Markdown.

use super::{CODECS, Link, MESSAGE_BYTES, Row, break_even, rate_name};

pub(super) fn speeds(links: &[Link]) -> String {
    let mut text = format!(
        "Alltoall of a smooth field of doubles, {} MiB each way between 2 nodes:\n\n\
         | Link | Gbit/s reached | `off` | `{}` |\n|---|--:|--:|{}\n",
        MESSAGE_BYTES >> 20,
        CODECS.join("` | `"),
        "--:|".repeat(CODECS.len())
    );
    for link in links {
        let (name, reached) = (rate_name(link.gigabits), link.gigabits_reached());
        text += &format!(
            "| {name} | {reached:.2} | {:.2} ms |",
            link.rows[0].latency_us / 1e3
        );
        for row in &link.rows[1..] {
            text += &format!(" {:.2} ms, {:.2}× |", row.latency_us / 1e3, row.speedup);
        }
        text += "\n";
    }
    text += "\n";
    for (codec, index) in CODECS.iter().zip(1..) {
        let points = links
            .iter()
            .map(|it| (it.gigabits_reached(), it.rows[index].speedup));
        let rows = &links[0].rows;
        let share = 100.0 * rows[index].network_bytes / rows[0].network_bytes;
        let verdict = match share {
            100.0.. => "so cannot pay".into(),
            _ => break_even::verdict(points.collect()),
        };
        text += &format!("- `{codec}` sends {share:.1}% of the bytes, and {verdict}.\n");
    }
    text
}

pub(super) fn errors(errors: &[(&str, Vec<Row>)]) -> String {
    let mut text = format!(
        "Errors of an alltoall between 2 nodes, in which each rank's part for itself stays exact:\n\n\
         | Data | Codec | Ratio | MAE | MSE | MRE | Max error | Max relative | PSNR, dB |\n|---|---|{}\n",
        "--:|".repeat(7)
    );
    for (data, rows) in errors {
        for (codec, row) in CODECS.iter().zip(&rows[1..]) {
            text += &format!("| {data} | `{codec}` | {:.2} |", row.ratio);
            for error in [
                row.mean_absolute_error,
                row.mean_squared_error,
                row.mean_relative_error,
                row.max_error,
                row.max_relative_error,
            ] {
                match error {
                    0.0 => text += " 0 |",
                    _ => text += &format!(" {error:.1e} |"),
                }
            }
            text += &format!(" {:.1} |\n", row.psnr_db.as_f64().unwrap_or(f64::INFINITY));
        }
    }
    text
}
