//! The one table of Muster's settings.
