//! ZFP's embedded code for the bit planes of a block, from the top down.
//!
//! The leading coefficients, up to the last that has shown a one, are `known`: their bits are sent
//! as they are. For the rest, a 1 says that another one follows, and the bits up to it are sent; a 0
//! ends the plane. A one in the last place is implied. At a fixed rate the code is cut off, or
//! padded, to `room` bits.
//!
//! Encoding works on all the blocks of a batch at once. Decoding cannot: a block starts where the
//! one before it ends.

use super::BLOCK;
use super::batch::{Batch, LANES, Planes};
use crate::bits::{Reader, Writer, low_bits};
use crate::cpu::Cpu;
use crate::word::Word;

/// Each plane takes at most 16 bits, and a block's ones add at most 15. So three fit in a word.
const PLANES_PER_WORD: usize = 3;
const MAX_WORDS: usize = 64_usize.div_ceil(PLANES_PER_WORD);

/// The codes of a batch's blocks, each as a column of words of uneven lengths.
#[repr(align(64))]
pub struct Codes {
    words: [[u64; LANES]; MAX_WORDS],
    lengths: [[u32; LANES]; MAX_WORDS],
    used: usize,
}

impl Codes {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self {
            words: [[0; LANES]; MAX_WORDS],
            lengths: [[0; LANES]; MAX_WORDS],
            used: 0,
        }
    }

    /// Codes the top `kept` planes of each block, as far as its `room` goes, and takes from that.
    #[inline(always)]
    pub fn encode<W: Word>(
        &mut self,
        cpu: impl Cpu,
        batch: &Batch<W>,
        kept: &[u32; LANES],
        room: &mut [u32; LANES],
    ) {
        let mut known = [0; LANES];
        self.used = 0;
        for (words, lengths) in self.words.iter_mut().zip(&mut self.lengths) {
            let first = self.used * PLANES_PER_WORD;
            let mut has_more = 0;
            for lane in 0..LANES {
                has_more |= room[lane].min(kept[lane].saturating_sub(first as u32));
            }
            if has_more == 0 {
                break;
            }
            (*words, *lengths) = ([0; LANES], [0; LANES]);
            for depth in first..W::BITS.min(first + PLANES_PER_WORD) {
                let planes = batch.planes(W::BITS - 1 - depth);
                let mut rests = [0; LANES];
                for lane in 0..LANES {
                    rests[lane] = planes[lane].wrapping_shr(known[lane]);
                }
                let (doubled, ones) = cpu.double_ones(&rests);
                let (mut codes, mut offsets) = ([0; LANES], [0; LANES]);
                for lane in 0..LANES {
                    // Every one is followed by a 1 that announces the next. The last is cut off.
                    let announced = (doubled[lane] << 1 | 1) ^ rests[lane];
                    let code = planes[lane] ^ announced.wrapping_shl(known[lane]);
                    known[lane] = known[lane].max(short_bit_len(planes[lane]));
                    let is_full = u32::from(known[lane] == BLOCK as u32);
                    let body = known[lane] + ones[lane] - is_full.min(ones[lane]);

                    let is_kept = kept[lane] > depth as u32;
                    let len = if is_kept { body + 1 - is_full } else { 0 }.min(room[lane]);
                    codes[lane] = code & !u32::MAX.wrapping_shl(body.min(len));
                    offsets[lane] = lengths[lane];
                    lengths[lane] += len;
                    room[lane] -= len;
                }
                // A loop of its own, or its wide numbers would halve the lanes of the one above.
                for lane in 0..LANES {
                    words[lane] |= u64::from(codes[lane]).wrapping_shl(offsets[lane]);
                }
            }
            self.used += 1;
        }
    }

    #[inline(always)]
    pub(crate) fn write(&self, lane: usize, writer: &mut Writer) {
        for (words, lengths) in self.words[..self.used].iter().zip(&self.lengths) {
            writer.put_wide(words[lane], lengths[lane] as usize);
        }
    }
}

/// The length of a 16-bit number, from a `float`'s exponent: AVX2 cannot count leading zeros.
#[inline(always)]
fn short_bit_len(value: u32) -> u32 {
    (((2 * value + 1) as i32 as f32).to_bits() >> 23) - 127
}

/// Reads the top `kept` planes of one block. Unless the code is `LIMITED`, `room` is 0.
#[inline(always)]
pub fn decode<W: Word, const LIMITED: bool>(
    reader: &mut Reader,
    kept: usize,
    mut room: usize,
    planes: &mut Planes,
    lane: usize,
) {
    let mut known = 0;
    // For a plane with no new ones: its bits, the bit that would announce one, and its length.
    let (mut plain, mut announcement, mut plain_len) = (0, 1, 1);
    for row in planes[W::BITS - kept..W::BITS].iter_mut().rev() {
        let mut code = reader.peek();
        // A search that is cut off takes the place that it has reached for a one.
        let mut end = 0;
        if LIMITED && room < 2 * BLOCK {
            (code, end) = (low_bits(code, room), 1 << room);
        }
        let (mut plane, mut len) = (code & plain, plain_len);
        if code & announcement != 0 {
            loop {
                let stops = (code | end) >> len | 1 << (BLOCK - 1 - known);
                let zeros = stops.trailing_zeros() as usize;
                plane |= 1 << (known + zeros);
                known += zeros + 1;
                if known == BLOCK {
                    len += zeros;
                    break;
                }
                len += zeros + 2;
                if code >> (len - 1) & 1 == 0 {
                    break;
                }
            }
            (plain, announcement) = ((1 << known) - 1, 1 << known & 0xffff);
            plain_len = (known + 1).min(BLOCK);
        }
        row[lane] = plane as u16;
        if LIMITED {
            if len >= room {
                break;
            }
            room -= len;
        }
        reader.skip(len);
    }
    reader.skip(room);
}
