//! An error-bounded codec in the style of SZ: quantise, predict, and entropy-code what is left.
//!
//! Quantising comes first, and is the only step that loses anything. Prediction then works on
//! integers, so no element waits for the reconstruction of the one before, and it vectorises.

mod entropy;
mod predict;
mod quantise;

use crate::bits::{Reader, Writer, is_hopeless};
use crate::cpu::Cpu;
use crate::word::Word;
use entropy::GROUP;
use predict::{HISTORY, ORDER_BITS};
use quantise::Grid;

/// The elements that share a predictor.
const BLOCK: usize = 512;

/// Encodes to within `2^exponent`, unless the data will not shrink.
#[inline(always)]
pub fn encode<W: Word>(
    cpu: impl Cpu,
    exponent: i32,
    data: &[u8],
    body: &mut [u8],
) -> Option<usize> {
    let grid = Grid::<W>::new(exponent);
    let mut writer = Writer::new(body);
    let mut levels = [W::ZERO; HISTORY + BLOCK];
    let mut residuals = [W::ZERO; BLOCK];
    for (index, block) in data.chunks(BLOCK * W::BYTES).enumerate() {
        if is_hopeless(writer.written(), index * BLOCK * W::BYTES, data.len()) {
            return None;
        }
        let count = block.len() / W::BYTES;
        levels.copy_within(BLOCK.., 0);
        for (level, bytes) in levels[HISTORY..]
            .iter_mut()
            .zip(block.chunks_exact(W::BYTES))
        {
            *level = grid.level(W::load(bytes));
        }
        let order = predict::best_order(&levels[..HISTORY + count]);
        predict::subtract(order, &levels, &mut residuals[..count]);
        residuals[count..].fill(W::ZERO);
        writer.put(order as u64, ORDER_BITS);
        for group in &residuals.as_chunks().0[..count.div_ceil(GROUP)] {
            entropy::encode(cpu, group, &mut writer);
        }
    }
    writer.finish()
}

#[inline(always)]
pub fn decode<W: Word>(cpu: impl Cpu, exponent: i32, body: &[u8], out: &mut [u8]) -> Option<()> {
    let grid = Grid::<W>::new(exponent);
    let mut reader = Reader::new(body);
    let mut history = [W::ZERO; HISTORY];
    let mut values = [W::ZERO; BLOCK];
    for block in out.chunks_mut(BLOCK * W::BYTES) {
        let count = block.len() / W::BYTES;
        let order = reader.take(ORDER_BITS) as usize;
        for group in &mut values.as_chunks_mut().0[..count.div_ceil(GROUP)] {
            entropy::decode(cpu, &mut reader, group)?;
        }
        predict::restore(order, history, &mut values);
        history.copy_from_slice(&values[BLOCK - HISTORY..]);
        for (&level, bytes) in values.iter().zip(block.chunks_exact_mut(W::BYTES)) {
            grid.element(level).store(bytes);
        }
    }
    reader.is_at_end().then_some(())
}
