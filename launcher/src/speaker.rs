//! How the launcher signs its own lines.

use std::sync::OnceLock;

static SPEAKER: OnceLock<&str> = OnceLock::new();

/// Signs messages with another name than `mpiexec`, for a user who never typed that.
pub(crate) fn speak_as(name: &'static str) {
    SPEAKER.get_or_init(|| name);
}

/// A line of the launcher's own.
pub(crate) fn message(text: &str) -> String {
    // A name from the user must not break the line or drive the terminal.
    let escaped = text.chars().map(|c| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    });
    let speaker = SPEAKER.get().unwrap_or(&"mpiexec");
    format!("{speaker}: {}\n", escaped.collect::<String>())
}
