//! Samples of what ranks say to each other, which may change only with the protocol's number.

use std::{env, fs};

const DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../compatibility/protocol");
const UPDATE_VARIABLE: &str = "UPDATE_PROMISES";

/// Fails unless `text` is what the sample `name` holds for this protocol. The first line of a sample
/// names its protocol, and `UPDATE_PROMISES` rewrites only that of another.
#[track_caller]
pub fn pin(protocol: &str, name: &str, text: &str) {
    let path = format!("{DIRECTORY}/{name}.txt");
    let stored = fs::read_to_string(&path).unwrap_or_default();
    if let Some(sample) = stored.strip_prefix(&format!("{protocol}\n")) {
        return assert!(
            sample == text,
            "ranks of {protocol} rely on {path}, but this build has:\n{text}\
             help: raise PROTOCOL in shm-runtime/src/lib.rs; see docs/compatibility.md"
        );
    }
    assert!(
        env::var_os(UPDATE_VARIABLE).is_some(),
        "{path} is not of {protocol}\nhelp: run `{UPDATE_VARIABLE}=1 cargo test promised_`"
    );
    fs::create_dir_all(DIRECTORY).unwrap();
    fs::write(path, format!("{protocol}\n{text}")).unwrap();
}

/// [`pin`] for encoded messages. It leaves out the lines that hold only zeros.
#[track_caller]
pub fn pin_bytes(protocol: &str, name: &str, messages: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    const WIDTH: usize = 32;
    let mut text = String::new();
    for message in messages {
        text += &format!("{} bytes\n", message.as_ref().len());
        for (line, bytes) in message.as_ref().chunks(WIDTH).enumerate() {
            if bytes.iter().any(|&byte| byte != 0) {
                let digits = String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
                text += &format!("{:8} {digits}\n", line * WIDTH);
            }
        }
    }
    pin(protocol, name, &text);
}
