//! Copying with stores that go straight to memory, and so need not read their lines first.

/// Like `copy_from_slice`, for a target that is not in this processor's cache and will not be.
#[cfg(target_arch = "x86_64")]
pub fn copy_past_cache(from: &[u8], into: &mut [u8]) {
    assert_eq!(from.len(), into.len());
    // SAFETY: any bytes are valid lines.
    let (head, lines, tail) = unsafe { into.align_to_mut::<x86::Line>() };
    let (from_head, from_rest) = from.split_at(head.len());
    let (from_lines, from_tail) = from_rest.split_at(size_of_val(lines));
    head.copy_from_slice(from_head);
    tail.copy_from_slice(from_tail);
    x86::stream(from_lines.as_chunks().0, lines);
}

/// Like `copy_from_slice`.
#[cfg(not(target_arch = "x86_64"))]
pub fn copy_past_cache(from: &[u8], into: &mut [u8]) {
    into.copy_from_slice(from);
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{
        _mm_loadu_si128, _mm_sfence, _mm_stream_si128, _mm256_loadu_si256, _mm256_stream_si256,
    };

    #[repr(C, align(64))]
    pub(crate) struct Line([u8; 64]);

    macro_rules! stream_with {
        ($load:ident, $store:ident, $width:literal, $from:ident, $into:ident) => {
            for (Line(line), source) in $into.iter_mut().zip($from) {
                for at in (0..64).step_by($width) {
                    // SAFETY: both vectors are inside their lines, and the store is aligned.
                    unsafe {
                        let vector = $load(source.as_ptr().add(at).cast());
                        $store(line.as_mut_ptr().add(at).cast(), vector);
                    }
                }
            }
        };
    }

    pub(crate) fn stream(from: &[[u8; 64]], into: &mut [Line]) {
        if is_x86_feature_detected!("avx") {
            // SAFETY: the processor has the feature.
            unsafe { stream_wide(from, into) };
        } else {
            stream_with!(_mm_loadu_si128, _mm_stream_si128, 16, from, into);
        }
        // SAFETY: every x86-64 has it. It orders the stores before whatever publishes them, which
        // a release store alone does not.
        unsafe { _mm_sfence() };
    }

    #[target_feature(enable = "avx")]
    fn stream_wide(from: &[[u8; 64]], into: &mut [Line]) {
        stream_with!(_mm256_loadu_si256, _mm256_stream_si256, 32, from, into);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn bypassing_the_cache_copies_exactly_at_any_alignment() {
        let from: Vec<u8> = (0..400_u32).map(|at| (at % 251) as u8 + 1).collect();
        for (start, length) in (0..70).flat_map(|start| [0, 5, 64, 129, 300].map(|n| (start, n))) {
            let (mut into, mut expected) = ([0; 400], [0; 400]);
            copy_past_cache(&from[3..][..length], &mut into[start..][..length]);
            expected[start..][..length].copy_from_slice(&from[3..][..length]);
            assert_eq!(into, expected);
        }
    }
}
