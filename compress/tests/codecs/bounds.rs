//! What may be lost, and what may not.

use fastrand::Rng;
use muster_compress::{Codec, Compression, Element, Header, max_frame_len};

use crate::common::{REALS, bytes, decode, encode, power, shapes, smooth, values};

const CASES: u64 = 3000;

/// Data of any size that the type has, with a few of its oddest values, and their exponent.
fn awkward(rng: &mut Rng, element: Element) -> (Vec<u8>, i32) {
    let (bits, fraction, lowest, highest) = match element {
        Element::Float => (32, 23, -149, 127),
        _ => (64, 52, -1074, 1023),
    };
    let exponent = match rng.u8(..4) {
        0 => lowest + rng.i32(0..100),
        1 => highest - rng.i32(0..4),
        _ => rng.i32(lowest..=highest),
    };
    let count = if rng.u8(..8) == 0 {
        rng.usize(..70)
    } else {
        rng.usize(..2500)
    };
    let mut data = bytes(element, shapes(rng, exponent, count));

    let sign = 1_u64 << (bits - 1);
    let infinity = sign - (1 << fraction);
    for _ in 0..rng.usize(..6) {
        let payload = rng.u64(1..1 << fraction);
        let oddities = [
            infinity,
            infinity | payload,
            sign - 1,
            infinity - 1,
            payload,
            1,
            rng.u64(..),
        ];
        let oddity = rng.choice(oddities).unwrap() | if rng.bool() { sign } else { 0 };
        let (start, len) = (
            rng.usize(..=count),
            if rng.bool() { 1 } else { rng.usize(..100) },
        );
        for place in data.chunks_mut(element.size()).skip(start).take(len) {
            place.copy_from_slice(&oddity.to_le_bytes()[..element.size()]);
        }
    }
    (data, exponent)
}

/// From far above the data to below their last bit. Powers of two leave the codecs no slack.
fn accuracy(rng: &mut Rng, element: Element, exponent: i32) -> f64 {
    let bound = power(exponent - rng.i32(-10..8 * element.size() as i32));
    let bound = if rng.bool() {
        bound
    } else {
        bound * (1.0 + rng.f64())
    };
    bound.clamp(power(-1074), f64::MAX)
}

/// Whether `|a - b| <= bound`, with no rounding.
fn is_within(a: f64, b: f64, bound: f64) -> bool {
    let (high, low) = (a.max(b), -a.min(b));
    let gap = high + low;
    let lost = (high - (gap - (gap - high))) + (low - (gap - high));
    b.is_finite() && (gap < bound || gap == bound && lost <= 0.0)
}

/// Also checks that both instruction sets agree, whatever the alignment and the earlier calls.
fn holds_on_awkward_data(choose: fn(&mut Rng, Element, i32) -> Compression) {
    let mut codecs = [Codec::default(), Codec::portable()];
    let mut coded = 0;
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let element = REALS[seed as usize % 2];
        let (data, exponent) = awkward(rng, element);
        let setting = choose(rng, element, exponent);
        let case = format!("seed {seed}, {setting}, {element:?}");

        let [(frame, out), portable] = codecs.each_mut().map(|codec| {
            let offset = rng.usize(..8);
            let input = [&vec![0; offset][..], &data].concat();
            let mut frame = vec![rng.u8(..); offset + max_frame_len(data.len())];
            let mut out = vec![rng.u8(..); offset + data.len()];
            let len = codec.encode(setting, element, &input[offset..], &mut frame[offset..]);
            let header = codec.decode(setting, &frame[offset..], &mut out[offset..]);
            assert_eq!(header.expect(&case).frame_len, len, "{case}");
            (frame[offset..][..len].to_vec(), out.split_off(offset))
        });
        assert!(frame == portable.0 && out == portable.1, "{case}");
        assert!(
            !Header::read(&frame).unwrap().is_exact || out == data,
            "{case}"
        );
        coded += u64::from(frame.len() < max_frame_len(data.len()));

        let pairs = values(element, &data)
            .into_iter()
            .zip(values(element, &out));
        for (index, (sent, got)) in pairs.enumerate() {
            let place = index * element.size()..(index + 1) * element.size();
            let holds = match setting.accuracy() {
                _ if !sent.is_finite() => data[place.clone()] == out[place],
                Some(bound) => is_within(sent, got, bound),
                None => got.is_finite(),
            };
            assert!(
                holds,
                "{case}: element {index} went from {sent:e} to {got:e}"
            );
        }
    }
    assert!(coded > CASES / 2, "only {coded} cases shrank");
}

#[test]
fn sz_keeps_its_accuracy() {
    holds_on_awkward_data(|rng, element, exponent| {
        Compression::SzAccuracy(accuracy(rng, element, exponent))
    });
}

#[test]
fn zfp_keeps_its_accuracy() {
    holds_on_awkward_data(|rng, element, exponent| {
        Compression::ZfpAccuracy(accuracy(rng, element, exponent))
    });
}

#[test]
fn zfp_at_a_rate_keeps_finite_values_finite_and_the_others_exact() {
    holds_on_awkward_data(|rng, _, _| Compression::ZfpRate(1.0 + 35.0 * rng.f64()));
}

#[test]
fn zfp_at_a_precision_keeps_finite_values_finite_and_the_others_exact() {
    holds_on_awkward_data(|rng, _, _| Compression::ZfpPrecision(rng.u32(1..=64)));
}

#[test]
fn lz4_loses_nothing() {
    holds_on_awkward_data(|_, _, _| Compression::Lz4);
}

/// The encoder checks only the blocks that it cannot be sure of. These are on both sides of that.
#[test]
fn zfp_keeps_its_accuracy_on_noise_at_every_number_of_planes() {
    let rng = &mut Rng::with_seed(0);
    for element in REALS {
        for exponent in -8 * element.size() as i32..8 {
            let bound = power(exponent);
            let noise = (0..16_000).map(|index| match index / 4000 {
                0 => 0.0,
                1 => 2.0 * rng.f64() - 1.0,
                2 => 1.0 - 0.01 * rng.f64(),
                _ => (1.0 - 0.1 * rng.f64()).copysign(rng.f64() - 0.5),
            });
            let (setting, data) = (Compression::ZfpAccuracy(bound), bytes(element, noise));
            let out = decode(setting, &encode(setting, element, &data));
            for (sent, got) in values(element, &data)
                .into_iter()
                .zip(values(element, &out))
            {
                assert!(is_within(sent, got, bound), "{setting}: {sent} {got}");
            }
        }
    }
}

#[test]
fn a_tighter_accuracy_holds_and_the_receiver_need_not_know_it() {
    let data = bytes(Element::Double, smooth(5000));
    let mut frame = vec![0; max_frame_len(data.len())];
    for setting in [Compression::SzAccuracy(0.1), Compression::ZfpAccuracy(0.1)] {
        for accuracy in [7.0, 1e-2, 1e-9, 0.0] {
            Codec::default().encode_within(setting, accuracy, Element::Double, &data, &mut frame);
            assert_eq!(Header::read(&frame).unwrap().is_exact, accuracy == 0.0);
            let out = values(Element::Double, &decode(setting, &frame));
            let mut pairs = smooth(5000).zip(out);
            assert!(pairs.all(|(sent, got)| is_within(sent, got, accuracy.min(0.1))));
        }
    }
}

#[test]
fn bytes_and_parts_of_elements_stay_exact_under_a_lossy_setting() {
    let data = bytes(Element::Double, smooth(1000));
    for setting in [Compression::SzAccuracy(1.0), Compression::ZfpRate(2.0)] {
        for (element, len) in [(Element::Bytes, 8000), (Element::Double, 7996)] {
            let frame = encode(setting, element, &data[..len]);
            assert!(decode(setting, &frame) == data[..len]);
        }
    }
}
