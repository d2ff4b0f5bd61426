//! Why bytes are not a PMI message.

/// A fault in what the other side sent. The text never holds raw control characters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    /// No newline came within the limit.
    #[error("oversized PMI line (the limit is {limit} bytes)")]
    Oversized {
        /// The limit in force.
        limit: usize,
    },
    /// A line breaks the grammar.
    #[error("malformed PMI line {excerpt:?}: {problem}")]
    Malformed {
        /// The start of the line.
        excerpt: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl WireError {
    /// Blames `line`, of which only the start is kept.
    #[cold]
    pub fn malformed(line: &str, problem: impl Into<String>) -> Self {
        const EXCERPT_CHARS: usize = 60;
        let excerpt = match line.char_indices().nth(EXCERPT_CHARS) {
            Some((end, _)) => format!("{}...", &line[..end]),
            None => line.to_owned(),
        };
        Self::Malformed {
            excerpt,
            problem: problem.into(),
        }
    }
}
