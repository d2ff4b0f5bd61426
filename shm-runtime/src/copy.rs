//! Copying bytes without the slow cases of the C library's `memmove`.

use std::ptr;

/// From about this length, the C library copies with a string instruction.
const LONG: usize = 2048;
const PAGE: usize = 4096;
const LINE: usize = 64;

/// Like `ptr::copy`.
///
/// # Safety
/// As for `ptr::copy`.
#[inline(always)]
pub unsafe fn copy(from: *const u8, into: *mut u8, len: usize) {
    // SAFETY: the two words lie within the `len` bytes, and both are read before either is written.
    unsafe {
        if (8..=16).contains(&len) {
            let words = [0, len - 8].map(|at| from.add(at).cast::<u64>().read_unaligned());
            into.cast::<u64>().write_unaligned(words[0]);
            into.add(len - 8).cast::<u64>().write_unaligned(words[1]);
        } else if len < LONG {
            ptr::copy(from, into, len);
        } else {
            copy_long(from, into, len);
        }
    }
}

/// Like `copy_from_slice` for up to 48 bytes, with no call.
#[inline(always)]
pub fn copy_short(from: &[u8], into: &mut [u8]) {
    /// The start, the middle and the end cover from one to three times a `Word`.
    #[inline(always)]
    fn in_thirds<Word>(from: &[u8], into: &mut [u8]) {
        let last = from.len() - size_of::<Word>();
        for at in [0, last / 2, last] {
            move_word::<Word>(&from[at..], &mut into[at..]);
        }
    }
    /// The compiler would merge copies of slices into one call.
    #[inline(always)]
    fn move_word<Word>(from: &[u8], into: &mut [u8]) {
        assert!(from.len().min(into.len()) >= size_of::<Word>());
        // SAFETY: both have room for it, and only integers are used.
        unsafe {
            let word = from.as_ptr().cast::<Word>().read_unaligned();
            into.as_mut_ptr().cast::<Word>().write_unaligned(word);
        }
    }
    assert_eq!(from.len(), into.len());
    match from.len() {
        8 => move_word::<u64>(from, into),
        4..=12 => in_thirds::<u32>(from, into),
        13..=24 => in_thirds::<u64>(from, into),
        25..=48 => in_thirds::<u128>(from, into),
        1..=3 => in_thirds::<u8>(from, into),
        0 => {}
        _ => unreachable!("the bytes are not short"),
    }
}

/// Some processors run the string instruction six times slower when the target lies a few bytes
/// further into its page than the source. That is just how a large `malloc` lies to a shared buffer.
#[inline(never)]
unsafe fn copy_long(from: *const u8, into: *mut u8, len: usize) {
    let lead = into.addr().wrapping_sub(from.addr()) % PAGE;
    let is_apart = into.addr().abs_diff(from.addr()) >= len;
    let mut done = 0;
    // SAFETY: every access is within the `len` bytes, which do not overlap where the loop runs.
    unsafe {
        while is_apart && (1..LINE).contains(&lead) && done + 4 * LINE <= len {
            ptr::copy_nonoverlapping(from.add(done), into.add(done), 2 * LINE);
            ptr::copy_nonoverlapping(
                from.add(done + 2 * LINE),
                into.add(done + 2 * LINE),
                2 * LINE,
            );
            done += 4 * LINE;
            // Keeps the compiler from turning the loop back into a call.
            std::arch::asm!("", options(nostack, preserves_flags));
        }
        ptr::copy(from.add(done), into.add(done), len - done);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_short_copy_moves_every_byte() {
        let from: Vec<u8> = (1..=48).collect();
        for len in 0..=from.len() {
            let mut into = vec![0; len];
            copy_short(&from[..len], &mut into);
            assert_eq!(into, from[..len]);
        }
    }

    #[test]
    fn every_length_and_distance_gives_what_memmove_does() {
        let original: Vec<u8> = (0..5 * PAGE).map(|at| (at % 251) as u8).collect();
        for len in [0, 7, 8, 13, 16, 17, 2047, 2048, 2049, 5000] {
            for into in [
                0,
                5,
                16,
                2 * PAGE,
                2 * PAGE + 4,
                2 * PAGE + 19,
                2 * PAGE + 70,
            ] {
                let (mut bytes, mut expected) = (original.clone(), original.clone());
                expected.copy_within(3..3 + len, into);
                let start = bytes.as_mut_ptr();
                // SAFETY: both ranges are inside the vector.
                unsafe { copy(start.add(3), start.add(into), len) };
                assert!(bytes == expected, "{len} bytes to {into}");
            }
        }
    }
}
