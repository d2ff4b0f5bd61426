//! The printed errors are those that NumPy finds in what a C program receives.

use libtest_mimic::Trial;
use support::{Job, Scratch, mpiexec, peer, program};

use crate::mimic::Needs;
use crate::{measure, number, rows, trial};

const SETTING: &str = "sz:accuracy=0.01";

/// Of 100,000 values, each of the 4 blocks is the first 20,000 of a quarter.
const PRELUDE: &str = "
import json, numpy as np
a = (3 * np.sin(np.arange(100000) / 50) + np.random.default_rng(1).normal(0, 0.1, 100000)).astype('f4')
a[::7], a[25001], a[50002] = 0, np.nan, -np.inf
blocks = a.reshape(2, 2, -1)[:, :, :20000]
";

const WRITE: &str = "
a.tofile('raw')
np.save('1.npy', a)
for version, array in [(2, a.astype('>f4').reshape(100, -1)), (3, a.reshape(100, -1).T)]:
    np.lib.format.write_array(open(f'{version}.npy', 'wb'), array, (version, 0))
for rank in range(2):
    blocks[rank].tofile(f'sent.{rank}')
";

const JUDGE: &str = "
want = blocks.swapaxes(0, 1).ravel().astype('f8')
got = np.concatenate([np.fromfile(f'got.{rank}', 'f4') for rank in range(2)]).astype('f8')
want, got = want[np.isfinite(want)], got[np.isfinite(want)]
error = abs(got - want)
relative = error[want != 0] / abs(want[want != 0])
print(json.dumps(dict(
    mean_absolute_error=error.mean(), mean_squared_error=(error**2).mean(),
    mean_relative_error=relative.mean(), min_error=error.min(), max_error=error.max(),
    max_relative_error=relative.max(), values=want.size, zeros=want.size - relative.size,
    psnr_db=10 * np.log10((np.ptp(want) / 2)**2 / (error**2).mean()), non_finite=2)))
";

pub fn trials() -> Vec<Trial> {
    vec![trial(the_errors_agree_for_every_form_of_file).needs(peer("mpi4py").is_some())]
}

fn python(scratch: &Scratch, script: &str) -> String {
    let prefix = peer("mpi4py").expect("run `scripts/install-peers mpi4py`");
    let job = Job::new(prefix.join("venv/bin/python")).current_dir(scratch.path());
    let outcome = job.args(["-c", &format!("{PRELUDE}{script}")]).run();
    outcome.assert_success().stdout.clone()
}

fn the_errors_agree_for_every_form_of_file(scratch: &Scratch) {
    python(scratch, WRITE);
    let job = mpiexec()
        .current_dir(scratch.path())
        .env("MUSTER_COMPRESS", SETTING);
    let job = job.args(["--launcher", "fork", "--hosts", "a,b"]);
    job.arg(program("tests/compression-bench/exchange.c"))
        .run()
        .assert_success();
    let expected: serde_json::Value = serde_json::from_str(&python(scratch, JUDGE)).unwrap();
    assert!(number(&expected, "max_error") > 1e-3);

    for input in ["raw --type float", "1.npy", "2.npy", "3.npy"] {
        let options =
            format!("--operations alltoall --sizes 80000 --codecs {SETTING} --input {input}");
        let json = measure(scratch, &options).1;
        for key in expected.as_object().unwrap().keys() {
            let (ours, theirs) = (number(&rows(&json)[0], key), number(&expected, key));
            assert!(
                (ours - theirs).abs() <= 1e-10 * theirs,
                "{input}: {key} is {ours}, not {theirs}"
            );
        }
    }
}
