//! The error that the user accepts, and the fastest setting within it.

use std::fmt;

use muster_settings::text::not_one_of;

use crate::row::{MAX_ERROR, METRICS, Metric, PSNR, Row};

/// All its limits must hold.
#[derive(Clone)]
pub(crate) struct Tolerance(Vec<(&'static Metric, f64)>);

impl Tolerance {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let limit = |item: &str| {
            let (name, number) = item.split_once('=').unwrap_or((MAX_ERROR, item));
            let (name, number) = (name.trim(), number.trim());
            let metric = METRICS.iter().find(|it| it.name.eq_ignore_ascii_case(name));
            let metric =
                metric.ok_or_else(|| not_one_of(name, &METRICS.each_ref().map(|it| it.name)))?;
            match number.parse::<f64>() {
                Ok(limit) if limit.is_finite() && limit >= 0.0 => Ok((metric, limit)),
                _ => Err(format!(
                    "{number:?} is not a number from 0 up, such as 1e-3"
                )),
            }
        };
        let limits: Vec<_> = text.split(',').map(limit).collect::<Result<_, _>>()?;
        for (index, (metric, _)) in limits.iter().enumerate() {
            if limits[..index].iter().any(|it| it.0.name == metric.name) {
                let name = metric.name;
                return Err(format!(
                    "{name} has two limits; a number takes a point, as in 0.5"
                ));
            }
        }
        Ok(Self(limits))
    }

    pub(crate) fn limits(&self) -> impl Iterator<Item = (&'static str, f64)> {
        self.0.iter().map(|&(metric, limit)| (metric.key, limit))
    }

    /// The bound to give to a codec, if the tolerance names one.
    pub(crate) fn accuracy(&self) -> Option<f64> {
        let limit = self.0.iter().find(|it| it.0.name == MAX_ERROR);
        limit.map(|it| it.1).filter(|&limit| limit > 0.0)
    }

    pub(crate) fn is_met_by(&self, row: &Row) -> bool {
        let metrics = row.metrics();
        let holds = |&(metric, limit): &(&Metric, f64)| match metric.name {
            PSNR => (metric.of)(&metrics) >= limit,
            _ => (metric.of)(&metrics) <= limit,
        };
        metrics.mismatches == 0 && self.0.iter().all(holds)
    }

    /// Of the settings that meet it in all their rows, the one with the least geometric mean of
    /// the times. A codec must have saved bytes in some row.
    pub(crate) fn fastest<'a>(&self, rows: &'a [Row]) -> Option<&'a str> {
        let of = |setting: &'a str| rows.iter().filter(move |row| row.setting == setting);
        let cost = |setting| of(setting).map(|row| row.seconds.ln()).sum::<f64>();
        let settings = rows
            .iter()
            .filter(|row| !row.is_futile())
            .map(|row| &*row.setting);
        (settings.filter(|it| of(it).all(|row| self.is_met_by(row))))
            .min_by(|one, other| cost(one).total_cmp(&cost(other)))
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limits = self.0.iter().map(|(metric, limit)| {
            let relation = if metric.name == PSNR { ">=" } else { "<=" };
            format!("{} {relation} {limit:?}", metric.name)
        });
        f.write_str(&Vec::from_iter(limits).join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::Traffic;

    fn fastest<'a>(tolerance: &str, rows: &'a [Row]) -> Option<&'a str> {
        Tolerance::parse(tolerance).unwrap().fastest(rows)
    }

    #[test]
    fn the_fastest_setting_that_meets_every_limit_in_every_row_wins() {
        let rows = [
            Row::example(8, "fine", 2.0, 0.125),
            Row::example(8, "coarse", 3.0, 0.125),
            Row::example(16, "fine", 8.0, 0.125),
            Row::example(16, "coarse", 4.0, 0.5),
        ];
        assert_eq!(fastest("0.5", &rows), Some("coarse"));
        assert_eq!(fastest("0.5", &rows[..2]), Some("fine"));
        assert_eq!(fastest("0.25", &rows), Some("fine"));
        assert_eq!(fastest("1, psnr=12", &rows), Some("fine"));
        assert_eq!(fastest("1,psnr=13", &rows), None);
        assert_eq!(fastest("mse=0.01", &rows), None);
    }

    #[test]
    fn a_codec_that_saved_nothing_or_made_a_nan_is_not_recommended() {
        let mut idle = Row::example(8, "idle", 1.0, 0.0);
        idle.traffic = Some(Traffic {
            into_codec: 0,
            out_of_codec: 0,
            network: 8,
        });
        let broken = Row::example(8, "broken", 1.0, f64::NAN);
        let mut swollen = Row::example(8, "swollen", 1.0, 0.0);
        swollen.traffic = Some(Traffic {
            into_codec: 8,
            out_of_codec: 9,
            network: 9,
        });
        let rows = [idle, swollen, broken, Row::example(8, "off", 2.0, 0.0)];
        assert_eq!(fastest("mae=1", &rows), Some("off"));
    }

    #[test]
    fn a_bad_limit_is_named() {
        for (text, complaint) in [
            ("pnsr=3", "did you mean psnr?"),
            ("-1", "\"-1\" is not a number from 0 up"),
            ("mae=nan", "\"nan\" is not"),
            ("0,5", "max has two limits"),
        ] {
            let problem = Tolerance::parse(text).err().unwrap();
            assert!(problem.contains(complaint), "{problem}");
        }
    }

    #[test]
    fn fuzz_tolerances() {
        fuzz::Fuzzer::new(["1e-4", "max=0.5, psnr=60,MSE=0"]).text(|text| {
            let tolerance = Tolerance::parse(text).ok()?;
            assert!(
                tolerance
                    .limits()
                    .all(|(_, it)| it.is_finite() && it >= 0.0)
            );
            Some(())
        });
    }
}
