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
