//! ZFP's embedded code for the bit planes of one block, from the top down.
//!
//! The leading coefficients, up to the last that has shown a one, are `known`: their bits are sent
//! as they are. For the rest, a 1 says that another one follows, and the bits up to it are sent; a 0
//! ends the plane. A one in the last place is implied. At a fixed rate the code is `LIMITED`: it is
//! cut off, or padded, to `room` bits.

use super::BLOCK;
use super::batch::Batch;
use crate::bits::{Reader, Writer, bit_len, low_bits};
use crate::word::Word;

/// Each byte, with every one in it written twice.
static DOUBLED_ONES: [u16; 256] = {
    let mut table = [0; 256];
    let mut byte = 1;
    while byte < 256 {
        let rest = table[byte / 2];
        table[byte] = if byte % 2 == 1 {
            rest << 2 | 3
        } else {
            rest << 1
        };
        byte += 1;
    }
    table
};

#[inline(always)]
pub fn encode<W: Word, const LIMITED: bool>(
    batch: &Batch<W>,
    lane: usize,
    kept: usize,
    mut room: usize,
    writer: &mut Writer,
) {
    let mut known = 0;
    for index in (W::BITS - kept..W::BITS).rev() {
        let plane = batch.plane(lane, index);
        let rest = plane >> known;
        let (mut code, mut len) = (plane, (known + 1).min(BLOCK));
        if rest != 0 {
            // Every one is followed by a 1 that announces the next. The last of those is cut off.
            let (low, high) = (rest as u8, (rest >> 8) as u8);
            let doubled = u64::from(DOUBLED_ONES[usize::from(low)])
                | u64::from(DOUBLED_ONES[usize::from(high)]) << (8 + low.count_ones());
            code = low_bits(plane, known) | (doubled << 1 | 1) << known;
            known = bit_len(plane);
            len = known + rest.count_ones() as usize;
            if known == BLOCK {
                len -= 1;
                code = low_bits(code, len);
            } else {
                code = low_bits(code, len);
                len += 1;
            }
        }
        if LIMITED {
            if len >= room {
                return writer.put(low_bits(code, room), room);
            }
            room -= len;
        }
        writer.put(code, len);
    }
    while LIMITED && room > 0 {
        let len = room.min(56);
        writer.put(0, len);
        room -= len;
    }
}

#[inline(always)]
pub fn decode<W: Word, const LIMITED: bool>(
    reader: &mut Reader,
    kept: usize,
    mut room: usize,
    batch: &mut Batch<W>,
    lane: usize,
) {
    let mut known = 0;
    for index in (W::BITS - kept..W::BITS).rev() {
        let mut code = reader.peek();
        // A search that is cut off takes the place that it has reached for a one.
        let mut end = 0;
        if LIMITED && room < 2 * BLOCK {
            (code, end) = (low_bits(code, room), 1 << room);
        }
        let (mut plane, mut len) = (low_bits(code, known), known);
        while known < BLOCK {
            let has_another = code >> len & 1 == 1;
            len += 1;
            if !has_another {
                break;
            }
            let zeros = ((code | end) >> len | 1 << (BLOCK - 1 - known)).trailing_zeros() as usize;
            plane |= 1 << (known + zeros);
            known += zeros + 1;
            len += zeros + usize::from(known < BLOCK);
        }
        batch.add_plane(lane, index, plane);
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
