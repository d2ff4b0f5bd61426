//! ZFP's arithmetic, on many blocks at once.
//!
//! Each block is a lane, and each row holds the same place of every block. So every step is a loop
//! along rows, which vectorises. The rows hold in turn elements, integers, coefficients and planes.

use super::BLOCK;
use crate::word::Word;

pub(crate) const LANES: usize = 32;

/// For each bit of a coefficient, that plane of each block.
pub type Planes = [[u16; LANES]; 64];

/// The places of a block's coefficients, from the lowest frequency to the highest.
const BY_FREQUENCY: [usize; BLOCK] = [0, 1, 4, 5, 2, 8, 6, 9, 3, 12, 10, 7, 13, 11, 14, 15];

/// The digits of negative weight, in base -2.
const NEGATIVE_DIGITS: i64 = 0xaaaa_aaaa_aaaa_aaaa_u64 as i64;

#[derive(Clone)]
#[repr(align(64))]
pub struct Batch<W> {
    pub(crate) rows: [[W; LANES]; BLOCK],
    /// For each block, the biased exponent of the power of two above it; 0 if it is all zeros.
    pub(crate) exponents: [i32; LANES],
}

impl<W: Word> Batch<W> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self {
            rows: [[W::ZERO; LANES]; BLOCK],
            exponents: [0; LANES],
        }
    }

    /// Takes at least one element, and repeats the last until the batch is full.
    #[inline(always)]
    pub(crate) fn load(&mut self, elements: &[u8]) {
        let mut blocks = elements.chunks_exact(BLOCK * W::BYTES);
        let whole = blocks.len();
        for (lane, block) in (0..LANES).zip(&mut blocks) {
            for (row, bytes) in self.rows.iter_mut().zip(block.chunks_exact(W::BYTES)) {
                row[lane] = W::load(bytes);
            }
        }
        for index in whole * BLOCK..LANES * BLOCK {
            let at = (index * W::BYTES).min(elements.len() - W::BYTES);
            self.rows[index % BLOCK][index / BLOCK] = W::load(&elements[at..at + W::BYTES]);
        }
    }

    #[inline(always)]
    pub(crate) fn store(&self, elements: &mut [u8]) {
        let mut blocks = elements.chunks_exact_mut(BLOCK * W::BYTES);
        let whole = blocks.len();
        for (lane, block) in (0..LANES).zip(&mut blocks) {
            for (row, bytes) in self.rows.iter().zip(block.chunks_exact_mut(W::BYTES)) {
                row[lane].store(bytes);
            }
        }
        let rest = blocks.into_remainder().chunks_exact_mut(W::BYTES);
        for (row, bytes) in self.rows.iter().zip(rest) {
            row[whole].store(bytes);
        }
    }

    /// Scales each block's elements to integers, by the block's exponent. Returns, for each block,
    /// the places of the elements that ZFP cannot hold.
    #[inline(always)]
    pub(crate) fn make_integers(&mut self) -> [u16; LANES] {
        let mut left_out = [0; LANES];
        let mut largest = self.largest();
        if largest.iter().fold(W::ZERO, |all, &one| all.max(one)) >= Self::too_large() {
            left_out = self.replace_too_large();
            largest = self.largest();
        }
        let one = W::new(1);
        let mut biased = [W::ZERO; LANES];
        for (lane, &largest) in largest.iter().enumerate() {
            biased[lane] = (largest >> W::FRACTION) + largest.min(one);
            self.exponents[lane] = biased[lane].unsigned() as i32;
        }
        // Shifting is as exact as ZFP's multiplying, and has no scale to overflow in a tiny block.
        for row in &mut self.rows {
            for (value, &biased) in row.iter_mut().zip(&biased) {
                let magnitude = value.magnitude();
                let exponent = magnitude.shift_down(W::new(W::FRACTION as i64)).max(one);
                let significand = magnitude - ((exponent - one) << W::FRACTION);
                let count = (biased - exponent).min(W::new(W::BITS as i64 - 1));
                let integer = (significand << (W::EXPONENT_BITS - 1)).shift_down(count);
                *value = integer.with_sign_of(*value);
            }
        }
        left_out
    }

    /// From here up are the elements that could decode to infinity, infinity itself, and NaN.
    #[inline(always)]
    fn too_large() -> W {
        W::power_of_two(W::BIAS - 1)
    }

    #[inline(always)]
    fn largest(&self) -> [W; LANES] {
        let mut largest = [W::ZERO; LANES];
        for row in &self.rows {
            for (largest, element) in largest.iter_mut().zip(row) {
                *largest = element.magnitude().max(*largest);
            }
        }
        largest
    }

    /// Puts a neighbour in the place of each such element, so that its block stays smooth.
    #[cold]
    fn replace_too_large(&mut self) -> [u16; LANES] {
        let fits = |element: &W| element.magnitude() < Self::too_large();
        std::array::from_fn(|lane| {
            let mut block = self.rows.iter().map(|row| row[lane]);
            let (mut neighbour, mut places) = (block.find(fits).unwrap_or(W::ZERO), 0);
            for (place, row) in self.rows.iter_mut().enumerate() {
                if fits(&row[lane]) {
                    neighbour = row[lane];
                } else {
                    row[lane] = neighbour;
                    places |= 1 << place;
                }
            }
            places
        })
    }

    /// Turns integers into coefficients in base -2, ordered by frequency.
    #[inline(always)]
    pub(crate) fn decorrelate(&mut self) {
        let digits = W::new(NEGATIVE_DIGITS);
        for lane in 0..LANES {
            let mut block = self.block(lane);
            for first in [0, 4, 8, 12] {
                lift(&mut block, first, 1);
            }
            for first in [0, 1, 2, 3] {
                lift(&mut block, first, 4);
            }
            for (row, place) in self.rows.iter_mut().zip(BY_FREQUENCY) {
                row[lane] = (block[place] + digits) ^ digits;
            }
        }
    }

    /// Turns coefficients back into elements.
    #[inline(always)]
    pub(crate) fn reconstruct(&mut self) {
        let digits = W::new(NEGATIVE_DIGITS);
        let mut scales = [W::ZERO; LANES];
        for (scale, biased) in scales.iter_mut().zip(&self.exponents) {
            *scale = W::power_of_two(biased - W::BIAS - (W::BITS as i32 - 2));
        }
        for lane in 0..LANES {
            let mut block = [W::ZERO; BLOCK];
            for (row, place) in self.rows.iter().zip(BY_FREQUENCY) {
                block[place] = (row[lane] ^ digits) - digits;
            }
            for first in [0, 1, 2, 3] {
                unlift(&mut block, first, 4);
            }
            for first in [0, 4, 8, 12] {
                unlift(&mut block, first, 1);
            }
            for (row, integer) in self.rows.iter_mut().zip(block) {
                row[lane] = integer;
            }
        }
        for row in &mut self.rows {
            for (value, &scale) in row.iter_mut().zip(&scales) {
                *value = value.scaled(scale);
            }
        }
    }

    /// Clears all but the top planes of each block's coefficients.
    #[inline(always)]
    pub(crate) fn keep_planes(&mut self, kept: &[usize; LANES]) {
        let masks = kept.map(|kept| match kept {
            0 => W::ZERO,
            _ => W::SIGN >> (kept - 1),
        });
        for row in &mut self.rows {
            for (coefficient, &mask) in row.iter_mut().zip(&masks) {
                *coefficient = *coefficient & mask;
            }
        }
    }

    /// Turns coefficients into planes or back, by transposing each square of 16 by 16 bits.
    #[inline(always)]
    pub(crate) fn transpose_bits(&mut self) {
        for lane in 0..LANES {
            let mut block = self.block(lane);
            swap_bits::<W, 8>(&mut block, 0x00ff_00ff_00ff_00ff);
            swap_bits::<W, 4>(&mut block, 0x0f0f_0f0f_0f0f_0f0f);
            swap_bits::<W, 2>(&mut block, 0x3333_3333_3333_3333);
            swap_bits::<W, 1>(&mut block, 0x5555_5555_5555_5555);
            for (row, planes) in self.rows.iter_mut().zip(block) {
                row[lane] = planes;
            }
        }
    }

    /// For each block, bit `index` of its coefficients.
    #[inline(always)]
    pub(crate) fn planes(&self, index: usize) -> [u32; LANES] {
        let shift = W::new((index / BLOCK * BLOCK) as i64);
        let mut planes = [0; LANES];
        for (plane, word) in planes.iter_mut().zip(&self.rows[index % BLOCK]) {
            *plane = word.shift_down(shift).unsigned() as u32 & 0xffff;
        }
        planes
    }

    /// Fills the rows with `planes`, and clears those for the next batch.
    #[inline(always)]
    pub(crate) fn take_planes(&mut self, planes: &mut Planes) {
        for (index, row) in self.rows.iter_mut().enumerate() {
            for (lane, word) in row.iter_mut().enumerate() {
                *word = W::ZERO;
                for part in 0..W::BITS / BLOCK {
                    let plane = W::new(planes[part * BLOCK + index][lane].into());
                    *word = *word | plane << (part * BLOCK);
                }
            }
        }
        planes[..W::BITS].fill([0; LANES]);
    }

    #[inline(always)]
    fn block(&self, lane: usize) -> [W; BLOCK] {
        let mut block = [W::ZERO; BLOCK];
        for (value, row) in block.iter_mut().zip(&self.rows) {
            *value = row[lane];
        }
        block
    }
}

/// Swaps the two off-diagonal quarters of each square of `2 * SIDE` bits on a side.
#[inline(always)]
fn swap_bits<W: Word, const SIDE: usize>(block: &mut [W; BLOCK], low_halves: i64) {
    for pair in 0..BLOCK / 2 {
        let upper = pair / SIDE * 2 * SIDE + pair % SIDE;
        let moved = block[upper].shift_down(W::new(SIDE as i64));
        let change = (moved ^ block[upper + SIDE]) & W::new(low_halves);
        block[upper] = block[upper] ^ change << SIDE;
        block[upper + SIDE] = block[upper + SIDE] ^ change;
    }
}

/// ZFP's transform of four integers.
#[inline(always)]
fn lift<W: Word>(block: &mut [W; BLOCK], first: usize, stride: usize) {
    let at = |index: usize| first + index * stride;
    let (outer_mean, outer_slope) = mean_and_excess(block[at(0)], block[at(3)]);
    let (inner_mean, inner_slope) = mean_and_excess(block[at(2)], block[at(1)]);
    let (mean, bend) = mean_and_excess(outer_mean, inner_mean);
    let (wiggle, slope) = mean_and_excess(outer_slope, inner_slope);
    let wiggle = wiggle + (slope >> 1);
    let slope = slope - (wiggle >> 1);
    (block[at(0)], block[at(1)], block[at(2)], block[at(3)]) = (mean, slope, bend, wiggle);
}

#[inline(always)]
fn unlift<W: Word>(block: &mut [W; BLOCK], first: usize, stride: usize) {
    let at = |index: usize| first + index * stride;
    let slope = block[at(1)] + (block[at(3)] >> 1);
    let wiggle = block[at(3)] - (slope >> 1);
    let (outer_slope, inner_slope) = pair_around(wiggle, slope);
    let (outer_mean, inner_mean) = pair_around(block[at(0)], block[at(2)]);
    (block[at(2)], block[at(1)]) = pair_around(inner_mean, inner_slope);
    (block[at(0)], block[at(3)]) = pair_around(outer_mean, outer_slope);
}

/// The mean of two integers, and how far the second is above it.
#[inline(always)]
fn mean_and_excess<W: Word>(first: W, second: W) -> (W, W) {
    let mean = (first + second) >> 1;
    (mean, second - mean)
}

#[inline(always)]
fn pair_around<W: Word>(mean: W, excess: W) -> (W, W) {
    (mean - excess, mean + excess)
}
