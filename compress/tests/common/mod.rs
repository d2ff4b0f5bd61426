//! Data and frames for the tests and the example.
#![allow(dead_code, reason = "each of them uses a part")]

pub mod libzfp;

use fastrand::Rng;
use muster_compress::{Codec, Compression, Element, HEADER_BYTES, max_frame_len};

pub const REALS: [Element; 2] = [Element::Float, Element::Double];

pub fn bytes(element: Element, values: impl IntoIterator<Item = f64>) -> Vec<u8> {
    let values = values.into_iter();
    match element {
        Element::Float => values.flat_map(|it| (it as f32).to_le_bytes()).collect(),
        _ => values.flat_map(f64::to_le_bytes).collect(),
    }
}

pub fn values(element: Element, bytes: &[u8]) -> Vec<f64> {
    let value = |bytes: &[u8]| match element {
        Element::Float => f32::from_le_bytes(bytes.try_into().unwrap()).into(),
        _ => f64::from_le_bytes(bytes.try_into().unwrap()),
    };
    bytes.chunks(element.size()).map(value).collect()
}

/// Three waves, from 300 to 6,000 elements long, that reach about ±1.6.
pub fn smooth(count: usize) -> impl Iterator<Item = f64> {
    let wave = |x: f64| (x / 1000.0).sin() + 0.5 * (x / 270.0).cos() + 0.1 * (x / 50.0).sin();
    (0..count).map(move |index| wave(index as f64))
}

/// Independent values of the standard normal distribution.
pub fn gaussian(rng: &mut Rng, count: usize) -> impl Iterator<Item = f64> {
    let angle = |rng: &mut Rng| std::f64::consts::TAU * rng.f64();
    (0..count).map(move |_| (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * angle(rng).cos())
}

/// `2^exponent`, denormals included.
pub fn power(exponent: i32) -> f64 {
    2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2)
}

/// Runs of many shapes, mostly around `2^exponent` in size. Half of the zeros are negative.
pub fn shapes(rng: &mut Rng, exponent: i32, count: usize) -> Vec<f64> {
    let mut values = Vec::new();
    while values.len() < count {
        let (shape, size) = (rng.u8(..9), power(exponent - rng.i32(0..4)));
        let (level, pace) = (2.0 * rng.f64() - 1.0, power(-rng.i32(0..12)));
        for index in 0..rng.usize(1..700) {
            let (x, noise) = (index as f64, 2.0 * rng.f64() - 1.0);
            let sign = 1_f64.copysign(noise);
            let unit = match shape {
                0 => level,
                1 => 0.0 * sign,
                2 => (x * pace + level).sin(),
                3 => noise,
                4 => level * (1.0 - pace) + noise * pace,
                5 => noise * f64::from(rng.f64() < pace),
                6 => noise * power(-rng.i32(0..40)),
                7 => sign * (1.0 - power(-rng.i32(20..54))),
                _ => (level * x / 700.0).powi(3),
            };
            values.push(size * unit);
        }
    }
    values.truncate(count);
    values
}

pub fn encode(setting: Compression, element: Element, data: &[u8]) -> Vec<u8> {
    let mut frame = vec![0; max_frame_len(data.len())];
    let len = Codec::default().encode(setting, element, data, &mut frame);
    frame.truncate(len);
    frame
}

pub fn decode(setting: Compression, frame: &[u8]) -> Vec<u8> {
    let mut out = vec![0; muster_compress::Header::read(frame).unwrap().data_len];
    Codec::default().decode(setting, frame, &mut out).unwrap();
    out
}

/// Makes a frame's body length and checksums fit its bytes again.
pub fn seal(frame: &mut [u8]) {
    let (head, body) = frame.split_at_mut(HEADER_BYTES);
    head[20..24].copy_from_slice(&(body.len() as u32).to_le_bytes());
    head[24..28].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    let crc = crc32fast::hash(&head[..28]);
    head[28..].copy_from_slice(&crc.to_le_bytes());
}
