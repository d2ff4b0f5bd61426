//! Predicts each level from those before it, by a polynomial through the last 0 to 3 of them.
//!
//! The residual of order `n` is the `n`th difference. Its sign is folded into its lowest bit.

use crate::bits::bit_len;
use crate::word::Word;

/// The earlier levels that the highest order uses.
pub(crate) const HISTORY: usize = 3;
pub(crate) const ORDER_BITS: usize = 2;

/// Odd, so that the sample does not keep meeting one column of a grid.
const SAMPLE_STRIDE: usize = 17;

/// The order that leaves the fewest bits in a sample. `levels` starts with the history.
#[inline(always)]
pub(crate) fn best_order<W: Word>(levels: &[W]) -> usize {
    let mut costs = [0; HISTORY + 1];
    for window in levels.windows(HISTORY + 1).rev().step_by(SAMPLE_STRIDE) {
        let differences = differences([window[0], window[1], window[2], window[3]]);
        for (cost, difference) in costs.iter_mut().zip(differences) {
            *cost += bit_len(fold(difference).unsigned());
        }
    }
    (0..=HISTORY).min_by_key(|&order| costs[order]).unwrap_or(0)
}

/// Fills `residuals`. `levels` starts with the history.
#[inline(always)]
pub(crate) fn subtract<W: Word>(order: usize, levels: &[W], residuals: &mut [W]) {
    match order {
        0 => subtract_order::<W, 0>(levels, residuals),
        1 => subtract_order::<W, 1>(levels, residuals),
        2 => subtract_order::<W, 2>(levels, residuals),
        _ => subtract_order::<W, 3>(levels, residuals),
    }
}

#[inline(always)]
fn subtract_order<W: Word, const ORDER: usize>(levels: &[W], residuals: &mut [W]) {
    for (residual, window) in residuals.iter_mut().zip(levels.windows(HISTORY + 1)) {
        *residual = fold(differences([window[0], window[1], window[2], window[3]])[ORDER]);
    }
}

/// Turns residuals back into levels.
#[inline(always)]
pub(crate) fn restore<W: Word>(order: usize, history: [W; HISTORY], values: &mut [W]) {
    for value in values.iter_mut() {
        *value = unfold(*value);
    }
    let [first, second, third] = history;
    let sums = differences([W::ZERO, first, second, third]);
    match order {
        0 => {}
        1 => accumulate([sums[0]], values),
        2 => accumulate([sums[1], sums[0]], values),
        _ => accumulate([sums[2], sums[1], sums[0]], values),
    }
}

#[inline(always)]
fn accumulate<W: Word, const ORDER: usize>(mut sums: [W; ORDER], values: &mut [W]) {
    for value in values {
        for sum in &mut sums {
            *sum = *sum + *value;
            *value = *sum;
        }
    }
}

/// The differences of orders 0 to 3, at the last of four levels.
#[inline(always)]
fn differences<W: Word>([a, b, c, d]: [W; 4]) -> [W; 4] {
    let second = (d - c) - (c - b);
    [d, d - c, second, second - ((c - b) - (b - a))]
}

/// Maps 0, -1, 1, -2... to 0, 1, 2, 3...
#[inline(always)]
fn fold<W: Word>(value: W) -> W {
    value << 1 ^ value >> (W::BITS - 1)
}

#[inline(always)]
fn unfold<W: Word>(value: W) -> W {
    value.shift_down(W::new(1)) ^ -(value & W::new(1))
}
