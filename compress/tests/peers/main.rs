//! The codecs against libzfp, and the metrics against NumPy.
//!
//! `scripts/install-peers` fetches them. A test whose peer is missing is reported as ignored,
//! except when `CI=true`, where it fails.

#[path = "../common/mod.rs"]
mod common;

use std::path::Path;
use std::process::ExitCode;

use common::libzfp::Libzfp;
use common::{REALS, bytes, decode, encode, gaussian, power, seal, shapes, smooth, values};
use fastrand::Rng;
use libtest_mimic::{Arguments, Trial};
use muster_compress::{Compression, Element, Errors, HEADER_BYTES, Header};
use support::{Job, Scratch};

fn main() -> ExitCode {
    let trials = vec![
        trial("zfp_at_fixed_accuracy_is_libzfps", "libzfp", |prefix| {
            agree_with_libzfp(prefix, |rng, exponent| {
                Compression::ZfpAccuracy(power(exponent - rng.i32(-8..20)) * (1.0 + rng.f64()))
            });
        }),
        trial("zfp_at_fixed_rate_is_libzfps", "libzfp", |prefix| {
            agree_with_libzfp(prefix, |rng, _| {
                Compression::ZfpRate(1.0 + rng.f64().powi(3) * 58.0)
            });
        }),
        trial("zfp_at_fixed_precision_is_libzfps", "libzfp", |prefix| {
            agree_with_libzfp(prefix, |rng, _| Compression::ZfpPrecision(rng.u32(1..=64)));
        }),
        trial("the_metrics_are_numpys", "mpi4py", agree_with_numpy),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: &str, needs: &'static str, test: fn(&Path)) -> Trial {
    let prefix = support::peer(needs);
    let is_ignored = prefix.is_none() && !support::is_ci();
    let trial = Trial::test(name, move || {
        test(&prefix.ok_or(format!("run `scripts/install-peers {needs}`"))?);
        Ok(())
    });
    trial.with_ignored_flag(is_ignored)
}

/// The streams are the same, and each side decodes the other's to the same bits.
fn agree_with_libzfp(prefix: &Path, choose: fn(&mut Rng, i32) -> Compression) {
    let libzfp = Libzfp::load(prefix);
    let mut compared = 0;
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let element = REALS[seed as usize % 2];
        // Below these sizes, libzfp's encoder overflows.
        let exponent = match element {
            Element::Float => rng.i32(-30..120),
            _ => rng.i32(-800..1000),
        };
        let (setting, count) = (choose(rng, exponent), rng.usize(100..3000));
        let mut field = shapes(rng, exponent, count);
        field.resize(count.next_multiple_of(16), field[count - 1]);
        let padded = bytes(element, field);
        let data_len = count * element.size();

        let frame = encode(setting, element, &padded[..data_len]);
        let (length, rest) = frame[HEADER_BYTES..].split_first_chunk().unwrap();
        if Header::read(&frame).unwrap().is_exact {
            continue;
        }
        let ours = &rest[..u32::from_le_bytes(*length) as usize];
        let mut theirs = libzfp.compress(setting, element, &padded);
        let case = format!("seed {seed}, {setting}, {element:?}");
        let padding = theirs.split_off(ours.len().min(theirs.len()));
        assert!(
            padding.len() < 8 && padding.iter().all(|&byte| byte == 0),
            "{case}"
        );
        assert!(ours == theirs, "{case}");

        let mut by_them = vec![0; padded.len()];
        libzfp.decompress(setting, element, ours, &mut by_them);
        let mut their_frame = [&frame[..HEADER_BYTES], length, &theirs].concat();
        seal(&mut their_frame);
        assert!(
            decode(setting, &their_frame) == by_them[..data_len],
            "{case}"
        );
        compared += 1;
    }
    assert!(compared > 600, "only {compared} cases shrank");
}

const NUMPY: &str = "
import numpy as np
expected, actual = np.fromfile('expected'), np.fromfile('actual')
error = abs(actual - expected)
relative = error[expected != 0] / abs(expected[expected != 0])
mse = (error**2).mean()
psnr = 10 * np.log10((np.ptp(expected) / 2)**2 / mse)
print(error.mean(), mse, relative.mean(), error.min(), error.max(), relative.max(), psnr)
";

fn agree_with_numpy(prefix: &Path) {
    let rng = &mut Rng::with_seed(1);
    let sparse = gaussian(rng, 50_000).map(|it| if it.abs() < 0.4 { 0.0 } else { 7.0 * it });
    for (setting, element, field) in [
        ("zfp:rate=9", Element::Float, sparse.collect::<Vec<_>>()),
        (
            "sz:accuracy=1e-3",
            Element::Double,
            smooth(50_001).collect(),
        ),
    ] {
        let (setting, data) = (setting.parse().unwrap(), bytes(element, field));
        let expected = values(element, &data);
        let actual = values(element, &decode(setting, &encode(setting, element, &data)));

        let mut errors = Errors::default();
        for (expected, actual) in expected.chunks(7000).zip(actual.chunks(7000)) {
            let mut part = Errors::default();
            part.extend(expected.iter().copied().zip(actual.iter().copied()));
            errors.merge(&Errors::from_bytes(&part.to_bytes()));
        }
        let metrics = errors.metrics();
        let ours = [
            metrics.mean_absolute,
            metrics.mean_squared,
            metrics.mean_relative,
            metrics.min_absolute,
            metrics.max_absolute,
            metrics.max_relative,
            metrics.psnr,
        ];

        let scratch = Scratch::new();
        scratch.write("expected", bytes(Element::Double, expected));
        scratch.write("actual", bytes(Element::Double, actual));
        let python = Job::new(prefix.join("venv/bin/python")).args(["-c", NUMPY]);
        let outcome = python.current_dir(scratch.path()).run();
        let words = outcome.assert_success().stdout.split_whitespace();
        let theirs: Vec<f64> = words.map(|word| word.parse().unwrap()).collect();
        assert_eq!(theirs.len(), ours.len());
        for (one, other) in ours.iter().zip(&theirs) {
            assert!((one - other).abs() <= 1e-11 * other, "{ours:?} {theirs:?}");
        }
    }
}
