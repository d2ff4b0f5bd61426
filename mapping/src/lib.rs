//! Decides which rank runs what, and where.
