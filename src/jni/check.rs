//! `-Xcheck:jni`: a second function table, whose functions look at their arguments and then jump to the real ones.
//!
//! A function's rule has a letter for each parameter after the `JNIEnv*`, as far as there is anything to check:
//!
//! | | | | |
//! |---|---|---|---|
//! | `-` | anything | `M` `m` `K` | an instance method, a static one, a constructor |
//! | `o` `O` | a reference; one that is not null | `F` `f` | an instance field, a static one |
//! | `l` `g` `w` | a local, global or weak one | `v` | a value of the function's type |
//! | `C` `E` | a class; one of throwables | `A` `R` `P` | an array; of references; of the function's type |
//! | `S` `T` | a string, a throwable | `p` `U` | elements that this thread has pinned; a class name |
//!
//! After them, `!` allows a pending exception and `^` a call within a critical region.

use vibe_classfile::mutf8;
use vibe_contract::object::{ARRAY_DATA_OFFSET, Ref};
use vibe_contract::thread::HANDLE_TAG_MASK;
use vibe_runtime::ThreadData;
use vibe_runtime::object::{GLOBAL_TAG, WEAK_TAG};

use super::fields::FieldId;
use super::objects::report;
use super::table::{FunctionTable, RESERVED_SLOTS, SLOTS, TABLE};
use crate::host;
use crate::prelude::*;

macro_rules! stubs {
    ($($high:literal)*) => { [$(stubs!(@row $high: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
    (@row $high:literal: $($low:literal)*) => { [$(stub::<{ 16 * $high + $low }> as *const ()),*] };
}

pub static CHECKED: FunctionTable<SLOTS> = {
    let (stubs, mut table, mut slot) =
        (stubs!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14), [std::ptr::null(); SLOTS], RESERVED_SLOTS);
    while slot < SLOTS {
        table[slot] = stubs[slot / 16][slot % 16];
        slot += 1;
    }
    FunctionTable(table)
};

#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn stub<const SLOT: usize>() {
    std::arch::naked_asm!("mov r11d, {}", "jmp {}", const SLOT, sym check_then_jump)
}

/// Keeps every register that may hold an argument, so that it serves variadic functions too.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn check_then_jump() {
    std::arch::naked_asm!(
        "push rax; sub rsp, 64",
        ".irp n, 0,1,2,3,4,5,6,7", "movsd qword ptr [rsp + 8 * \\n], xmm\\n", ".endr",
        "push r9; push r8; push rcx; push rdx; push rsi; push rdi",
        "mov rdi, r11; mov rsi, rsp; call {}; mov r11, rax",
        "pop rdi; pop rsi; pop rdx; pop rcx; pop r8; pop r9",
        ".irp n, 0,1,2,3,4,5,6,7", "movsd xmm\\n, qword ptr [rsp + 8 * \\n]", ".endr",
        "add rsp, 64; pop rax; jmp r11",
        sym check,
    )
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn stub<const SLOT: usize>() {
    std::arch::naked_asm!("mov x9, #{}", "b {}", const SLOT, sym check_then_jump)
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn check_then_jump() {
    std::arch::naked_asm!(
        "stp x29, x30, [sp, #-144]!", "mov x29, sp",
        "stp x0, x1, [sp, #16]", "stp x2, x3, [sp, #32]", "stp x4, x5, [sp, #48]", "stp x6, x7, [sp, #64]",
        "stp d0, d1, [sp, #80]", "stp d2, d3, [sp, #96]", "stp d4, d5, [sp, #112]", "stp d6, d7, [sp, #128]",
        "mov x0, x9", "add x1, sp, #16", "bl {}", "mov x16, x0",
        "ldp x0, x1, [sp, #16]", "ldp x2, x3, [sp, #32]", "ldp x4, x5, [sp, #48]", "ldp x6, x7, [sp, #64]",
        "ldp d0, d1, [sp, #80]", "ldp d2, d3, [sp, #96]", "ldp d4, d5, [sp, #112]", "ldp d6, d7, [sp, #128]",
        "ldp x29, x30, [sp], #144", "br x16",
        sym check,
    )
}

/// Returns the real function, unless the misuse is fatal.
extern "C" fn check(slot: usize, arguments: &[usize; 6]) -> *const () {
    let (kind, (pattern, rule)) =
        (TABLE.kinds[slot], TABLE.rules[slot].split_once(' ').unwrap_or((TABLE.rules[slot], "")));
    let function = || {
        let keyword = kind.map_or("void", Kind::keyword);
        pattern.replace('*', &(keyword[..1].to_uppercase() + &keyword[1..]))
    };
    // SAFETY: an attached thread's record stays valid.
    let Some(thread) = unsafe { ThreadData::current().as_ref() }.filter(|thread| thread.id() == arguments[0]) else {
        let text = format!("FATAL ERROR in native method: {}: Using JNIEnv in the wrong thread\n", function());
        host::print(vibe_options::Stream::Output, &text);
        host::abort()
    };
    let inspect = |t: &mut Thread| {
        if !rule.contains('^') && !t.pins().is_empty() {
            report(t, format_args!("WARNING in native method: {}: JNI call made within a critical region", function()));
        }
        if !rule.contains('!') && t.check_exception().is_err() {
            report(t, format_args!("WARNING in native method: {}: JNI call made with exception pending", function()));
        }
        let mut call = Call { t, kind, subject: None };
        for (position, (letter, &argument)) in rule.bytes().zip(&arguments[1..]).enumerate() {
            if let Err(misuse) = call.check(letter, argument) {
                report(
                    t,
                    format_args!("FATAL ERROR in native method: {}, argument {}: {misuse}", function(), position + 2),
                );
                host::abort();
            }
        }
    };
    // SAFETY: it is the calling thread's record, and JNI functions are called from native code.
    unsafe { Thread::enter(thread, |t| t.scope(inspect)) };
    TABLE.functions.0[slot]
}

struct Call<'t, 's> {
    t: &'t Thread<'s>,
    kind: Option<Kind>,
    /// The class whose member the call uses: the object's, or else the one passed.
    subject: Option<ClassRef>,
}

fn require(holds: bool, misuse: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(misuse.into()) }
}

impl<'s> Call<'_, 's> {
    fn reference(&self, jobject: usize) -> Result<Option<Handle<'s>>, String> {
        let (vm, address) = (self.t.vm(), jobject & !HANDLE_TAG_MASK);
        let is_valid = match jobject & HANDLE_TAG_MASK {
            GLOBAL_TAG => vm.globals.is_in_use(address),
            WEAK_TAG => vm.weak_globals.is_in_use(address),
            tag => tag == 0 && (jobject == 0 || self.t.is_local(jobject)),
        };
        require(is_valid, "Bad global or local ref passed to JNI")?;
        // SAFETY: it has just been found among the references that exist.
        Ok(unsafe { Handle::from_jni(self.t, jobject) })
    }

    fn check(&mut self, letter: u8, argument: usize) -> Result<(), String> {
        let has_tag = |tag: usize| argument == 0 || argument & HANDLE_TAG_MASK == tag;
        match letter {
            b'-' | b'!' | b'^' => Ok(()),
            b'v' if self.kind != Some(Kind::Reference) => Ok(()),
            b'o' | b'v' => self.reference(argument).map(drop),
            b'l' => {
                self.reference(argument).and(require(has_tag(0), "Invalid local JNI handle passed to DeleteLocalRef"))
            }
            b'g' => self
                .reference(argument)
                .and(require(has_tag(GLOBAL_TAG), "Invalid global JNI handle passed to DeleteGlobalRef")),
            b'w' => self
                .reference(argument)
                .and(require(has_tag(WEAK_TAG), "Invalid weak global JNI handle passed to DeleteWeakGlobalRef")),
            b'U' if argument == 0 => Ok(()),
            b'U' => {
                // SAFETY: JNI requires a C string.
                let name = unsafe { CStr::from_ptr(std::ptr::with_exposed_provenance(argument)) };
                require(
                    mutf8::is_valid(name.to_bytes(), false),
                    format!("JNI class name is not a valid UTF8 string {name:?}"),
                )
            }
            b'p' => {
                let array = Ref::from_address(argument.wrapping_sub(ARRAY_DATA_OFFSET));
                require(
                    self.t.pins().contains(&array),
                    "The elements are not from GetPrimitiveArrayCritical on this thread",
                )
            }
            b'M' | b'm' | b'K' => self.method(letter, argument),
            b'F' | b'f' => self.field(letter == b'f', argument),
            _ => self.object(letter, self.reference(argument)?.ok_or("Null object passed to JNI")?),
        }
    }

    fn object(&mut self, letter: u8, object: Handle) -> Result<(), String> {
        let (t, class) = (self.t, object.class(self.t));
        let mirrored = jdk::Class.is_instance(t, object).then(|| object.mirrored(t));
        let is_throwable =
            |class: ClassRef| jdk::Throwable.loaded(t.vm()).is_some_and(|throwable| class.is_subtype_of(throwable));
        let primitives = class.element_kind().filter(|&kind| kind != Kind::Reference);
        let (holds, expected) = match letter {
            b'C' => (mirrored.is_some(), "a class"),
            b'E' => (mirrored.is_some_and(is_throwable), "a subclass of Throwable"),
            b'T' => (is_throwable(class), "a Throwable"),
            b'S' => (jdk::String.is_instance(t, object), "a string"),
            b'A' => (class.is_array(), "an array"),
            b'R' => (class.element_kind() == Some(Kind::Reference), "an array of objects"),
            b'P' => (
                primitives.is_some() && (self.kind.is_none() || primitives == self.kind),
                "an array of the function's type",
            ),
            _ => (true, ""),
        };
        self.subject = self.subject.or(if letter == b'C' { mirrored } else { Some(class) });
        require(holds, format!("Expected {expected}, but got an instance of {}", class.source_name()))
    }

    fn check_member(
        &self,
        member: impl std::fmt::Display,
        holder: ClassRef,
        is_right_sort: bool,
        kind: Option<Kind>,
    ) -> Result<(), String> {
        require(
            is_right_sort,
            format!("The function is not for a member such as {member}, by whether that is static or a constructor"),
        )?;
        let subject = self.subject.unwrap_or(holder);
        require(subject.is_subtype_of(holder), format!("{subject} does not have {member}"))?;
        require(kind == self.kind, format!("The function's type is not that of {member}"))
    }

    fn method(&self, letter: u8, id: usize) -> Result<(), String> {
        // The id may be anything, so it is only compared: first with the methods that it ought to be one of.
        let find_in =
            |class: ClassRef| class.get().used_methods().find(|&method| std::ptr::from_ref(method).addr() == id);
        let likely = self
            .subject
            .into_iter()
            .flat_map(|class| class.ancestry().chain(class.get().all_interfaces().iter().copied()));
        let all = std::iter::once_with(|| self.t.vm().classes.snapshot()).flatten();
        let method = likely.chain(all).find_map(find_in).ok_or("Wrong object class or methodID passed to JNI call")?;
        let is_right_sort = method.is_static() == (letter == b'm') && (letter != b'K' || method.is_constructor());
        // Dropping a result is harmless, and common.
        self.check_member(method, method.class, is_right_sort, self.kind.and(method.return_kind))
    }

    fn field(&self, is_static: bool, id: usize) -> Result<(), String> {
        let field = FieldId(id as u64).validate(self.t).ok_or("Wrong field ID passed to JNI")?;
        self.check_member(field, field.class, field.is_static() == is_static, Some(field.kind()))
    }
}
