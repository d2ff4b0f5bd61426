//! The results as `text`, as `records` for CSV and JSON, and as `plots`.

mod plots;
mod records;
mod text;

use muster_bench_kit::{Report, Setup, bytes};
use muster_compress::Compression;

use crate::plan::Plan;
use crate::row::{Answer, OFF, Row};
use crate::tolerance::Tolerance;

pub(crate) struct Results {
    pub(crate) plan: Plan,
    pub(crate) answer: Answer,
    pub(crate) setup: Setup,
    pub(crate) tolerance: Option<Tolerance>,
}

/// A row, and how it stands among the other settings at its operation and size.
struct Standing<'a> {
    row: &'a Row,
    /// Against `off`.
    speedup: Option<f64>,
    /// `None` if there is no tolerance.
    is_tolerated: Option<bool>,
    is_recommended: Option<bool>,
}

impl Results {
    pub(crate) fn report(&self) -> Report {
        Report {
            text: text::of(self),
            json: records::json(self),
            csv: records::csv(self),
            svg: plots::of(self).svg(),
            failure: self
                .answer
                .rows
                .iter()
                .find_map(|row| self.broken_promise(row)),
        }
    }

    fn by_operation(&self) -> impl Iterator<Item = &[Row]> {
        (self.answer.rows).chunk_by(|one, next| one.operation == next.operation)
    }

    fn standings<'a>(&'a self, rows: &'a [Row]) -> impl Iterator<Item = Standing<'a>> {
        let groups =
            rows.chunk_by(|one, next| (one.operation, one.size) == (next.operation, next.size));
        groups.flat_map(move |group| {
            let (tolerance, off) = (
                self.tolerance.as_ref(),
                group.iter().find(|it| it.setting == OFF),
            );
            group.iter().map(move |row| Standing {
                row,
                speedup: off.map(|off| off.seconds / row.seconds),
                is_tolerated: tolerance.map(|it| it.is_met_by(row)),
                is_recommended: tolerance.map(|it| it.fastest(group) == Some(&row.setting)),
            })
        })
    }

    /// Says so if Muster has lost more than the row's setting allows.
    fn broken_promise(&self, row: &Row) -> Option<String> {
        let setting: Compression = row.setting.parse().ok()?;
        let mut bound = if setting.is_lossy() {
            setting.accuracy()?
        } else {
            0.0
        };
        let error = row.metrics().max_absolute;
        if row.operation.is_sum() {
            let (low, high) = self.answer.span.0?;
            let (terms, precision) = (self.setup.ranks as f64, self.plan.source.precision());
            // It is infinite if a partial sum may overflow.
            let largest_sum = precision.round(terms * high.max(-low) + bound);
            bound += terms * precision.epsilon() * largest_sum;
        }
        (error > bound).then(|| {
            format!(
                "{} of {} with {setting} has an error of {error:e}, and should keep within {bound:e}",
                row.operation,
                bytes(row.size)
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operation::Operation;
    use crate::shared_file::Span;

    fn report(rows: Vec<Row>) -> Report {
        let matches = crate::options::command().get_matches_from(["it", "--tolerance", "0.25"]);
        let (plan, tolerance) = crate::options::read(&matches, true).unwrap();
        let setup = Setup {
            library: "Muster 1".into(),
            ranks: 2,
            nodes: 2,
            is_simulated: true,
        };
        let answer = Answer {
            rows,
            span: Span(Some((1.0, 2.0))),
        };
        Results {
            plan,
            answer,
            setup,
            tolerance,
        }
        .report()
    }

    #[test]
    fn an_error_beyond_a_settings_bound_fails_the_run() {
        let last_place = 2.0 * f64::EPSILON;
        for (operation, setting, error, fails) in [
            (Operation::Bcast, "lz4", last_place, true),
            (Operation::Reduce, "lz4", last_place, false),
            (Operation::Reduce, "sz:accuracy=0.25", 0.5, true),
            (Operation::Bcast, "sz:accuracy=0.25", 0.25, false),
            (Operation::Bcast, "zfp:accuracy=0.25", f64::NAN, true),
            (Operation::Bcast, "zfp:rate=4", 0.5, false),
            (Operation::Bcast, "own", 0.5, false),
        ] {
            let row = Row {
                operation,
                ..Row::example(8, setting, 1.0, error)
            };
            assert_eq!(
                report(vec![row]).failure.is_some(),
                fails,
                "{operation} {setting}"
            );
        }
    }

    #[test]
    fn every_form_has_the_same_figures() {
        let rows = [("off", 4e-6, 0.0), ("zfp:rate=4", 2e-6, 0.25)];
        let report = report(
            rows.map(|(name, time, error)| Row::example(8, name, time, error))
                .into(),
        );
        let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
        let lines = Vec::from_iter(report.text.lines().map(words));
        let line = "8 zfp:rate=4 2.00 4.00 2.00 - 0.250 0.0625 0.188 0.250 0.250 0.250 6.02 best";
        assert!(lines.contains(&line.into()), "{}", report.text);
        assert!(
            report
                .text
                .contains("Recommended: MUSTER_COMPRESS=zfp:rate=4\n")
        );
        let line = "1,bcast,8,off,4.0,2.0,1.0,,,0.0,0.0,0.0,0.0,0.0,0.0,inf,2,0,0,0,true,false";
        assert_eq!(report.csv.lines().nth(1), Some(line));
        assert_eq!(report.json["rows"][0]["psnr_db"], "inf");
        assert_eq!(report.json["rows"][1]["mean_relative_error"], 0.1875);
        assert_eq!(report.json["recommended"]["overall"], "zfp:rate=4");
    }
}
