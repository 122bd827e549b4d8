//! File descriptors that a library has left behind.

use std::fs::File;
use std::os::fd::AsRawFd;

fn identity(descriptor: i32) -> Option<(libc::dev_t, libc::ino_t)> {
    // SAFETY: all zeroes are a valid `stat`, and a descriptor that is not open is only an error.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        (libc::fstat(descriptor, &mut status) == 0 && status.st_mode & libc::S_IFMT == libc::S_IFSOCK)
            .then_some((status.st_dev, status.st_ino))
    }
}

/// Closes a socket, and every other descriptor of it. Whoever opened those has no more use for them.
pub fn close_duplicates(socket: File) {
    let Some((wanted, listing)) = identity(socket.as_raw_fd()).zip(std::fs::read_dir("/dev/fd").ok()) else { return };
    drop(socket);
    let open = listing.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    for descriptor in open.filter(|&descriptor| identity(descriptor) == Some(wanted)) {
        // SAFETY: nothing in Rust owns it.
        unsafe { libc::close(descriptor) };
    }
}
