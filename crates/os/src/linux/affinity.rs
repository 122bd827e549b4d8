//! Which processors a thread may run on.

/// A set of processors, with room for as many as Linux supports.
pub struct Affinity([u64; 128]);

impl Affinity {
    /// Where the calling thread may run; empty if the kernel will not say.
    pub fn current() -> Affinity {
        Self::of(0)
    }

    /// Where the process's first thread may run, whatever the calling thread has been bound to since.
    pub fn of_process() -> Affinity {
        Self::of(std::process::id() as libc::pid_t)
    }

    fn of(thread: libc::pid_t) -> Affinity {
        let mut set = Affinity([0; _]);
        // SAFETY: the set is writable for the size given.
        unsafe { libc::sched_getaffinity(thread, size_of::<Affinity>(), set.0.as_mut_ptr().cast()) };
        set
    }

    pub fn everywhere() -> Affinity {
        Affinity([u64::MAX; _])
    }

    pub fn only(processor: usize) -> Affinity {
        let mut set = Affinity([0; _]);
        set.0[processor / 64] = 1 << (processor % 64);
        set
    }

    /// Moves the calling thread there, and tells whether that worked.
    pub fn apply(&self) -> bool {
        // SAFETY: the set is readable for the size given.
        unsafe { libc::sched_setaffinity(0, size_of::<Affinity>(), self.0.as_ptr().cast()) == 0 }
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn processors(self) -> impl Iterator<Item = usize> {
        (0..self.0.len() * 64).filter(move |processor| self.0[processor / 64] >> (processor % 64) & 1 != 0)
    }
}
