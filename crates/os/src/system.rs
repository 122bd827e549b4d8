//! Small questions to the system: the time and the host.

pub fn monotonic_nanos() -> i64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

/// The year, month, day, hour, minute and second in UTC, so many seconds after the start of 1970.
pub fn calendar_time(seconds: u64) -> [i32; 6] {
    // SAFETY: all zeroes are a valid `tm`, and both pointers are to locals.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::gmtime_r(&(seconds as libc::time_t), &mut time);
        time
    };
    [time.tm_year + 1900, time.tm_mon + 1, time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec]
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the buffer is writable for the length given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn knows_a_leap_day() {
        assert_eq!(super::calendar_time(951_827_696), [2000, 2, 29, 12, 34, 56]);
    }
}
