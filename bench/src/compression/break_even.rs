//! The speed of a link at which a codec neither gains nor loses.

/// `points` has what each link carried without compression, in Gbit/s, and the codec's speedup.
pub(super) fn verdict(mut points: Vec<(f64, f64)>) -> String {
    points.sort_by(|one, other| one.0.total_cmp(&other.0));
    match points.iter().position(|point| point.1 <= 1.0) {
        Some(0) => format!("does not pay even at {:.1} Gbit/s", points[0].0),
        None => format!("still pays at {:.1} Gbit/s", points[points.len() - 1].0),
        Some(index) => {
            // While the codec is the limit, its speedup falls as a power of the link's speed.
            let ((slow, gain), (fast, loss)) = (points[index - 1], points[index]);
            let even = slow * (fast / slow).powf(gain.ln() / (gain / loss).ln());
            format!("stops paying at about {even:.1} Gbit/s")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_codec_that_keeps_up_with_4_gigabits_breaks_even_there() {
        let verdict_on = |rates: &[f64]| verdict(rates.iter().map(|&it| (it, 4.0 / it)).collect());
        assert_eq!(
            verdict_on(&[10.0, 1.0, 2.5]),
            "stops paying at about 4.0 Gbit/s"
        );
        assert_eq!(verdict_on(&[1.0, 2.5]), "still pays at 2.5 Gbit/s");
        assert_eq!(verdict_on(&[5.0, 10.0]), "does not pay even at 5.0 Gbit/s");
    }
}
