//! What a run reports.

use libtest_mimic::Trial;
use support::Scratch;

use crate::{assert_no_data_set, measure, number, rows, trial};

pub fn trials() -> Vec<Trial> {
    vec![
        trial(every_operation_is_exact_or_within_its_bound),
        trial(a_seed_gives_the_same_errors_from_inline_json_and_from_a_file),
        trial(only_a_setting_within_the_tolerance_is_recommended),
        trial(one_node_compresses_only_when_told_to),
    ]
}

fn every_operation_is_exact_or_within_its_bound(scratch: &Scratch) {
    let options = "--nodes 3 --sizes 112K --codecs off,sz:accuracy=1e-3 --csv a.csv --svg a.svg";
    let (outcome, json) = measure(scratch, options);
    outcome.assert_stdout_contains(", 3 ranks on 3 simulated nodes\n");
    outcome.assert_stdout_contains("# Compression benchmark: Muster ");
    assert_eq!((&json["version"], rows(&json).len()), (&1.into(), 20));
    // The messages that all ranks together receive, in eighths.
    let received = [16, 72, 61, 72, 63, 16, 24, 24, 8, 24];
    for (pair, eighths) in rows(&json).chunks(2).zip(received) {
        let (off, lossy) = (&pair[0], &pair[1]);
        assert_eq!(off["values"], 112 * 1024 / 8 * eighths / 8, "{off}");
        let is_sum = off["operation"].as_str().unwrap().ends_with("reduce");
        assert!(
            number(off, "max_error") <= if is_sum { 1e-15 } else { 0.0 },
            "{off}"
        );
        assert!(
            (1e-5..=1e-3).contains(&number(lossy, "max_error")),
            "{lossy}"
        );
        assert!(
            number(off, "ratio") == 1.0 && number(lossy, "ratio") > 3.0,
            "{lossy}"
        );
        assert!(
            number(lossy, "network_bytes") < number(off, "network_bytes") / 3.0,
            "{lossy}"
        );
    }
    let (csv, svg) = (scratch.read("a.csv"), scratch.read("a.svg"));
    assert!(
        csv.starts_with("version,operation,size,setting,latency_us,") && csv.lines().count() == 21
    );
    assert!(svg.contains(">allgatherv: PSNR</text>") && svg.ends_with("</svg>\n"));
    assert_no_data_set(scratch.path());
}

fn a_seed_gives_the_same_errors_from_inline_json_and_from_a_file(scratch: &Scratch) {
    let inline = r#"{"distribution":"uniform","a":0,"b":1,"shift":0,"scale":7,"sparsity":0.3}"#;
    scratch.write(
        "d.json",
        format!("\u{feff}{}\r\n", inline.replace(',', ",\r\n")),
    );
    let errors = |distribution: &str, seed: u32| {
        let options = "--operations bcast --sizes 80000 --type float --codecs zfp:rate=8";
        let options = format!("{options} --seed {seed} --distribution {distribution}");
        let json = measure(scratch, &options).1;
        ["mean_squared_error", "zeros"].map(|key| number(&rows(&json)[0], key))
    };
    let first = errors(inline, 5);
    assert!(
        first[0] > 0.0 && (5700.0..6300.0).contains(&first[1]),
        "{first:?}"
    );
    assert_eq!(errors("d.json", 5), first);
    assert_ne!(errors(inline, 6), first);
}

fn only_a_setting_within_the_tolerance_is_recommended(scratch: &Scratch) {
    let options = "--operations p2p --sizes 80K --codecs sz:accuracy=0.1,sz:accuracy=0.001";
    let (outcome, json) = measure(scratch, &format!("{options} --tolerance 0.002"));
    let setting = rows(&json)[1]["setting"].as_str().unwrap();
    outcome.assert_stdout_contains(&format!("# Recommended: MUSTER_COMPRESS={setting}\n"));
    assert_eq!(json["recommended"]["operations"]["p2p"], setting);

    let (outcome, json) = measure(scratch, &format!("{options} --tolerance 0.002,psnr=200"));
    outcome.assert_stdout_contains("# Recommended: none");
    assert!(json["recommended"]["overall"].is_null());
}

fn one_node_compresses_only_when_told_to(scratch: &Scratch) {
    let options = "-n 2 --operations p2p --sizes 80K --codecs sz:accuracy=0.01 --tolerance 1";
    let (outcome, json) = measure(scratch, options);
    outcome.assert_stdout_contains(", 2 ranks on 1 node\n");
    outcome.assert_stdout_contains("add: -- --compress-on-node on\n");
    outcome.assert_stdout_contains("# Recommended: none");
    assert_eq!(rows(&json)[0]["psnr_db"], "inf");

    // A label on the ranks' lines hides nothing from the front.
    let (_, json) = measure(scratch, &format!("{options} -- -l --compress-on-node on"));
    assert!(number(&rows(&json)[0], "ratio") > 3.0);
}
