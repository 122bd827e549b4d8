//! The built library, driven as users drive it: through the JDK's launchers, and from C. See `tests/README.md`.

mod bad_input;
mod compilation;
mod embedding;
mod exports;
mod generated;
mod launcher;
mod lifecycle;
mod process;
mod programs;
mod setup;
