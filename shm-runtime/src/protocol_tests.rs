//! What lies where in shared memory, held to the samples of [`PROTOCOL`].

use std::fs;
use std::path::Path;

use crate::board::Board;
use crate::{Bell, Doorbell, Header, Inbox, Outlet, PROTOCOL, Segment, stage, window};

/// Each `repr(C)` structure under `path`, on one line, without what has no bearing on its layout.
fn structures(path: &Path) -> Vec<String> {
    if let Ok(entries) = fs::read_dir(path) {
        let paths = entries.map(|entry| entry.unwrap().path());
        return paths.flat_map(|path| structures(&path)).collect();
    }
    let source = fs::read_to_string(path).unwrap();
    let (mut lines, mut found) = (source.lines(), Vec::new());
    while let Some(first) = lines.find(|line| line.starts_with("#[repr(C")) {
        let mut words = vec![first];
        for line in lines.by_ref() {
            if !line.trim_start().starts_with(['/', '#']) {
                let is_visibility = |word: &&str| word.split('(').next() == Some("pub");
                words.extend(line.split_whitespace().filter(|word| !is_visibility(word)));
            }
            if line == "}" || line.ends_with(");") {
                break;
            }
        }
        found.push(words.join(" ") + "\n");
    }
    found
}

#[test]
fn promised_structures_keep_their_fields_and_segments_their_lengths() {
    let mut lines = structures(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    lines.sort();
    let stage = stage::Size {
        counters: 3,
        side_len: 1000,
    };
    let lengths = [
        ("board of 2", Board::segment_len(2)),
        ("board of 67", Board::segment_len(67)),
        ("stage", stage.segment_len()),
        ("regions", size_of::<window::Regions>()),
    ];
    lines.extend(lengths.map(|(name, length)| format!("{name}: {length} bytes\n")));
    fuzz::pin(PROTOCOL, "shared-memory", &lines.concat());
}

#[test]
fn promised_packets_lie_at_the_same_places_in_an_inbox() {
    let inbox = Inbox::new().unwrap();
    let address = inbox.address();
    let doorbell = Doorbell::new(Bell::of(&address)).unwrap();
    let outlet = Outlet::open(&address).unwrap();
    let header = Header {
        kind: 3,
        context: 0x1122_3344_5566_7788,
        source: 5,
        tag: -7,
    };
    for length in [1, 40, 41, 40_000] {
        let mut payload = vec![0; length];
        (payload[0], payload[length - 1]) = (0xaa, 0xbb);
        outlet.write_bytes(&doorbell, header, &payload).unwrap();
    }
    let segment = Segment::open(&address).unwrap();
    // SAFETY: that is the mapping, and nobody writes to it any more.
    let bytes = unsafe { std::slice::from_raw_parts(segment.as_ptr(), segment.len()) };
    let mut bytes = bytes.to_vec();
    // The owner's word is an address in this process.
    bytes[..8].fill(0);
    fuzz::pin_bytes(PROTOCOL, "inbox", [bytes]);
}
