//! Running a function when a thread that is not ours ends.

use std::ffi::c_void;
use std::io;

use parking_lot::Mutex;

/// Unlike the destructor of a thread-local, it can be cancelled, and does not keep this library loaded.
pub struct ExitHook {
    key: Mutex<Option<libc::pthread_key_t>>,
    action: fn(),
}

impl ExitHook {
    pub fn new(action: fn()) -> io::Result<ExitHook> {
        unsafe extern "C" fn run(action: *mut c_void) {
            // SAFETY: only `arm` gives the key a value.
            unsafe { std::mem::transmute::<*mut c_void, fn()>(action)() }
        }

        let mut key = 0;
        // SAFETY: the key is writable.
        match unsafe { libc::pthread_key_create(&mut key, Some(run)) } {
            0 => Ok(ExitHook { key: Mutex::new(Some(key)), action }),
            error => Err(io::Error::from_raw_os_error(error)),
        }
    }

    /// Has the calling thread run the action when it ends.
    pub fn arm(&self) {
        if let Some(key) = *self.key.lock() {
            // SAFETY: the key exists while the lock is held.
            unsafe { libc::pthread_setspecific(key, self.action as *const c_void) };
        }
    }

    /// No thread that ends after this runs the action.
    pub fn cancel(&self) {
        if let Some(key) = self.key.lock().take() {
            // SAFETY: the key exists, and is not used again.
            unsafe { libc::pthread_key_delete(key) };
        }
    }
}

impl Drop for ExitHook {
    fn drop(&mut self) {
        self.cancel();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    use super::*;

    #[test]
    fn only_armed_threads_run_a_hook_that_is_not_cancelled() {
        static RUNS: AtomicU32 = AtomicU32::new(0);
        let hook = ExitHook::new(|| _ = RUNS.fetch_add(1, SeqCst)).unwrap();
        let runs_after = |body: &(dyn Fn() + Sync)| {
            std::thread::scope(|scope| scope.spawn(body).join().unwrap());
            RUNS.load(SeqCst)
        };
        assert_eq!(runs_after(&|| ()), 0);
        assert_eq!(runs_after(&|| hook.arm()), 1);
        assert_eq!(runs_after(&|| (hook.arm(), hook.cancel()).1), 1);
    }
}
