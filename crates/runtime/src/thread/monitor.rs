//! Locking, `wait` and `notify`, and the identity hash, which shares the header with them.
//!
//! An uncontended lock is a header bit and an entry on its owner's lock stack. Contention, waiting or a full
//! stack inflates it: the header then names a monitor, until nobody owns, wants or waits on that any more.
//! A header is inflated and deflated only under the monitor's mutex, so whoever holds that and still finds
//! the header naming it has the object's monitor.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use vibe_contract::object::{Header, Ref, RefSlot};
use vibe_contract::thread::LOCK_STACK_CAPACITY;

use super::parking::deadline_after;
use super::{Status, ThreadData};
use crate::meta::Meta;
use crate::{Handle, Raw, Thread, Thrown, Throws, jdk};

/// How often a thread looks again at a held lock, each time after twice the pause, before it sleeps.
const SPIN_ROUNDS: u32 = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Owner {
    #[default]
    Nobody,
    /// The thread that has the object on its lock stack, and does not know of the monitor yet.
    Anonymous,
    Thread(usize),
}

#[derive(Default)]
struct Monitor {
    number: u32,
    /// Null while the monitor is free.
    object: RefSlot,
    hash: u32,
    owner: Owner,
    /// How often the owner has entered.
    depth: usize,
    /// A thread cannot end while it is in one of these.
    entrants: VecDeque<Meta<ThreadData>>,
    waiters: VecDeque<Meta<ThreadData>>,
}

type Guard<'m> = MutexGuard<'m, Monitor>;

#[derive(Default)]
pub struct Monitors {
    /// Chunk `n` has the monitors numbered from `2ⁿ`, so none ever moves.
    chunks: [OnceLock<Box<[Mutex<Monitor>]>>; 31],
    numbers: Mutex<Numbers>,
}

#[derive(Default)]
struct Numbers {
    highest: u32,
    free: Vec<u32>,
}

impl Monitors {
    fn lock(&self, number: u32) -> Guard<'_> {
        let (chunk, first) = (number.ilog2() as usize, 1 << number.ilog2());
        let make = || {
            (first..=first + (first - 1)).map(|number| Mutex::new(Monitor { number, ..Default::default() })).collect()
        };
        self.chunks[chunk].get_or_init(make)[(number - first) as usize].lock()
    }

    /// The monitor of an object, if its header is still the inflated one given.
    fn of(&self, object: Raw, header: Header) -> Option<Guard<'_>> {
        Some(self.lock(header.identity())).filter(|_| object.header() == header)
    }

    /// The monitor of an object, inflating it if need be.
    fn inflate(&self, object: Raw) -> Guard<'_> {
        loop {
            let header = object.header();
            if header.has(Header::INFLATED) {
                match self.of(object, header) {
                    Some(monitor) => return monitor,
                    None => continue,
                }
            }
            let number = {
                let Numbers { highest, free } = &mut *self.numbers.lock();
                free.pop().unwrap_or_else(|| {
                    *highest += 1;
                    *highest
                })
            };
            let mut monitor = self.lock(number);
            if object
                .replace_header(header, Header(header.with_identity(number).0 & !Header::LOCKED | Header::INFLATED))
            {
                monitor.object.set(object.to_ref());
                monitor.hash = header.identity();
                monitor.owner = if header.has(Header::LOCKED) { Owner::Anonymous } else { Owner::Nobody };
                return monitor;
            }
            self.numbers.lock().free.push(number);
        }
    }

    /// Gives up ownership however deep it is, and wakes an entrant or deflates.
    fn release(&self, object: Raw, mut monitor: Guard) {
        (monitor.owner, monitor.depth) = (Owner::Nobody, 0);
        if let Some(next) = monitor.entrants.front() {
            next.wakeup.unpark();
        } else if monitor.waiters.is_empty() {
            let header = object.header();
            object.replace_header(header, Header(header.with_identity(monitor.hash).0 & !Header::INFLATED));
            monitor.object.set(Ref::NULL);
            self.numbers.lock().free.push(monitor.number);
        }
    }

    fn all(&self) -> impl Iterator<Item = Guard<'_>> {
        let highest = self.numbers.lock().highest;
        (1..=highest).map(|number| self.lock(number))
    }

    /// The object whose monitor a stopped thread is waiting on or for.
    pub fn awaited_by(&self, thread: &ThreadData) -> Option<Ref> {
        let is_queued =
            |monitor: &Guard| monitor.entrants.iter().chain(&monitor.waiters).any(|it| it.id() == thread.id());
        self.all().find(is_queued).map(|monitor| monitor.object.get())
    }

    pub(crate) fn for_each_root(&self, mut visit: impl FnMut(&RefSlot)) {
        self.all().for_each(|monitor| visit(&monitor.object));
    }
}

impl ThreadData {
    pub fn lock_stack(&self) -> &[RefSlot] {
        &self.record.lock_stack[..self.record.lock_depth.load(Relaxed) as usize]
    }

    fn push_lock(&self, object: Ref) {
        let depth = self.record.lock_depth.load(Relaxed);
        self.record.lock_stack[depth as usize].set(object);
        self.record.lock_depth.store(depth + 1, Relaxed);
    }

    #[inline]
    pub(crate) fn has_on_lock_stack(&self, object: Ref) -> bool {
        self.lock_stack().iter().any(|slot| slot.get() == object)
    }

    /// Takes all entries for `object` off the lock stack, and counts them.
    fn remove_locks(&self, object: Ref) -> usize {
        let before = self.lock_stack();
        self.record.lock_depth.store(0, Relaxed);
        before.iter().map(RefSlot::get).filter(|&other| other != object).for_each(|other| self.push_lock(other));
        before.len() - self.lock_stack().len()
    }
}

impl<'s> Thread<'s> {
    /// The object's monitor, with this thread named as its owner if it is.
    fn monitor(&self, object: Raw) -> Guard<'s> {
        let mut monitor = self.vm().monitors.inflate(object);
        if monitor.owner == Owner::Anonymous && self.has_on_lock_stack(object.to_ref()) {
            self.take_ownership(&mut monitor, self.remove_locks(object.to_ref()));
        }
        monitor
    }

    fn take_ownership(&self, monitor: &mut Monitor, depth: usize) {
        if std::mem::replace(&mut monitor.owner, Owner::Thread(self.id())) != Owner::Thread(self.id()) {
            self.owned_monitors.store(self.owned_monitors.load(Relaxed) + 1, Relaxed);
        }
        monitor.depth += depth;
    }

    fn give_up(&self, object: Raw, monitor: Guard) {
        self.owned_monitors.store(self.owned_monitors.load(Relaxed) - 1, Relaxed);
        self.vm().monitors.release(object, monitor);
    }

    fn try_lock_without_monitor(&self, object: Raw) -> bool {
        if self.lock_stack().len() == LOCK_STACK_CAPACITY {
            return false;
        }
        for round in 0..SPIN_ROUNDS {
            let header = object.header();
            let is_recursive = self.lock_stack().last().is_some_and(|top| top.get() == object.to_ref());
            if header.has(Header::INFLATED) || !is_recursive && self.has_on_lock_stack(object.to_ref()) {
                return false;
            }
            if is_recursive
                || !header.has(Header::LOCKED) && object.replace_header(header, Header(header.0 | Header::LOCKED))
            {
                self.push_lock(object.to_ref());
                return true;
            }
            (0..4 << round).for_each(|_| std::hint::spin_loop());
        }
        false
    }

    pub fn monitor_enter(&mut self, object: Handle) {
        if !self.try_lock_without_monitor(object.get(self)) {
            self.acquire_monitor(object, 1, false);
        }
    }

    fn acquire_monitor(&mut self, object: Handle, depth: usize, mut is_queued: bool) {
        let (me, owner) = (Meta::new(self.data()), Owner::Thread(self.id()));
        loop {
            let mut monitor = self.monitor(object.get(self));
            if monitor.owner == Owner::Nobody || monitor.owner == owner {
                self.take_ownership(&mut monitor, depth);
                if is_queued {
                    let position = monitor.entrants.iter().position(|&entrant| entrant == me);
                    monitor.entrants.remove(position.expect("it is queued"));
                    self.set_status(Status::Runnable);
                }
                return;
            }
            if !std::mem::replace(&mut is_queued, true) {
                monitor.entrants.push_back(me);
            }
            drop(monitor);
            self.set_status(Status::Blocked);
            self.await_wakeup(None);
        }
    }

    /// Returns false if this thread is not the owner.
    pub(crate) fn try_monitor_exit(&self, object: Raw) -> bool {
        let (header, stack) = (object.header(), self.lock_stack());
        let is_at =
            |below_top: usize| stack.iter().rev().nth(below_top).is_some_and(|slot| slot.get() == object.to_ref());
        if !header.has(Header::INFLATED) {
            if is_at(0) && (is_at(1) || object.replace_header(header, Header(header.0 & !Header::LOCKED))) {
                self.record.lock_depth.store(stack.len() as u32 - 1, Relaxed);
                return true;
            }
            if !self.has_on_lock_stack(object.to_ref()) {
                return false;
            }
        }
        let Some(mut monitor) = self.owned_monitor(object) else { return false };
        monitor.depth -= 1;
        if monitor.depth == 0 {
            self.give_up(object, monitor);
        }
        true
    }

    pub fn monitor_exit(&mut self, object: Handle) -> Throws<()> {
        if self.try_monitor_exit(object.get(self)) { Ok(()) } else { Err(self.throw_not_owner()) }
    }

    fn throw_not_owner(&mut self) -> Thrown {
        self.throw(jdk::IllegalMonitorStateException, "current thread is not owner")
    }

    fn owned_monitor(&self, object: Raw) -> Option<Guard<'s>> {
        if self.has_on_lock_stack(object.to_ref()) {
            return Some(self.monitor(object));
        }
        // What we own cannot be deflated, so one look is enough.
        let header = Some(object.header()).filter(|header| header.has(Header::INFLATED))?;
        self.vm().monitors.of(object, header).filter(|monitor| monitor.owner == Owner::Thread(self.id()))
    }

    pub fn holds_lock(&self, object: Handle) -> bool {
        self.has_on_lock_stack(object.get(self).to_ref()) || self.owned_monitor(object.get(self)).is_some()
    }

    /// Runs `body` holding the monitor of `object`, if there is one.
    pub fn synchronized_if<R>(
        &mut self,
        object: Option<Handle>,
        body: impl FnOnce(&mut Self) -> Throws<R>,
    ) -> Throws<R> {
        let Some(object) = object else { return body(self) };
        self.monitor_enter(object);
        let result = body(self);
        self.try_monitor_exit(object.get(self));
        result
    }

    /// For a thread that ends with monitors that it entered through JNI.
    pub(super) fn release_all_monitors(&self) {
        while let Some(object) = self.lock_stack().last().and_then(|slot| self.raw(slot.get())) {
            self.try_monitor_exit(object);
        }
        if self.owned_monitors.load(Relaxed) == 0 {
            return;
        }
        for monitor in self.vm().monitors.all().filter(|monitor| monitor.owner == Owner::Thread(self.id())) {
            self.give_up(self.raw(monitor.object.get()).expect("an owned monitor has an object"), monitor);
        }
    }

    /// `Object.wait`.
    pub fn wait(&mut self, object: Handle, timeout: Option<Duration>) -> Throws<()> {
        if !self.holds_lock(object) {
            return Err(self.throw_not_owner());
        }
        self.check_interrupt(None)?;
        let (me, deadline) = (Meta::new(self.data()), deadline_after(timeout));
        let mut monitor = self.monitor(object.get(self));
        let depth = monitor.depth;
        self.is_notified.store(false, Relaxed);
        monitor.waiters.push_back(me);
        self.set_status(if timeout.is_some() { Status::WaitingTimed } else { Status::Waiting });
        self.give_up(object.get(self), monitor);

        let is_over = |t: &Thread| t.is_notified.load(Acquire) || t.is_interrupted();
        while !is_over(self) && self.await_wakeup(deadline) {}

        let mut monitor = self.monitor(object.get(self));
        let is_notified = self.is_notified.load(Relaxed);
        if !is_notified {
            monitor.waiters.retain(|&waiter| waiter != me);
            monitor.entrants.push_back(me);
        }
        drop(monitor);
        self.acquire_monitor(object, depth, true);
        // A notification wins over an interrupt, or it would be lost.
        if is_notified { Ok(()) } else { self.check_interrupt(None) }
    }

    /// `Object.notify` or `notifyAll`. The waiters become entrants, and wake when the lock is theirs to take.
    pub fn notify(&mut self, object: Handle, all: bool) -> Throws<()> {
        if self.has_on_lock_stack(object.get(self).to_ref()) {
            // Waiters keep a monitor inflated and its owner named, so there are none.
            return Ok(());
        }
        let Some(mut monitor) = self.owned_monitor(object.get(self)) else { return Err(self.throw_not_owner()) };
        while let Some(waiter) = monitor.waiters.pop_front() {
            waiter.set_status_in(self, Status::Blocked);
            waiter.is_notified.store(true, Release);
            monitor.entrants.push_back(waiter);
            if !all {
                break;
            }
        }
        Ok(())
    }

    pub fn identity_hash(&self, object: Handle) -> i32 {
        let object = object.get(self);
        loop {
            let header = object.header();
            if header.has(Header::INFLATED) {
                let Some(mut monitor) = self.vm().monitors.of(object, header) else { continue };
                if monitor.hash == 0 {
                    monitor.hash = self.next_hash();
                }
                return monitor.hash as i32;
            }
            if header.identity() != 0 {
                return header.identity() as i32;
            }
            object.replace_header(header, header.with_identity(self.next_hash()));
        }
    }
}
