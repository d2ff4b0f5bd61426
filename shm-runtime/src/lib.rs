//! Shared-memory segments, inboxes and waiting.
