//! `muster-bench --compression`, on one link and one distribution.

use clap::Parser;
use libtest_mimic::Trial;
use muster_bench::{Options, compare};
use support::Scratch;

use crate::mimic::Needs;
use crate::{number, rows, trial};

pub fn trials() -> Vec<Trial> {
    vec![
        trial(a_smooth_field_crosses_a_slow_link_in_a_third_of_the_bytes)
            .needs_cluster(Default::default()),
    ]
}

fn a_smooth_field_crosses_a_slow_link_in_a_third_of_the_bytes(scratch: &Scratch) {
    let prefix = scratch.join("prefix");
    let install = support::muster().args(["install", "--prefix"]).arg(&prefix);
    install.run().assert_success();
    let options = Options::parse_from([
        "muster-bench",
        "--compression",
        "--rows=link 1 Gbit/s",
        "--rows=sparse",
        "--repeat=1",
        &format!("--muster={}", prefix.display()),
        &format!("--json={}", scratch.join("out.json").display()),
    ]);
    let mut out = Vec::new();
    // It fails if the link carries more than its limit.
    compare(&options, &mut out).unwrap();
    let text = String::from_utf8(out).unwrap();
    for part in ["\n| 1 Gbit/s | ", "\n| sparse | `lz4` | "] {
        assert!(text.contains(part), "{text}");
    }
    let json: serde_json::Value = serde_json::from_str(&scratch.read("out.json")).unwrap();
    let [off, zfp, sz, _] = rows(&json["links"][0]) else {
        panic!("{json}");
    };
    for row in [zfp, sz] {
        assert!(
            3.0 * number(row, "network_bytes") <= number(off, "network_bytes"),
            "{row}"
        );
    }
}
