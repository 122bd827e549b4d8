//! The built library, driven as users drive it: through the JDK's launchers, and from C. See `tests/README.md`.

mod bad_input;
mod cache;
mod clients;
mod command;
mod compilation;
mod embedding;
mod exports;
mod generated;
mod hosts;
mod launcher;
mod lifecycle;
mod modes;
mod optimizer;
mod packages;
mod process;
mod programs;
mod setup;
