//! Compiled code, run on the host.

use std::sync::atomic::Ordering::Relaxed;

use vibe_classfile::Kind;
use vibe_contract::class::ClassId;
use vibe_contract::object::{Header, RefSlot};
use vibe_contract::thread::{SAFE, ThreadRecord};

use crate::machine::{EXCEPTION, MIRROR, Machine, prefix};
use crate::source::{NATIVE, STATIC, SYNCHRONIZED, Source};

fn machine(descriptor: &str, text: &str) -> Machine {
    Machine::new(Source::new().method(STATIC, "test", descriptor, text).build())
}

#[test]
fn division_by_constants() {
    let dividends = [0, 1, -1, 6, -6, 99, -100, 1 << 30, i32::MIN.into(), i32::MAX.into(), i64::MIN, i64::MAX];
    for divisor in [-1, 1, 2, 3, 7, 10, 16, -16, 641, 32767, (1 << 40) + 1, 1 << 62, i64::MAX] {
        let [high, low] = (divisor as i16).to_be_bytes();
        for (name, expected) in [("div", i64::wrapping_div as fn(i64, i64) -> i64), ("rem", i64::wrapping_rem)] {
            let long = machine("(J)J", &format!("lload_0 ldc2_w #{divisor} l{name} lreturn"));
            let int = machine("(I)I", &format!("iload_0 sipush {high} {low} i{name} ireturn"));
            for dividend in dividends {
                assert_eq!(long.call(&[dividend]), expected(dividend, divisor), "{dividend} {name} {divisor}");
                if i16::try_from(divisor).is_ok() && i32::try_from(dividend).is_ok() {
                    assert_eq!(
                        int.call(&[dividend]) as i32,
                        expected(dividend, divisor) as i32,
                        "{dividend} {divisor}"
                    );
                }
            }
        }
    }
}

/// Random code of all four kinds over small whole numbers, against a model of the stack and the locals.
#[test]
fn values_survive_shuffles_calls_and_branches() {
    const KINDS: [Kind; 4] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double];
    const SHUFFLES: [(&str, usize, usize); 7] = [
        ("dup", 1, 0),
        ("dup_x1", 1, 1),
        ("dup_x2", 1, 2),
        ("dup2", 2, 0),
        ("dup2_x1", 2, 1),
        ("dup2_x2", 2, 2),
        ("swap", 1, 1),
    ];
    let convert =
        |from: Kind, to: Kind| if from == to { String::new() } else { format!("{}2{}", prefix(from), prefix(to)) };
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let mut locals: Vec<(Kind, i64)> = (0..8).map(|number| (Kind::Long, number + 1)).collect();
        let (mut stack, mut text, mut callees) = (Vec::<(Kind, i64)>::new(), String::new(), Vec::new());
        for step in 0..150 {
            let (local, kind, top) = (random.usize(..8), KINDS[random.usize(..4)], stack.last().copied());
            let start_of = |end: usize, slots| {
                (0..=end)
                    .rev()
                    .find(|&start| stack[start..end].iter().map(|value| value.0.slots()).sum::<usize>() == slots)
            };
            text += &match (random.u8(..14), top) {
                (0..4, _) if stack.len() < 24 => {
                    stack.push(locals[local]);
                    format!(" {}load {}", prefix(locals[local].0), 2 * local)
                }
                (4, _) if stack.len() < 24 => {
                    stack.push((kind, 1));
                    format!(" {}const_1", prefix(kind))
                }
                (5, Some((kind, _))) => {
                    locals[local] = stack.pop().unwrap();
                    format!(" {}store {}", prefix(kind), 2 * local)
                }
                (6, _) if locals[local].0 == Kind::Int => {
                    locals[local].1 += 3;
                    format!(" iinc {} 3", 2 * local)
                }
                (7 | 8, Some((from, value))) => {
                    *stack.last_mut().unwrap() = (kind, -value);
                    format!(" {} {}neg", convert(from, kind), prefix(kind))
                }
                (9, Some((from, right))) if stack.len() > 1 => {
                    stack.pop();
                    let left = stack.last_mut().unwrap();
                    left.1 = (left.1 - right) % 100;
                    let (kind, hundred) = (prefix(left.0), convert(Kind::Int, left.0));
                    format!(" {} {kind}sub bipush 100 {hundred} {kind}rem", convert(from, left.0))
                }
                (10 | 11, _) if stack.len() < 24 => {
                    let (name, count, skip) = SHUFFLES[random.usize(..7)];
                    let Some(middle) = start_of(stack.len(), count) else { continue };
                    let Some(start) = start_of(middle, skip) else { continue };
                    let upper = stack[middle..].to_vec();
                    stack.splice(start..start, upper.clone());
                    stack.truncate(stack.len() - if name == "swap" { upper.len() } else { 0 });
                    format!(" {name}")
                }
                (12, _) => format!(" iconst_{} ifeq >at{step} nop at{step}:", local % 2),
                (13, _) if random.bool() => {
                    let arguments = stack.split_off(random.usize(..=stack.len()));
                    stack.push((Kind::Long, arguments.iter().fold(0, |hash, value| (hash * 3 + value.1) % 101)));
                    let (mut body, mut slot) = (String::from("lconst_0"), 0);
                    for &(kind, _) in &arguments {
                        body += &format!(
                            " ldc2_w #3 lmul {}load {slot} {} ladd ldc2_w #101 lrem",
                            prefix(kind),
                            convert(kind, Kind::Long)
                        );
                        slot += kind.slots();
                    }
                    let descriptor =
                        format!("({})J", String::from_iter(arguments.iter().map(|value| value.0.letter() as char)));
                    callees.push((format!("m{step}"), descriptor.clone(), body + " lreturn"));
                    format!(" invokestatic .m{step}:{descriptor}")
                }
                _ => continue,
            };
        }
        text += " lconst_0 lstore 16";
        let mut expected = 0i64;
        for (kind, value) in stack.into_iter().rev() {
            text += &format!(" {} lload 16 ldc2_w #31 lmul ladd lstore 16", convert(kind, Kind::Long));
            expected = expected.wrapping_mul(31).wrapping_add(value);
        }
        let mut source = Source::new();
        source.max_locals = 64;
        source = source.method(STATIC, "test", "(JJJJJJJJ)J", &(text.clone() + " lload 16 lreturn"));
        let class = callees
            .iter()
            .fold(source, |source, (name, descriptor, body)| source.method(STATIC, name, descriptor, body));
        assert_eq!(Machine::new(class.build()).call(&[1, 2, 3, 4, 5, 6, 7, 8]), expected, "{text}");
    }
}

#[test]
fn switches() {
    let cases = "a: iconst_1 ireturn b: iconst_2 ireturn other: iconst_0 ireturn";
    let table = machine("(I)I", &format!("iload_0 tableswitch >>other =-1 =3 >>a >>b >>other >>b >>a {cases}"));
    assert_eq!([i32::MIN, -2, -1, 0, 1, 2, 3, 4].map(|key| table.call(&[key.into()])), [0, 0, 1, 2, 0, 2, 1, 0]);
    let pairs = "=-70000 >>a =-1 >>b =5 >>a =4096 >>b =2147483647 >>a";
    let lookup = machine("(I)I", &format!("iload_0 lookupswitch >>other =5 {pairs} {cases}"));
    assert_eq!([-70000, -1, 0, 5, 4096, 4097, i32::MAX].map(|key| lookup.call(&[key.into()])), [1, 2, 0, 1, 2, 0, 1]);
}

#[test]
fn a_loop_entered_only_from_behind_keeps_its_stack_and_polls() {
    let sum = machine("(I)I", "iconst_0 goto >test body: iload_0 iadd iinc 0 -1 test: iload_0 ifgt >body ireturn pop");
    sum.thread.stack_limit.store(usize::MAX, Relaxed);
    assert_eq!((sum.call(&[3]), sum.take_traps().as_str()), (6, "Poll Poll Poll Poll"));
}

#[test]
fn senseless_code_traps() {
    for text in
        ["pop return", "nop", "iconst_0 fneg return", "iload 99 return", "again: iconst_0 goto >again", "ret 0", "-1"]
    {
        let machine = machine("()V", text);
        machine.call(&[]);
        assert_eq!(machine.take_traps(), "InvalidCode", "{text}");
    }
}

#[test]
fn subroutines_nest_and_return_from_handlers() {
    let text = "jsr >outer iconst_5 jsr >triple iadd ireturn
        outer: astore_1 jsr >inner iinc 0 1 jsr >inner ret 1
        inner: astore_2 from: iconst_1 iconst_0 idiv ireturn to: pop iinc 0 10 ret 2 try:from:to:to
        triple: astore_1 iload_0 iconst_3 imul ret 1";
    assert_eq!(machine("(I)I", text).call(&[100]), 5 + 3 * 121);
}

#[test]
fn arrays_are_allocated_checked_and_masked() {
    let text = |code| format!("iload_0 newarray {code} dup iload_1 bipush -2 bastore iload_1 baload ireturn");
    let (bytes, booleans) = (machine("(II)I", &text(8)), machine("(II)I", &text(4)));
    assert_eq!((bytes.call(&[9, 8]) as i32, booleans.call(&[9, 8])), (-2, 0));
    assert_eq!(
        (bytes.thread.tlab.cursor.load(Relaxed), bytes.header(64)),
        (68, Header::new(ClassId::array_of(Kind::Byte)))
    );
    [[9, 9], [9, -1], [-1, 0], [1 << 20, 0]].iter().for_each(|arguments| _ = bytes.call(arguments));
    assert_eq!(bytes.take_traps(), "ArrayIndex ArrayIndex NewArray NewArray");
    assert_eq!(bytes.thread.pending_exception.get().0, EXCEPTION);
}

#[test]
fn sites_trap_only_until_they_are_filled() {
    let text = "new @C astore_0 aload_0 aload_0 putfield D.next:LC; aload_0 invokevirtual .next:()LC;
        dup instanceof @C pop areturn";
    let source = Source::new().method(STATIC, "test", "()LC;", text);
    let machine =
        Machine::new(source.method(SYNCHRONIZED, "next", "()LC;", "aload_0 getfield D.next:LC; areturn").build());
    machine.call(&[]);
    assert_eq!(machine.take_traps(), "New Resolve Dispatch Resolve InstanceOf");
    let object = machine.call(&[]);
    assert_eq!((object, machine.take_traps().as_str()), (66, ""));
    assert_eq!((machine.header(object), machine.card(object)), (Header::new(ClassId::FIRST_FREE), 1));
}

#[test]
fn linking_comes_before_the_null_check() {
    let machine = machine("()I", "aconst_null getfield D.count:I ireturn");
    machine.call(&[]);
    assert_eq!(machine.take_traps(), "Resolve NullPointer");
}

#[test]
fn uncontended_locks_need_no_trap() {
    let text = "iconst_0 newarray 10 dup dup dup monitorenter monitorenter monitorexit";
    let held = machine("()[I", &format!("iconst_0 newarray 10 dup monitorenter {text} areturn"));
    let object = held.call(&[]);
    assert!(held.header(object).has(Header::LOCKED));
    assert_eq!((held.thread.lock_depth.load(Relaxed), held.thread.lock_stack[1].get().0), (2, object as u32));
    let released = machine("()[I", &format!("{text} dup monitorexit dup monitorexit areturn"));
    assert!(!released.header(released.call(&[])).has(Header::LOCKED));
    assert_eq!((held.take_traps().as_str(), released.take_traps().as_str()), ("", "MonitorExit"));
}

#[test]
fn native_methods_get_handles_and_give_normal_results() {
    type Handle<'a> = Option<&'a RefSlot>;
    extern "C" fn function(
        thread: &ThreadRecord,
        class: &RefSlot,
        null: Handle,
        a: i8,
        b: f32,
        c: i64,
        d: i32,
        e: i32,
        f: i32,
        g: f64,
        object: Handle,
        h: i32,
    ) -> u32 {
        assert_eq!((class.get().0, null.is_none(), object.map(|slot| slot.get().0)), (MIRROR, true, Some(3)));
        assert_eq!((a, b, c, d, e, f, g, h), (-1, 2.0, 1, 3, 4, 5, 1.0, 2));
        assert_eq!((thread.state.load(Relaxed), thread.lock_stack[0].get().0), (SAFE, MIRROR));
        assert_eq!(thread.handle_floor.load(Relaxed), thread.handle_count.fetch_add(4, Relaxed));
        thread.stack_limit.store(usize::MAX, Relaxed);
        0x1240
    }
    const DESCRIPTOR: &str = "(LC;BFJIIIDLC;I)Z";
    let text = format!(
        "aconst_null iconst_m1 fconst_2 lconst_1 iconst_3 iconst_4 iconst_5 dconst_1 aload_0 iconst_2
        invokestatic .native:{DESCRIPTOR} ireturn"
    );
    let source = Source::new().method(STATIC, "test", "(LC;)I", &text);
    let machine = Machine::new(source.member(STATIC | NATIVE | SYNCHRONIZED, "native", DESCRIPTOR).build());
    machine.native.set(function as *const () as usize);
    machine.thread.handle_count.store(6, Relaxed);
    assert_eq!((machine.call(&[3]), machine.take_traps().as_str()), (1, "Resolve LinkNative return"));
    let ThreadRecord { handle_count, handle_floor, lock_depth, state, .. } = &machine.thread;
    assert_eq!([handle_count, handle_floor, lock_depth, state].map(|cell| cell.load(Relaxed)), [6, 0, 0, 0]);
}

#[test]
fn unsafe_reaches_objects_and_raw_memory() {
    let call = |name: &str| format!("invokevirtual jdk/internal/misc/Unsafe.{name}");
    let (add, swap) =
        (call("getAndAddLong:(Ljava/lang/Object;JJ)J"), call("compareAndSetLong:(Ljava/lang/Object;JJJ)Z"));
    let text = format!(
        "aload_0 aload_1 lload_2 lconst_1 {add} lstore 4 aload_0 aload_1 lload_2 lconst_1 ldc2_w #70 {swap} i2l
        aload_0 aload_1 lload_2 {} ladd lreturn",
        call("getLongVolatile:(Ljava/lang/Object;J)J")
    );
    let (machine, mut raw) = (machine("(LC;LC;J)J", &text), 5i64);
    assert_eq!([machine.call(&[1, 20, 8]), machine.header(21).0 as i64], [71, 70]);
    assert_eq!([machine.call(&[1, 0, &raw mut raw as i64]), raw], [6, 6]);
}
