//! The format stays as it is, and a wrong frame is an error.

use fastrand::Rng;
use fuzz::Fuzzer;
use muster_compress::{Codec, Compression, Element, Error, HEADER_BYTES, Header, MAX_FRAME_DATA};

use crate::common::{REALS, bytes, decode, encode, seal, shapes, values};

const SETTINGS: [Compression; 7] = [
    Compression::Off,
    Compression::Lz4,
    Compression::ZfpAccuracy(1e-3),
    Compression::ZfpRate(6.5),
    Compression::ZfpPrecision(12),
    Compression::SzAccuracy(1e-3),
    Compression::SzAccuracy(1e-9),
];

fn sample(seed: u64, element: Element) -> Vec<u8> {
    let mut field = shapes(&mut Rng::with_seed(seed), 0, 700);
    field[600..].fill(0.0);
    field[650] = f64::NAN;
    bytes(element, field)
}

fn try_decode(setting: Compression, frame: &[u8]) -> Result<Header, Error> {
    Codec::default().decode(setting, frame, &mut [0; 8192])
}

/// If this fails, the format has changed, and needs a new version.
#[test]
fn frames_of_version_1_are_still_written_and_read() {
    let mut field: Vec<f64> = (0..70).map(|x| f64::from(x * (x - 40)) / 64.0).collect();
    field[50..].fill(f64::INFINITY);
    let samples = include_str!("version-1.txt").lines();
    assert_eq!(samples.clone().count(), 10);
    for line in samples {
        let [setting, element, hex] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let setting: Compression = setting.parse().unwrap();
        let element = REALS[usize::from(element == "double")];
        let byte = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        let frame: Vec<u8> = (0..hex.len()).step_by(2).map(byte).collect();
        // Another version of the LZ4 encoder may find other matches, in the same format.
        if setting.is_lossy() {
            let written = encode(setting, element, &bytes(element, field.clone()));
            assert_eq!(written, frame, "{setting} {element:?}");
        }
        for (sent, got) in field.iter().zip(values(element, &decode(setting, &frame))) {
            assert!(
                *sent == got || (sent - got).abs() <= 0.1,
                "{setting}: {sent} {got}"
            );
        }
    }
}

#[test]
fn every_flipped_bit_and_every_cut_is_noticed() {
    for setting in SETTINGS {
        let mut frame = encode(setting, Element::Float, &sample(1, Element::Float));
        assert!(try_decode(setting, &frame).is_ok());
        for bit in 0..8 * frame.len() {
            frame[bit / 8] ^= 1 << (bit % 8);
            let error = try_decode(setting, &frame).unwrap_err();
            assert!(matches!(error, Error::Corrupt(_) | Error::Version(_)));
            frame[bit / 8] ^= 1 << (bit % 8);
        }
        for len in 0..frame.len() {
            assert!(matches!(
                try_decode(setting, &frame[..len]),
                Err(Error::Corrupt(_))
            ));
        }
    }
}

/// With its checksums mended, a wrong frame reaches the decoders themselves, which must agree.
fn decode_sealed(frame: &mut [u8]) -> Option<()> {
    seal(frame);
    let setting = Header::read(frame).ok()?.setting;
    let [fast, portable] = [Codec::default(), Codec::portable()].map(|mut codec| {
        let mut out = vec![0; 8192];
        codec.decode(setting, frame, &mut out).map(|_| out)
    });
    assert!(fast == portable, "{}", frame.escape_ascii());
    fast.ok().map(drop)
}

#[test]
fn a_mutated_frame_is_refused_or_decodes_alike_everywhere() {
    let mut refused = 0;
    for seed in 0..420 {
        let rng = &mut Rng::with_seed(seed);
        let (setting, element) = (SETTINGS[seed as usize % 7], REALS[seed as usize % 2]);
        let sound = encode(setting, element, &sample(seed, element));
        for _ in 0..50 {
            let mut frame = sound.clone();
            let at = rng.usize(HEADER_BYTES..frame.len());
            match rng.u8(..6) {
                0 => frame[rng.usize(3..20)] = rng.u8(..),
                1 => frame[at] ^= 1 << rng.u8(..8),
                2 => rng.fill(&mut frame[at..]),
                3 => frame[at..].fill(0xff),
                4 => frame.truncate(at),
                _ => frame.insert(at, rng.u8(..)),
            }
            refused += usize::from(decode_sealed(&mut frame).is_none());
        }
    }
    assert!(refused > 10_000, "{refused}");
}

#[test]
fn fuzz_frames() {
    let samples = (0..14).map(|seed| {
        let (setting, element) = (SETTINGS[seed % 7], REALS[seed % 2]);
        encode(setting, element, &sample(seed as u64, element))
    });
    Fuzzer::new(samples).bytes(|bytes| {
        let mut frame = Some(bytes.to_vec()).filter(|it| it.len() >= HEADER_BYTES)?;
        decode_sealed(&mut frame)
    });
}

#[test]
fn another_setting_is_named_even_if_the_data_were_stored() {
    for (ours, theirs) in SETTINGS
        .into_iter()
        .zip(SETTINGS.into_iter().cycle().skip(1))
    {
        for data in [&sample(1, Element::Float)[..], &[]] {
            let error = try_decode(ours, &encode(theirs, Element::Float, data)).unwrap_err();
            assert_eq!(error, Error::Conflict { ours, theirs });
            assert!(error.to_string().contains(&format!("with {theirs}, and")));
        }
    }
}

#[test]
fn a_frame_may_hold_the_limit_and_claim_no_more() {
    let setting = Compression::SzAccuracy(1.0);
    let mut frame = encode(setting, Element::Double, &vec![0; MAX_FRAME_DATA]);
    let (data_len, room) = (MAX_FRAME_DATA, 8192);
    assert_eq!(
        try_decode(setting, &frame),
        Err(Error::TooLong { data_len, room })
    );
    frame[16] = 8;
    seal(&mut frame);
    assert!(matches!(Header::read(&frame), Err(Error::Corrupt(_))));
    frame[2] = 2;
    assert_eq!(Header::read(&frame), Err(Error::Version(2)));
}
