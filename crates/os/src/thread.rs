//! Starting native threads.

use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;

use crate::memory::page_size;

type Body = Box<dyn FnOnce() + Send>;

/// Starts a detached thread. Unlike `std::thread`, it sets up no thread-local destructors or signal stack.
pub fn spawn_thread(stack_bytes: usize, body: Body) -> io::Result<()> {
    extern "C" fn run(body: *mut c_void) -> *mut c_void {
        // SAFETY: this thread alone was handed the box.
        let body = *unsafe { Box::from_raw(body.cast::<Body>()) };
        body();
        std::ptr::null_mut()
    }

    let stack_bytes = stack_bytes.max(libc::PTHREAD_STACK_MIN).checked_next_multiple_of(page_size());
    let stack_bytes = stack_bytes.ok_or(io::ErrorKind::InvalidInput)?;
    let body = Box::into_raw(Box::new(body));
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: the attributes are initialised before use, and the box is taken back only if no thread got it.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setdetachstate(attributes.as_mut_ptr(), libc::PTHREAD_CREATE_DETACHED);
        let mut error = libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), stack_bytes);
        if error == 0 {
            error = libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), run, body.cast());
        }
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        if error != 0 {
            drop(Box::from_raw(body));
            return Err(io::Error::from_raw_os_error(error));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{current_stack, set_thread_name, thread_exists, thread_id};

    #[test]
    fn a_thread_gets_its_stack_and_name() {
        let (sender, receiver) = std::sync::mpsc::channel();
        let body = move || {
            set_thread_name("fourteen bytesé and more");
            let mut name = [0u8; 64];
            // SAFETY: the buffer is writable for the length given.
            unsafe { libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), name.len()) };
            let name = std::ffi::CStr::from_bytes_until_nul(&name).unwrap().to_owned();
            sender.send((current_stack(), &raw const name as usize, name)).unwrap();
        };
        spawn_thread(3 << 20, Box::new(body)).unwrap();
        let (stack, local, name) = receiver.recv().unwrap();
        assert!(stack.contains(&local) && stack.len() >= 3 << 20);
        assert_eq!(&*name, if cfg!(target_os = "linux") { c"fourteen bytes" } else { c"fourteen bytesé and more" });
    }

    #[test]
    fn only_our_threads_exist() {
        assert!(thread_exists(thread_id().into()));
        assert!(!thread_exists(i32::MAX as u64));
    }

    #[test]
    fn an_impossible_stack_is_an_error() {
        assert!(spawn_thread(1 << 60, Box::new(|| ())).is_err());
    }
}
