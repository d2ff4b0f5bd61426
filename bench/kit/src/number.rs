//! Figures, as people read them.

/// NaN if there are no values.
pub fn median(values: &mut [f64]) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => f64::midpoint(values[(count - 1) / 2], values[count / 2]),
    }
}

/// The least and the greatest.
pub fn extremes(values: &[f64]) -> [f64; 2] {
    [f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick))
}

/// At least three significant digits, with an exponent if the value is far from 1.
pub fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        99.95..1e7 => format!("{value:.0}"),
        9.995..99.95 => format!("{value:.1}"),
        0.9995..9.995 => format!("{value:.2}"),
        0.1..0.9995 => format!("{value:.3}"),
        0.01..0.1 => format!("{value:.4}"),
        _ => format!("{value:.2e}"),
    }
}

/// In the largest unit that divides it.
pub fn bytes(count: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let fits = |&(shift, _): &(u32, _)| count > 0 && count.trailing_zeros() >= shift;
    let (shift, unit) = units.into_iter().find(fits).unwrap_or((0, "B"));
    format!("{} {unit}", count >> shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_count_lies_between_two() {
        assert_eq!(median(&mut [9.0, 1.0, 2.0]), 2.0);
        assert_eq!(median(&mut [9.0, 1.0, 2.0, 3.0]), 2.5);
    }

    #[test]
    fn figures_keep_three_digits() {
        let values = [
            0.0,
            1234.5,
            99.97,
            12.34,
            -1.234,
            0.1234,
            0.00123,
            f64::INFINITY,
        ];
        let expected = [
            "0", "1234", "100", "12.3", "-1.23", "0.123", "1.23e-3", "inf",
        ];
        assert_eq!(values.map(figure), expected);
        assert_eq!([0, 1536, 3 << 20].map(bytes), ["0 B", "1536 B", "3 MiB"]);
    }
}
