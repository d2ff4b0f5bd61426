//! Compares like with like, where the two CPUs are now near each other and now far apart.
//!
//! A job of two ranks reports each timed batch with the time of a cache line's trip. A row then
//! becomes one for each distance at which all contenders were seen.

use crate::series::{Batch, Measured, Series};

/// Fewer batches than this do not stand for a contender.
const ENOUGH: usize = 4;

/// A trip that takes this many times the quickest ones has left their cache.
const FAR: f64 = 2.0;

fn all_series(measured: &Measured) -> impl Iterator<Item = &Series> {
    measured.series.iter().chain(&measured.floor)
}

/// The time of a trip that the given share of these rows' batches stay below.
fn quantile(results: &[Measured], share: f64) -> Option<f64> {
    let batches = results
        .iter()
        .flat_map(all_series)
        .flat_map(|it| &it.batches);
    let mut times = Vec::from_iter(batches.map(|it| it.line_nanoseconds));
    times.sort_by(f64::total_cmp);
    times.get((times.len() as f64 * share) as usize).copied()
}

pub(crate) fn separate(results: Vec<Measured>) -> Vec<Measured> {
    let Some(quickest) = quantile(&results, 0.01) else {
        return results;
    };
    let parts = |whole: Measured| {
        let parts = [false, true].map(|is_far| {
            part(&whole, |batch| {
                (batch.line_nanoseconds > FAR * quickest) == is_far
            })
        });
        match parts {
            [None, None] => vec![whole],
            parts => parts.into_iter().flatten().collect(),
        }
    };
    results.into_iter().flat_map(parts).collect()
}

/// `None` if a contender is missing from it, for that might be the best.
fn part(whole: &Measured, belongs: impl Fn(&Batch) -> bool) -> Option<Measured> {
    let mut part = whole.clone();
    for series in part.series.iter_mut().chain(&mut part.floor) {
        series.batches.retain(&belongs);
        series.samples = series.batches.iter().map(|it| it.figure).collect();
    }
    let mut pairs = part.series.iter().zip(&whole.series);
    if pairs.any(|(part, whole)| part.samples.len() < ENOUGH && !whole.samples.is_empty()) {
        return None;
    }
    part.line_nanoseconds = Some(quantile(std::slice::from_ref(&part), 0.5)?);
    Some(part)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each contender has batches at these trip times, with a hundredth of them as the figure.
    fn separated(contenders: &[&[f64]]) -> Vec<(Option<f64>, Vec<f64>)> {
        let series = |times: &&[f64]| Series {
            samples: vec![9.0],
            batches: Vec::from_iter(times.repeat(ENOUGH).into_iter().map(|time| Batch {
                figure: time / 100.0,
                line_nanoseconds: time,
            })),
            ..Series::default()
        };
        let whole = Measured {
            row: crate::rows().remove(0),
            line_nanoseconds: None,
            series: contenders.iter().map(series).collect(),
            floor: None,
        };
        let firsts = |it: &Measured| it.series.iter().map(|it| it.samples[0]).collect();
        Vec::from_iter(
            separate(vec![whole])
                .iter()
                .map(|it| (it.line_nanoseconds, firsts(it))),
        )
    }

    #[test]
    fn contenders_meet_only_at_the_same_distance() {
        let (near, far) = ((Some(60.0), vec![0.5, 0.6]), (Some(300.0), vec![3.0, 2.0]));
        assert_eq!(
            separated(&[&[50.0, 300.0], &[200.0, 60.0]]),
            [near, far.clone()]
        );
        assert_eq!(separated(&[&[50.0, 300.0], &[200.0]]), [far]);
        assert_eq!(separated(&[&[50.0], &[200.0]]), [(None, vec![9.0, 9.0])]);
    }
}
