//! An event that one thread waits for.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use crate::native::wait::{wait_while, wake_one};

const WAITING: i32 = -1;
const EMPTY: i32 = 0;
const PERMIT: i32 = 1;

/// Holds at most one permit. One thread at a time may park on it, and it never wakes without cause.
#[derive(Debug, Default)]
pub struct Parker(AtomicI32);

impl Parker {
    pub const fn new() -> Parker {
        Parker(AtomicI32::new(EMPTY))
    }

    /// Leaves the permit. Safe in a signal handler.
    pub fn unpark(&self) {
        if self.0.swap(PERMIT, SeqCst) == WAITING {
            wake_one(&self.0);
        }
    }

    /// Waits for the permit and takes it.
    pub fn park(&self) {
        self.park_until(None);
    }

    /// Waits for the permit at most for `timeout`, and tells whether it took it.
    pub fn park_timeout(&self, timeout: Duration) -> bool {
        self.park_until(Instant::now().checked_add(timeout))
    }

    fn park_until(&self, deadline: Option<Instant>) -> bool {
        if self.0.fetch_sub(1, SeqCst) == PERMIT {
            return true;
        }
        while self.0.load(SeqCst) == WAITING {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                break;
            }
            wait_while(&self.0, WAITING, left);
        }
        self.0.swap(EMPTY, SeqCst) == PERMIT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permits_do_not_add_up() {
        let parker = Parker::new();
        parker.unpark();
        parker.unpark();
        assert!(parker.park_timeout(Duration::MAX));
        assert!(!parker.park_timeout(Duration::from_millis(1)));
    }

    #[test]
    fn two_threads_take_turns() {
        let (ping, pong) = (Parker::new(), Parker::new());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for _ in 0..200 {
                    ping.park();
                    pong.unpark();
                }
            });
            for _ in 0..200 {
                ping.unpark();
                assert!(pong.park_timeout(Duration::from_secs(60)));
            }
        });
    }
}
