//! Sleeping, parking and interrupts.

use std::sync::atomic::{Ordering, fence};
use std::time::{Duration, Instant};

use super::ThreadData;
use crate::{Handle, Thread, Throws, jdk};

/// `Thread.FieldHolder.threadStatus`, which has JVMTI's state bits.
#[derive(Clone, Copy)]
pub enum Status {
    New = 0,
    Runnable = 0x5,
    Sleeping = 0xe1,
    Waiting = 0x191,
    WaitingTimed = 0x1a1,
    Parked = 0x291,
    ParkedTimed = 0x2a1,
    Blocked = 0x401,
    Terminated = 0x2,
}

impl Status {
    /// A status as a thread dump words it.
    pub fn describe(status: i32) -> &'static str {
        let words = [
            (Status::New, "NEW"),
            (Status::Runnable, "RUNNABLE"),
            (Status::Sleeping, "TIMED_WAITING (sleeping)"),
            (Status::Waiting, "WAITING (on object monitor)"),
            (Status::WaitingTimed, "TIMED_WAITING (on object monitor)"),
            (Status::Parked, "WAITING (parking)"),
            (Status::ParkedTimed, "TIMED_WAITING (parking)"),
            (Status::Blocked, "BLOCKED (on object monitor)"),
        ];
        words.into_iter().find(|&(known, _)| known as i32 == status).map_or("TERMINATED", |(_, word)| word)
    }
}

impl ThreadData {
    /// Sets this thread's status on behalf of `t`.
    pub(super) fn set_status_in(&self, t: &Thread, status: Status) {
        let thread = t.raw(self.record.carrier_thread.get());
        if let Some(holder) = thread.and_then(|thread| jdk::Thread::holder.raw(t, thread)) {
            holder.write(jdk::FieldHolder::threadStatus.offset(t.vm()), status as i32);
        }
    }
}

/// `None` is forever, as is a time too far off to name.
pub(super) fn deadline_after(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

impl Thread<'_> {
    pub fn set_status(&self, status: Status) {
        self.set_status_in(self, status);
    }

    /// Having to end counts, so that every wait gives up.
    pub(super) fn is_interrupted(&self) -> bool {
        fence(Ordering::SeqCst);
        let thread = self.raw(self.record.carrier_thread.get());
        self.is_ending() || thread.is_some_and(|thread| thread.read(jdk::Thread::interrupted.offset(self.vm())))
    }

    /// Clears an interrupt, and throws for it.
    pub(super) fn check_interrupt(&mut self, message: Option<&str>) -> Throws<()> {
        if !self.is_interrupted() {
            return Ok(());
        }
        jdk::Thread::interrupted.set(self, self.object().expect("it was interrupted"), false);
        Err(match message {
            Some(message) => self.throw(jdk::InterruptedException, message),
            None => self.throw_plain(jdk::InterruptedException),
        })
    }

    /// Waits for a wake-up, which may be spurious. Returns false once the deadline has passed.
    pub(super) fn await_wakeup(&mut self, deadline: Option<Instant>) -> bool {
        let wakeup = &self.data().wakeup;
        match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
            Some(Duration::ZERO) => return false,
            Some(left) => drop(self.blocked(|| wakeup.park_timeout(left))),
            None => self.blocked(|| wakeup.park()),
        }
        true
    }

    pub fn sleep(&mut self, duration: Duration) -> Throws<()> {
        let deadline = deadline_after(Some(duration));
        self.set_status(Status::Sleeping);
        if duration.is_zero() {
            self.blocked(std::thread::yield_now);
        }
        while !self.is_interrupted() && self.await_wakeup(deadline) {}
        self.set_status(Status::Runnable);
        self.check_interrupt(Some("sleep interrupted"))
    }

    /// `Unsafe.park`.
    pub fn park(&mut self, timeout: Option<Duration>) {
        let permit = &self.data().permit;
        if permit.park_timeout(Duration::ZERO) || timeout == Some(Duration::ZERO) || self.is_interrupted() {
            return;
        }
        self.set_status(if timeout.is_some() { Status::ParkedTimed } else { Status::Parked });
        self.blocked(|| match timeout {
            Some(timeout) => drop(permit.park_timeout(timeout)),
            None => permit.park(),
        });
        self.set_status(Status::Runnable);
    }
}

/// `Unsafe.unpark`.
pub fn unpark(t: &Thread, thread: Handle) {
    if let Some(thread) = t.vm().threads.find(t, thread) {
        thread.permit.unpark();
    }
}

/// Wakes a thread whose `interrupted` field Java has set.
pub fn interrupt(t: &Thread, thread: Handle) {
    if let Some(thread) = t.vm().threads.find(t, thread) {
        thread.wakeup.unpark();
        thread.permit.unpark();
    }
}
