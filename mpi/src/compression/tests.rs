//! Messages as frames, with no engine.

use proptest::prelude::*;

use super::frames::FRAME_DATA;
use super::*;
use crate::datatype::Constructor;
use crate::{ErrorClass, RecvBuffer};

const SZ: Compression = Compression::SzAccuracy(1e-3);

/// Does with a matched message what two engines would, and gives the bytes that it took.
pub(crate) fn carry(
    (data, theirs): (&SendBuffer<'_>, Option<Terms>),
    (room, ours): (&mut RecvBuffer<'_>, Option<Terms>),
) -> Result<usize> {
    let covers = |terms: &Terms| data.len() > terms.longest_plain;
    let (theirs, ours) = (theirs.filter(covers), ours.filter(covers));
    let [declared, expected] =
        [&theirs, &ours].map(|it| it.as_ref().map_or(Declaration::PLAIN, Terms::declaration));
    let is_announced = theirs.is_some() || data.len() > LONGEST_UNCOMPRESSED;
    if is_announced && declared.setting != expected.setting {
        return Err(conflict(declared.setting, expected.setting));
    }
    let decoder = (ours.filter(|_| is_announced)).and_then(|it| it.decoder(declared, data.len()));
    let Some((terms, mut decoder)) = theirs.zip(decoder) else {
        return room.copy_from(data).map(|()| data.len());
    };
    let frames = frames_of(terms, data);
    for frame in &frames {
        decoder.take(frame, false, room)?;
    }
    Ok(frames.iter().map(Vec::len).sum())
}

fn frames_of(terms: Terms, data: &SendBuffer<'_>) -> Vec<Vec<u8>> {
    let (mut encoder, mut frames) = (Encoder::new(terms), Vec::new());
    loop {
        frames.push(encoder.frame(data).to_vec());
        if encoder.advance(data).1 == data.len() {
            return frames;
        }
    }
}

/// Every `stride`th value.
pub(crate) fn doubles(values: &mut [f64], stride: usize) -> RecvBuffer<'_> {
    let datatype = match stride {
        1 => Datatype::DOUBLE,
        _ => Datatype::new(Constructor::Resized {
            old: Datatype::DOUBLE,
            lower_bound: 0,
            extent: 8 * stride as isize,
        })
        .unwrap(),
    };
    datatype.commit();
    let count = values.len() / stride;
    // SAFETY: the memory holds the elements, and is borrowed.
    unsafe { RecvBuffer::from_raw(values.as_mut_ptr().cast(), count, datatype) }.unwrap()
}

/// Smooth, and different for each `seed`.
pub(crate) fn field(seed: usize, count: usize) -> Vec<f64> {
    let value = |index| (index as f64 / 300.0 + seed as f64).sin();
    (0..count).map(value).collect()
}

fn terms(setting: Compression) -> Terms {
    Terms::of_program(setting, &Datatype::DOUBLE).unwrap()
}

proptest! {
    #![proptest_config(crate::property_tests::seeded(8, 24))]

    #[test]
    fn a_message_keeps_its_share_of_the_bound_however_it_is_laid_out_cut_or_truncated(
        setting in prop::sample::select(vec![SZ, Compression::ZfpAccuracy(1e-3), Compression::Lz4]),
        count in 1..FRAME_DATA / 3,
        strides in [1..3usize, 1..3usize],
        fitting in prop_oneof![Just(1.0), 0.0..1.0],
        share in 0.01..1.0,
        piece in 100..70_000usize,
    ) {
        let mut source = field(0, count * strides[0]);
        source[count / 2 * strides[0]] = f64::INFINITY;
        let kept = (count as f64 * fitting) as usize;
        let mut target = vec![7.0; kept * strides[1]];
        let frames = frames_of(Terms { share, ..terms(setting) }, &doubles(&mut source, strides[0]).as_send());
        let mut decoder = Decoder::new(setting, 8 * count, None);
        let mut stored = 0;
        for frame in frames {
            for (index, part) in frame.chunks(piece).enumerate() {
                let continues = (index + 1) * piece < frame.len();
                stored += decoder.take(part, continues, &mut doubles(&mut target, strides[1])).unwrap();
            }
        }
        prop_assert_eq!(stored, 8 * kept);
        let bound = setting.accuracy().unwrap_or(0.0) * share;
        for (got, sent) in target.chunks(strides[1]).zip(source.chunks(strides[0])) {
            prop_assert!(got[0] == sent[0] || (got[0] - sent[0]).abs() <= bound);
            prop_assert!(got[1..].iter().all(|&gap| gap == 7.0));
        }
    }
}

#[test]
fn a_tape_gives_the_same_frames_again_whatever_the_data_has_become() {
    let (mut original, mut other) = (field(1, 20_000), field(2, 20_000));
    let taped = Terms {
        tape: Some(Tape::default()),
        ..terms(SZ)
    };
    let first = frames_of(taped.clone(), &doubles(&mut original, 1).as_send());
    assert_eq!(first.len(), 3);
    assert!(first == frames_of(taped, &doubles(&mut other, 1).as_send()));
}

#[test]
fn a_frame_that_is_changed_cut_short_or_out_of_place_is_an_error() {
    let (mut source, mut target) = (field(1, 10_000), vec![0.0; 10_000]);
    let frames = frames_of(terms(SZ), &doubles(&mut source, 1).as_send());
    let flipped = (0..frames[0].len()).step_by(7).map(|place| {
        let mut frame = frames[0].clone();
        frame[place] ^= 4;
        frame
    });
    let others = [
        Vec::new(),
        frames[0][..frames[0].len() - 1].to_vec(),
        frames[1].clone(),
    ];
    for frame in flipped.chain(others) {
        let outcome =
            Decoder::new(SZ, 80_000, None).take(&frame, false, &mut doubles(&mut target, 1));
        assert!(outcome.unwrap_err().to_string().contains("damaged"));
    }
}

#[test]
fn only_types_of_plain_floats_or_doubles_count_as_numbers() {
    use Datatype as T;
    let pair = |first: T, second: T| {
        let blocks = [(1, 0, first), (1, 8, second)].into();
        T::new(Constructor::Struct { blocks }).unwrap()
    };
    for datatype in [T::FLOAT, T::REAL, T::REAL4, pair(T::FLOAT, T::FLOAT)] {
        assert_eq!(element_of(&datatype), Element::Float, "{datatype:?}");
    }
    for datatype in [T::DOUBLE, T::DOUBLE_PRECISION, T::REAL8] {
        assert_eq!(element_of(&datatype), Element::Double, "{datatype:?}");
    }
    let mixed = [pair(T::DOUBLE, T::INT64_T), pair(T::DOUBLE, T::FLOAT)];
    let named = [
        T::PACKED,
        T::INT64_T,
        T::LONG_DOUBLE,
        T::REAL2,
        T::COMPLEX,
        T::DOUBLE_INT,
        T::TWO_REAL,
    ];
    for datatype in mixed.into_iter().chain(named) {
        assert_eq!(element_of(&datatype), Element::Bytes, "{datatype:?}");
    }
}

#[test]
fn a_bad_value_of_the_key_is_refused_by_name() {
    let error = asked_for(&Info::of([(KEY, "zfp:acuracy=1")])).unwrap_err();
    assert_eq!(error.class(), Some(ErrorClass::InfoValue));
    assert!(error.to_string().starts_with("info key muster_compress: "));
    assert_eq!(
        asked_for(&Info::of([(KEY, " lz4 ")])),
        Ok(Some(Compression::Lz4))
    );
}
