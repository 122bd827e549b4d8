//! Sleeping on a word.

use std::sync::atomic::AtomicI32;
use std::time::Duration;

use libc::{OS_CLOCK_MACH_ABSOLUTE_TIME, OS_SYNC_WAIT_ON_ADDRESS_NONE, OS_SYNC_WAKE_BY_ADDRESS_NONE};

/// The system refuses a timeout of zero, and its deadline must not overflow.
const TIMEOUTS: (Duration, Duration) = (Duration::from_nanos(1), Duration::from_secs(24 * 60 * 60));

/// Sleeps if the word holds `value`. It may wake early.
pub fn wait_while(word: &AtomicI32, value: i32, timeout: Option<Duration>) {
    let nanos = timeout.unwrap_or(Duration::MAX).clamp(TIMEOUTS.0, TIMEOUTS.1).as_nanos() as u64;
    // SAFETY: the word outlives the call.
    unsafe {
        libc::os_sync_wait_on_address_with_timeout(
            word.as_ptr().cast(),
            value.cast_unsigned().into(),
            size_of_val(word),
            OS_SYNC_WAIT_ON_ADDRESS_NONE,
            OS_CLOCK_MACH_ABSOLUTE_TIME,
            nanos,
        )
    };
}

pub fn wake_one(word: &AtomicI32) {
    // SAFETY: the word outlives the call.
    unsafe { libc::os_sync_wake_by_address_any(word.as_ptr().cast(), size_of_val(word), OS_SYNC_WAKE_BY_ADDRESS_NONE) };
}
