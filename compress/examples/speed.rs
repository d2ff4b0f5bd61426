//! Prints each codec's ratio and speed on one core, with frames and checksums:
//! `cargo run --release -p muster-compress --example speed [SETTING...]`.
//!
//! `portable` is the same codec without AVX2, and `libzfp` is that peer, if it is installed.

#[path = "../tests/common/mod.rs"]
mod common;

use std::hint::black_box;
use std::process::ExitCode;

use common::libzfp::Libzfp;
use common::{REALS, bytes, encode, gaussian, smooth};
use fastrand::Rng;
use muster_compress::{Codec, Compression, Element, max_frame_len};

const DATA_BYTES: usize = 4 << 20;
const CHUNK_BYTES: usize = 64 << 10;
const PASSES: usize = 7;
const SETTINGS: [&str; 5] = [
    "sz:accuracy=1e-3",
    "zfp:accuracy=1e-3",
    "zfp:rate=8",
    "zfp:precision=16",
    "lz4",
];

fn main() -> ExitCode {
    let mut words: Vec<String> = std::env::args().skip(1).collect();
    if words.is_empty() {
        words = SETTINGS.map(String::from).into();
    }
    let settings: Vec<Compression> = match words.iter().map(|word| word.parse()).collect() {
        Ok(settings) => settings,
        Err(problem) => {
            eprintln!("speed: {problem}");
            return ExitCode::from(2);
        }
    };
    let libzfp = support::peer("libzfp").map(|prefix| Libzfp::load(&prefix));

    println!("data      type    setting            by         ratio  encode GB/s  decode GB/s");
    for shape in ["smooth", "gaussian"] {
        for element in REALS {
            let count = DATA_BYTES / element.size();
            let data = match shape {
                "smooth" => bytes(element, smooth(count)),
                _ => bytes(element, gaussian(&mut Rng::with_seed(0), count)),
            };
            for &setting in &settings {
                let row = |by: &str, [ratio, encode, decode]: [f64; 3]| {
                    let element = format!("{element:?}").to_lowercase();
                    print!("{shape:<10}{element:<8}{setting:<19}{by:<9}");
                    println!("{ratio:>7.2}{encode:>13.2}{decode:>13.2}");
                };
                row("muster", ours(Codec::default(), setting, element, &data));
                if setting.is_lossy() {
                    row("portable", ours(Codec::portable(), setting, element, &data));
                }
                if let Some(libzfp) = &libzfp
                    && setting.to_string().starts_with("zfp")
                {
                    row("libzfp", theirs(libzfp, setting, element, &data));
                }
            }
        }
    }
    ExitCode::SUCCESS
}

fn ours(mut codec: Codec, setting: Compression, element: Element, data: &[u8]) -> [f64; 3] {
    let chunks = || data.chunks(CHUNK_BYTES);
    let frames: Vec<_> = chunks().map(|it| encode(setting, element, it)).collect();
    let mut buffer = vec![0; max_frame_len(CHUNK_BYTES)];
    let encoding = speed(|| {
        for chunk in chunks() {
            codec.encode(setting, element, chunk, black_box(&mut buffer));
        }
    });
    let decoding = speed(|| {
        for frame in &frames {
            codec
                .decode(setting, frame, black_box(&mut buffer))
                .unwrap();
        }
    });
    [ratio(&frames), encoding, decoding]
}

fn theirs(libzfp: &Libzfp, setting: Compression, element: Element, data: &[u8]) -> [f64; 3] {
    let compress = |chunk| libzfp.compress(setting, element, chunk);
    let streams: Vec<_> = data.chunks(CHUNK_BYTES).map(compress).collect();
    let mut buffer = vec![0; CHUNK_BYTES];
    let encoding = speed(|| data.chunks(CHUNK_BYTES).map(compress).for_each(drop));
    let decoding = speed(|| {
        for stream in &streams {
            libzfp.decompress(setting, element, stream, &mut buffer);
        }
    });
    [ratio(&streams), encoding, decoding]
}

fn ratio(frames: &[Vec<u8>]) -> f64 {
    DATA_BYTES as f64 / frames.iter().map(Vec::len).sum::<usize>() as f64
}

/// The median pass over the data, in GB per second of this thread's CPU time.
fn speed(mut pass: impl FnMut()) -> f64 {
    let mut times = [0; PASSES].map(|_| {
        let start = cpu_nanoseconds();
        pass();
        cpu_nanoseconds() - start
    });
    times.sort_unstable();
    DATA_BYTES as f64 / times[PASSES / 2] as f64
}

fn cpu_nanoseconds() -> i64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: it writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}
