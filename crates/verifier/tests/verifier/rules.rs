//! Each kind of unsafe code is refused with its message, and its safe neighbour accepted.

use vibe_verifier::VerifyError;

use crate::builder::{Builder, table};
use crate::library::{Library, parse};

const OBJECT: &str = "java/lang/Object";

const NULL: u8 = 1;
const ICONST_0: u8 = 3;
const LCONST_0: u8 = 9;
const FCONST_0: u8 = 11;
const LDC: u8 = 18;
const ILOAD_0: u8 = 26;
const LLOAD_0: u8 = 30;
const ALOAD_0: u8 = 42;
const ALOAD_1: u8 = 43;
const IALOAD: u8 = 46;
const ISTORE_1: u8 = 60;
const FSTORE_0: u8 = 67;
const POP: u8 = 87;
const IFEQ: u8 = 153;
const GOTO: u8 = 167;
const JSR: u8 = 168;
const IRETURN: u8 = 172;
const ARETURN: u8 = 176;
const RETURN: u8 = 177;
const GETFIELD: u8 = 180;
const PUTFIELD: u8 = 181;
const INVOKEVIRTUAL: u8 = 182;
const INVOKESPECIAL: u8 = 183;
const NEW: u8 = 187;
const THROW: u8 = 191;

/// `Object`, `Throwable`, the interface `I`, and `p/Base` with a protected field `x`.
fn library() -> Library {
    let mut library = Library::default();
    for name in [OBJECT, "java/lang/Throwable", "I", "p/Base"] {
        let mut class = Builder::new(name, OBJECT);
        match name {
            OBJECT => class.superclass = 0,
            "I" => class.flags = 0x600,
            _ => class.member(4, "x", "I", &[]),
        }
        library.add(parse(&class.build()).unwrap());
    }
    library
}

/// One method of the class `C`, which extends `p/Base`.
struct Case {
    class: Builder,
    name: &'static str,
    descriptor: &'static str,
    limits: [u16; 2],
    handlers: Vec<[u16; 4]>,
    frames: Vec<Vec<u8>>,
    is_hidden: bool,
}

fn method(descriptor: &'static str) -> Case {
    let class = Builder::new("C", "p/Base");
    Case { class, name: "m", descriptor, limits: [2, 2], handlers: Vec::new(), frames: Vec::new(), is_hidden: false }
}

fn constructor() -> Case {
    Case { name: "<init>", ..method("()V") }
}

impl Case {
    fn frames(self, frames: &[&[u8]]) -> Self {
        Case { frames: frames.iter().map(|frame| frame.to_vec()).collect(), ..self }
    }

    fn handler(mut self, handler: [u16; 4]) -> Self {
        self.handlers.push(handler);
        self
    }

    /// Adds a field or method reference as constant 10.
    fn using(mut self, class: &str, name: &str, descriptor: &str) -> Self {
        assert_eq!(self.class.member_ref(9 + u8::from(descriptor.starts_with('(')), class, name, descriptor), 10);
        self
    }

    fn verify(mut self, code: &[u8], library: &mut Library) -> Result<(), VerifyError<String>> {
        let frames = self.class.attribute("StackMapTable", &table(&self.frames));
        let code = self.class.code(self.limits, code, &self.handlers, &[frames]);
        self.class.member(if self.name == "m" { 8 } else { 0 }, self.name, self.descriptor, &[code]);
        library.verify(parse(&self.class.build()).unwrap(), self.is_hidden)
    }

    #[track_caller]
    fn accepts(self, code: &[u8]) {
        assert_eq!(self.verify(code, &mut library()), Ok(()));
    }

    #[track_caller]
    fn refuses(self, code: &[u8], start: &str) {
        let (VerifyError::Verify(message) | VerifyError::Format(message) | VerifyError::Hierarchy(message)) =
            self.verify(code, &mut library()).unwrap_err();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn the_message_says_where_and_why() {
    let message = "Bad type on operand stack\nException Details:\n  Location:\n    C.m(J)I @1: ireturn\n  Reason:\n    \
        Type float (current frame, stack[0]) is not assignable to integer\n  Current Frame:\n    bci: @1\n    \
        flags: { }\n    locals: { long, long_2nd }\n    stack: { float }\n  Bytecode:\n    0000000: 0bac";
    method("(J)I").refuses(&[FCONST_0, IRETURN], message);
}

#[test]
fn operands_and_locals() {
    method("()V").refuses(&[POP, RETURN], "Operand stack underflow");
    method("()V").refuses(&[NULL, LCONST_0, RETURN], "Operand stack overflow");
    method("()V").refuses(&[LCONST_0, POP, RETURN], "Bad type on operand stack");
    method("(F)V").refuses(&[ILOAD_0, RETURN], "Bad local variable type");
    method("(J)V").refuses(&[ICONST_0, ISTORE_1, LLOAD_0, RETURN], "Bad local variable type");
    method("()V").refuses(&[ICONST_0, ISTORE_1 + 1, RETURN], "Local variable table overflow");
    method("([F)V").refuses(&[ALOAD_0, ICONST_0, IALOAD, RETURN], "Bad type on operand stack in iaload");
    method("()V").refuses(&[LDC, 1, RETURN], "Illegal type at constant pool entry 1 in class C");
    method("()I").refuses(&[RETURN], "Method expects a return value");
    method("()V").refuses(&[ICONST_0, IRETURN], "Method does not expect a return value");
}

#[test]
fn control_flow() {
    method("()V").refuses(&[0], "Control flow falls through code end");
    method("()V").refuses(&[250], "Bad instruction");
    method("()V").refuses(&[JSR, 0, 3, RETURN], "Bad instruction: a8");
    method("()V").refuses(&[RETURN, RETURN], "Expecting a stack map frame");
    method("()V").refuses(&[GOTO, 0, 1], "Expecting a stackmap frame at branch target 1");
    method("()V").refuses(&[GOTO, 0, 9], "Expecting a stackmap frame at branch target 9");
    method("()V").frames(&[&[1]]).refuses(&[GOTO, 0, 1], "StackMapTable error: bad offset");
    method("()V").frames(&[&[250, 0, 0]]).refuses(&[RETURN], "StackMapTable format error: bad type array size");
    method("()V").frames(&[&[252, 0, 0, 1]]).refuses(&[RETURN], "Instruction type does not match stack map");
}

#[test]
fn a_frame_is_compared_again_once_a_local_changes() {
    let code = |middle: [u8; 2]| [ILOAD_0, IFEQ, 0, 8, middle[0], middle[1], GOTO, 0, 3, RETURN];
    method("(I)V").frames(&[&[9]]).accepts(&code([ICONST_0, ISTORE_1]));
    method("(I)V")
        .frames(&[&[9]])
        .refuses(&code([FCONST_0, FSTORE_0]), "Inconsistent stackmap frames at branch target 9");
    method("(I)V").frames(&[&[0]]).refuses(&[FCONST_0, FSTORE_0, GOTO, 0xff, 0xfe], "Inconsistent stackmap frames");
}

#[test]
fn handlers_see_every_state_in_their_range() {
    let code = [FCONST_0, FSTORE_0, RETURN, RETURN];
    let case = |handler| method("(I)V").frames(&[&[64 + 3, 0]]).handler(handler);
    let mismatch = "Stack map does not match the one at exception handler 3";
    case([0, 2, 3, 0]).accepts(&code);
    case([0, 3, 3, 0]).refuses(&code, mismatch);
    case([0, 1, 3, 0]).handler([1, 3, 3, 0]).refuses(&code, mismatch);
    case([0, 3, 3, 0]).handler([1, 2, 3, 0]).refuses(&code, mismatch);
    case([0, 2, 3, 2]).refuses(&code, "Catch type is not a subclass of Throwable");
}

#[test]
fn subtyping() {
    for safe in ["(LC;)Lp/Base;", "(Lp/Base;)LI;", "([[LC;)[[Lp/Base;", "([[I)[Ljava/lang/Object;"] {
        method(safe).accepts(&[ALOAD_0, ARETURN]);
    }
    for wrong in ["(Lp/Base;)LC;", "([LC;)LI;", "([I)[Ljava/lang/Object;", "([Z)[B", "([LC;)[[LC;", "([[I)[I"] {
        method(wrong).refuses(&[ALOAD_0, ARETURN], "Bad return type");
    }
    method("(LC;)V").refuses(&[ALOAD_0, THROW], "Bad type on operand stack");
}

#[test]
fn classes_are_loaded_only_when_needed() {
    let load = |descriptor| {
        let mut library = library();
        (method(descriptor).verify(&[ALOAD_0, ARETURN], &mut library), library.loaded)
    };
    assert_eq!(load("(LMissing;)LMissing;"), (Ok(()), vec![]));
    assert_eq!(load("(LMissing;)Ljava/lang/Object;"), (Ok(()), vec![]));
    assert_eq!(load("(LMissing;)LI;"), (Ok(()), vec!["I".into()]));
    assert_eq!(load("(LMissing;)Lp/Base;").0, Err(VerifyError::Hierarchy("Missing".into())));
}

#[test]
fn the_name_of_a_hidden_class_is_another_class() {
    let code = [NULL, 192, 0, 2, ARETURN];
    method("()LC;").accepts(&code);
    let mut library = library();
    library.add(parse(&Builder::new("C", OBJECT).build()).unwrap());
    let verdict = Case { is_hidden: true, ..method("()LC;") }.verify(&code, &mut library);
    assert!(matches!(verdict, Err(VerifyError::Verify(message)) if message.starts_with("Bad return type")));
}

#[test]
fn objects_are_initialised_before_use() {
    let call = [ALOAD_0, INVOKESPECIAL, 0, 10, RETURN];
    constructor().using("p/Base", "<init>", "()V").accepts(&call);
    constructor().using(OBJECT, "<init>", "()V").refuses(&call, "Bad <init> method call");
    constructor().refuses(&[RETURN], "Constructor must call super() or this() before return");
    constructor().frames(&[&[250, 0, 0]]).refuses(&[RETURN], "Instruction type does not match stack map");
    constructor()
        .using("C", "y", "I")
        .refuses(&[ALOAD_0, ICONST_0, PUTFIELD, 0, 10], "Bad type on operand stack in putfield");
    method("(LC;)V").using("C", "<init>", "()V").refuses(&call, "Bad operand type when invoking <init>");
    method("()LC;").refuses(&[NEW, 0, 2, ARETURN], "Bad return type");
    method("()V")
        .using("I", "<init>", "()V")
        .refuses(&[NEW, 0, 2, INVOKESPECIAL, 0, 10], "Call to wrong <init> method");
    method("()V")
        .using("C", "<init>", "()V")
        .refuses(&[NEW, 0, 2, INVOKEVIRTUAL, 0, 10], "Illegal call to internal method");
}

#[test]
fn a_failed_constructor_cannot_be_caught_and_used() {
    let code = [ALOAD_0, INVOKESPECIAL, 0, 10, RETURN, RETURN];
    let with_frame =
        |frame: &[u8]| constructor().using("p/Base", "<init>", "()V").handler([1, 4, 5, 0]).frames(&[frame]);
    for local in [&[0][..], &[6], &[7, 0, 2]] {
        with_frame(&[&[255, 0, 5, 0, 1], local, &[0, 1, 0]].concat()).refuses(&code, "Stack map does not match");
    }
}

#[test]
fn access_to_members() {
    let read = |load| [load, GETFIELD, 0, 10, IRETURN];
    let case = || method("(LC;Lp/Base;)I").using("p/Base", "x", "I");
    case().accepts(&read(ALOAD_0));
    case().refuses(&read(ALOAD_1), "Bad access to protected data in getfield");
    let call = [ALOAD_0, INVOKESPECIAL, 0, 10, RETURN];
    method("(LC;)V").using("I", "m", "()V").refuses(&call, "Bad invokespecial instruction: interface method");
    method("(LC;)V").using("java/lang/Throwable", "m", "()V").refuses(&call, "Bad invokespecial instruction: current");
}

/// Comparing each instruction with each handler and local would take days.
#[test]
fn a_method_at_the_limits_of_the_format() {
    const LOCALS: usize = 65_000;
    let mut code = vec![0; 65_533];
    code.extend([RETURN, RETURN]);
    let full = [&[255, 0, 0][..], &(LOCALS as u16).to_be_bytes(), &[0; LOCALS], &[0, 0]].concat();
    let mut frames = vec![full];
    frames.extend((1..65_534).map(|bci| if bci % 2 == 0 { vec![250, 0, 0] } else { vec![252, 0, 0, 0] }));
    frames.push(vec![64, 0]);
    let handlers = (0..65_533).map(|start| [start, 65_534, 65_534, 0]).collect();
    Case { limits: [1, u16::MAX], frames, handlers, ..method("()V") }.accepts(&code);
}
