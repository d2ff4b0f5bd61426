//! Numbers the values that an element may decode to.
//!
//! Near zero they are the multiples of a step, which is a power of two and at most twice the bound.
//! From the `knee` up, neighbouring elements are a step or more apart, so each is its own level.
//! That takes in huge values, infinities and NaNs, exactly and with no list of exceptions.

use crate::word::Word;

#[derive(Clone, Copy)]
pub(crate) struct Grid<W> {
    /// The smallest element whose last bit is worth one step.
    knee: W,
}

impl<W: Word> Grid<W> {
    /// For errors of at most `2^exponent`.
    #[inline(always)]
    pub fn new(exponent: i32) -> Self {
        // At the lower limit nothing is lost. At the upper one, twice the knee is still finite.
        let knee = (exponent + 1 + W::FRACTION as i32).clamp(1 - W::BIAS, W::BIAS - 1);
        Self {
            knee: W::power_of_two(knee),
        }
    }

    #[inline(always)]
    pub fn level(self, element: W) -> W {
        let magnitude = element.magnitude();
        let shifted = if magnitude < self.knee {
            magnitude.float_add(self.knee) // rounds to the nearest step
        } else {
            magnitude + Self::knee_level()
        };
        (shifted - self.knee).with_sign_of(element)
    }

    #[inline(always)]
    pub fn element(self, level: W) -> W {
        let steps = level.with_sign_of(level).magnitude();
        let shifted = steps + self.knee;
        let magnitude = if steps < Self::knee_level() {
            shifted.float_sub(self.knee)
        } else {
            shifted - Self::knee_level()
        };
        magnitude | level & W::SIGN
    }

    #[inline(always)]
    fn knee_level() -> W {
        W::new(1 << W::FRACTION)
    }
}
