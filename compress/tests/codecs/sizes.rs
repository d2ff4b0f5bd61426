//! How far data shrink.

use std::collections::HashMap;
use std::f64::consts::LN_2;

use fastrand::Rng;
use muster_compress::{Compression, Element, HEADER_BYTES, Header, max_frame_len};

use crate::common::{REALS, bytes, decode, encode, gaussian, smooth};

const COUNT: usize = 16_000;
const SZ: Compression = Compression::SzAccuracy(1e-3);
const ZFP: Compression = Compression::ZfpAccuracy(1e-3);

fn bits_each(setting: Compression, element: Element, field: impl IntoIterator<Item = f64>) -> f64 {
    let frame = encode(setting, element, &bytes(element, field));
    8.0 * frame.len() as f64 / COUNT as f64
}

#[test]
fn a_smooth_field_shrinks_to_well_under_a_third() {
    for element in REALS {
        for (offset, scale) in [(0.0, 1.0), (300.0, 20.0)] {
            let field = || smooth(COUNT).map(|value| offset + scale * value);
            let [sz, zfp] = [SZ, ZFP].map(|setting| bits_each(setting, element, field()));
            assert!(sz < 2.5 && zfp < 9.0, "{element:?} {scale}: {sz} {zfp}");
        }
    }
}

#[test]
fn sz_comes_within_half_a_bit_of_the_entropy_of_noise() {
    let rng = &mut Rng::with_seed(0);
    for (scale, zeros) in [
        (0.002, 0.0),
        (0.02, 0.0),
        (1.0, 0.0),
        (0.1, 0.3),
        (0.1, 0.95),
    ] {
        let mut field: Vec<f64> = gaussian(rng, COUNT).map(|value| scale * value).collect();
        field
            .iter_mut()
            .filter(|_| rng.f64() < zeros)
            .for_each(|value| *value = 0.0);
        let mut shares = HashMap::new();
        for value in &field {
            *shares.entry((value * 512.0).round() as i64).or_insert(0.0) += 1.0 / COUNT as f64;
        }
        let entropy: f64 = shares
            .values()
            .map(|share: &f64| -share * share.log2())
            .sum();
        // Miller and Madow's correction: a sample with many rare values understates the entropy.
        let entropy = entropy + (shares.len() - 1) as f64 / (2.0 * COUNT as f64 * LN_2);
        let bits = bits_each(SZ, Element::Double, field);
        assert!(bits < entropy + 0.5, "{scale} {zeros}: {bits} {entropy}");
    }
}

#[test]
fn constants_and_regions_of_nan_cost_little() {
    for element in REALS {
        assert!(bits_each(SZ, element, [7.25; COUNT]) < 0.1);
        let masked = |(index, value)| {
            if index / 500 % 2 == 0 {
                f64::NAN
            } else {
                value
            }
        };
        let field = || smooth(COUNT).enumerate().map(masked);
        let [sz, zfp] = [SZ, ZFP].map(|setting| bits_each(setting, element, field()));
        assert!(sz < 3.0 && zfp < 6.0, "{element:?}: {sz} {zfp}");
    }
}

#[test]
fn a_rate_is_exact() {
    for element in REALS {
        let frame = encode(
            Compression::ZfpRate(6.5),
            element,
            &bytes(element, smooth(COUNT)),
        );
        assert_eq!(frame.len(), HEADER_BYTES + 4 + COUNT * 13 / 16);
    }
}

#[test]
fn random_bits_are_stored() {
    let mut data = vec![0; 1 << 16];
    Rng::with_seed(0).fill(&mut data);
    let tight = [
        Compression::SzAccuracy(1e-300),
        Compression::ZfpAccuracy(1e-300),
    ];
    for setting in tight
        .into_iter()
        .chain([Compression::Lz4, Compression::ZfpRate(64.0)])
    {
        for element in REALS {
            let frame = encode(setting, element, &data);
            assert_eq!(frame.len(), max_frame_len(data.len()));
            assert!(Header::read(&frame).unwrap().is_exact);
            assert!(decode(setting, &frame) == data);
        }
    }
}
