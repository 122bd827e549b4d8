//! The machine code of a method, and the words that it reads and writes.

use std::io;
use std::sync::atomic::{
    AtomicPtr, AtomicU32, AtomicU64,
    Ordering::{Acquire, Relaxed, Release},
};
use std::sync::{Arc, OnceLock};

use once_cell::race::OnceBox;
use parking_lot::{RwLock, RwLockReadGuard};
use vibe_baseline::Metadata;
use vibe_baseline::profile::{CALLS, Ticks};
use vibe_os::CodeSpace;

use crate::Method;
use crate::tiers::{History, Optimized};

/// Instructions that have been installed.
pub(crate) struct Machine {
    pub address: usize,
    pub size: usize,
    /// `None` if something else owns the memory.
    space: Option<Arc<CodeSpace>>,
}

impl Machine {
    pub fn install(space: &Arc<CodeSpace>, code: &[u8]) -> io::Result<Machine> {
        Ok(Machine { address: space.install(code)?, size: code.len(), space: Some(space.clone()) })
    }

    /// # Safety
    /// The bytes are executable, and stay where they are for as long as the result is used.
    pub unsafe fn in_place(code: &[u8]) -> Machine {
        Machine { address: code.as_ptr().expose_provenance(), size: code.len(), space: None }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: code can be read, and never changes.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.size) }
    }

    /// The last instruction may be a call.
    fn has_return_address(&self, address: usize) -> bool {
        address.wrapping_sub(self.address + 1) < self.size
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.space.iter().for_each(|space| space.free(self.address, self.size));
    }
}

pub(crate) struct Baseline {
    pub machine: Machine,
    pub metadata: Metadata,
}

/// What only methods that the optimiser has met have.
#[derive(Default)]
struct Later {
    resumable: OnceLock<Baseline>,
    history: RwLock<History>,
    /// One of its versions or null, so that a stack walk seldom needs the lock. It is cleared only while the world
    /// is stopped.
    likeliest: AtomicPtr<Optimized>,
}

pub(crate) struct Code {
    pub plain: Baseline,
    /// The profile's counters, two to a word, and then the sites.
    words: Box<[AtomicU64]>,
    counter_words: u32,
    /// What has been added to the count of calls to bring a tick forward.
    skipped_calls: AtomicU32,
    /// When it was needed, among other methods and classes; 0 if it is not for the cache.
    pub order: u32,
    later: OnceBox<Later>,
}

/// The code that a frame is running.
#[derive(Clone, Copy)]
pub(crate) enum Running<'c> {
    Baseline(&'c Baseline),
    Optimized(&'c Optimized),
}

impl Code {
    pub fn new(plain: Baseline, counters: u32, site_words: u32) -> Code {
        let counter_words = counters.div_ceil(2);
        Code {
            plain,
            words: (0..counter_words + site_words).map(|_| AtomicU64::new(0)).collect(),
            counter_words,
            skipped_calls: AtomicU32::new(0),
            order: 0,
            later: OnceBox::new(),
        }
    }

    /// The metadata is about as large as the machine code.
    pub fn footprint(&self) -> usize {
        size_of::<Code>() + size_of::<Method>() + 2 * self.plain.machine.size
    }

    pub fn sites(&self) -> &[AtomicU64] {
        &self.words[self.counter_words as usize..]
    }

    /// 0 if the code keeps no profile. Both CPUs are little-endian.
    pub fn counter(&self, number: u32) -> u32 {
        let word =
            self.counter_words.checked_sub(1 + number / 2).map_or(0, |index| self.words[index as usize].load(Relaxed));
        let skipped = if number == CALLS { self.skipped_calls.load(Relaxed) } else { 0 };
        ((word >> (32 - number % 2 * 32)) as u32).saturating_sub(skipped)
    }

    pub fn counter_count(&self) -> u32 {
        2 * self.counter_words
    }

    /// Has the code tick after so many more calls, if it would do so later.
    pub fn tick_after(&self, calls: u32, ticks: Ticks) {
        const _: () = assert!(CALLS == 0);
        let Some(word) = self.words[..self.counter_words as usize].last() else { return };
        let skipped =
            (ticks.call_mask + 1 - ((word.load(Relaxed) >> 32) as u32 & ticks.call_mask)).saturating_sub(calls);
        word.fetch_add(u64::from(skipped) << 32, Relaxed);
        self.skipped_calls.fetch_add(skipped, Relaxed);
    }

    pub fn counters(&self) -> Vec<u32> {
        (0..self.counter_count()).map(|number| self.counter(number)).collect()
    }

    fn later(&self) -> &Later {
        self.later.get_or_init(Box::default)
    }

    pub fn history(&self) -> &RwLock<History> {
        &self.later().history
    }

    pub fn history_so_far(&self) -> Option<RwLockReadGuard<'_, History>> {
        Some(self.later.get()?.history.read())
    }

    /// Has stack walks try first this version, which is in the history.
    pub fn expect_frames_of(&self, version: &Arc<Optimized>) {
        self.later().likeliest.store(Arc::as_ptr(version).cast_mut(), Release);
    }

    /// The world is stopped.
    pub fn forget(&self, version: &Arc<Optimized>) {
        let Later { history, likeliest, .. } = self.later();
        _ = likeliest.compare_exchange(Arc::as_ptr(version).cast_mut(), std::ptr::null_mut(), Relaxed, Relaxed);
        history.write().versions.retain(|other| !Arc::ptr_eq(other, version));
    }

    pub(super) fn resumable(&self, compile: impl FnOnce() -> Baseline) -> &Baseline {
        self.later().resumable.get_or_init(compile)
    }

    pub fn variants(&self) -> impl Iterator<Item = &Baseline> {
        [&self.plain].into_iter().chain(self.later.get().and_then(|later| later.resumable.get()))
    }

    /// # Safety
    /// The result is used only while a frame has this address to return to, which keeps optimised code from being freed.
    #[inline]
    pub(super) unsafe fn running_at(&self, return_address: usize) -> Option<Running<'_>> {
        if self.plain.machine.has_return_address(return_address) {
            return Some(Running::Baseline(&self.plain));
        }
        // SAFETY: the history owns it, and no stack is walked while another thread has stopped the world.
        match unsafe { self.later.get()?.likeliest.load(Acquire).as_ref() } {
            Some(code) if code.machine.has_return_address(return_address) => Some(Running::Optimized(code)),
            // SAFETY: the caller's promise.
            _ => unsafe { self.search_for(return_address) },
        }
    }

    /// # Safety
    /// As for [`Code::running_at`].
    #[cold]
    unsafe fn search_for(&self, return_address: usize) -> Option<Running<'_>> {
        if let Some(baseline) = self.variants().find(|variant| variant.machine.has_return_address(return_address)) {
            return Some(Running::Baseline(baseline));
        }
        let history = self.history_so_far()?;
        let optimized = history.versions.iter().find(|version| version.machine.has_return_address(return_address))?;
        // SAFETY: the caller's promise.
        Some(Running::Optimized(unsafe { &*Arc::as_ptr(optimized) }))
    }
}

impl Method {
    /// Of a method that has been called.
    pub(crate) fn running_code(&self) -> &Code {
        self.code.get().expect("a method that has run has code")
    }
}
