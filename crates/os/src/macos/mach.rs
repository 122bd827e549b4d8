//! The process's threads, as the Mach kernel knows them.

use libc::{KERN_SUCCESS, kern_return_t, mach_port_t, thread_t};

unsafe extern "C" {
    static mach_task_self_: mach_port_t;
    fn mach_port_deallocate(task: mach_port_t, name: mach_port_t) -> kern_return_t;
}

/// Visits each thread that the process has now. One may end before its turn, but its port stays valid.
pub fn for_each_thread(mut visit: impl FnMut(thread_t)) {
    let (mut threads, mut count) = (std::ptr::null_mut(), 0);
    // SAFETY: the kernel gives us an array of `count` ports, and each of those and the array are given back once.
    unsafe {
        let task = mach_task_self_;
        assert_eq!(libc::task_threads(task, &mut threads, &mut count), KERN_SUCCESS, "cannot list the threads");
        let ports = std::slice::from_raw_parts(threads, count as usize);
        for &thread in ports {
            visit(thread);
            mach_port_deallocate(task, thread);
        }
        libc::vm_deallocate(task, threads.addr(), size_of_val(ports));
    }
}
