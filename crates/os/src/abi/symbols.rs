//! Exporting a function from assembly. Only such symbols take the version that the link step gives them.

/// Defines the C symbol `$name` as a jump to the Rust function of that name.
#[macro_export]
macro_rules! export {
    ($name:ident) => {
        #[cfg(target_os = "linux")]
        $crate::export!($name, stringify!($name), concat!(".type ", stringify!($name), ", %function"));
        // Mach-O puts an underscore before C's names, and its symbols have no type.
        #[cfg(target_os = "macos")]
        $crate::export!($name, concat!("_", stringify!($name)), "");
    };
    ($name:ident, $symbol:expr, $type:expr) => {
        #[cfg(target_arch = "x86_64")]
        $crate::export!($name, $symbol, $type, "jmp {}");
        #[cfg(target_arch = "aarch64")]
        $crate::export!($name, $symbol, $type, "b {}");
    };
    ($name:ident, $symbol:expr, $type:expr, $jump:expr) => {
        std::arch::global_asm!(
            ".text", ".balign 4", concat!(".globl ", $symbol), $type, concat!($symbol, ":"), $jump, sym $name,
        );
    };
}
