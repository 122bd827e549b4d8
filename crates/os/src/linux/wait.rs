//! Sleeping on a word.

use std::sync::atomic::AtomicI32;
use std::time::Duration;

/// Sleeps if the word holds `value`. It may wake early.
pub fn wait_while(word: &AtomicI32, value: i32, timeout: Option<Duration>) {
    futex(word, libc::FUTEX_WAIT, value, timeout);
}

pub fn wake_one(word: &AtomicI32) {
    futex(word, libc::FUTEX_WAKE, 1, None);
}

fn futex(word: &AtomicI32, operation: i32, value: i32, timeout: Option<Duration>) {
    let timeout = timeout.map(|t| libc::timespec { tv_sec: t.as_secs() as i64, tv_nsec: t.subsec_nanos().into() });
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: the word and the timeout outlive the call.
    unsafe { libc::syscall(libc::SYS_futex, word, operation | libc::FUTEX_PRIVATE_FLAG, value, timeout) };
}
