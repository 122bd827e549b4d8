//! Classes for tests, from bytecode written as text.

use std::collections::HashMap;

use vibe_baseline::{Compiled, Options, Target, compile};
use vibe_classfile::bytecode::mnemonic;
use vibe_classfile::{AccessFlags, ParseOptions, RomClass};

use crate::builder::Builder;

pub const STATIC: u16 = AccessFlags::STATIC.bits();
pub const SYNCHRONIZED: u16 = AccessFlags::SYNCHRONIZED.bits();
pub const NATIVE: u16 = AccessFlags::NATIVE.bits();

/// A class named `C` unless said otherwise.
pub struct Source {
    builder: Builder,
    pub max_locals: u16,
}

impl Source {
    pub fn new() -> Source {
        Source::named("C")
    }

    pub fn named(name: &str) -> Source {
        Source { builder: Builder::new(name, "java/lang/Object"), max_locals: 32 }
    }

    /// A field, or a method without code.
    pub fn member(mut self, flags: u16, name: &str, descriptor: &str) -> Source {
        self.builder.member(flags, name, descriptor, &[]);
        self
    }

    /// The words of `text` are mnemonics, bytes, `label:`, `>label` and `>>label` (offsets of two and four
    /// bytes), `=n` (four bytes), `#long`, `@class`, `class.name:descriptor` (of this class if that is left
    /// out), and `try:start:end:handler`.
    pub fn method(mut self, flags: u16, name: &str, descriptor: &str, text: &str) -> Source {
        let opcodes: HashMap<_, _> = (0..202).map(|opcode| (mnemonic(opcode), opcode)).collect();
        let (mut code, mut labels, mut uses, mut tries, mut start) = (vec![], HashMap::new(), vec![], vec![], 0);
        for word in text.split_whitespace() {
            if let Some(&opcode) = opcodes.get(word) {
                start = code.len();
                code.push(opcode);
                code.resize(if word.ends_with("switch") { code.len().next_multiple_of(4) } else { code.len() }, 0);
            } else if let Ok(byte) = word.parse::<i16>() {
                code.push(byte as u8);
            } else if let Some(number) = word.strip_prefix('=') {
                code.extend(number.parse::<i32>().unwrap().to_be_bytes());
            } else if let Some(label) = word.strip_suffix(':') {
                labels.insert(label, code.len() as u16);
            } else if let Some(label) = word.strip_prefix('>') {
                let size = if label.starts_with('>') { 4 } else { 2 };
                uses.push((code.len()..code.len() + size, start as i32, label.trim_start_matches('>')));
                code.resize(code.len() + size, 0);
            } else if let Some(range) = word.strip_prefix("try:") {
                tries.push(range.split(':').collect::<Vec<_>>());
            } else {
                code.extend(self.constant(word).to_be_bytes());
            }
        }
        for (field, start, label) in uses {
            code[field.clone()].copy_from_slice(&(i32::from(labels[label]) - start).to_be_bytes()[4 - field.len()..]);
        }
        let handlers: Vec<_> = tries.iter().map(|at| [labels[at[0]], labels[at[1]], labels[at[2]], 0]).collect();
        let code = self.builder.code([64, self.max_locals], &code, &handlers, &[]);
        self.builder.member(flags, name, descriptor, &[code]);
        self
    }

    fn constant(&mut self, word: &str) -> u16 {
        if let Some(long) = word.strip_prefix('#') {
            return self.builder.constant(5, &long.parse::<i64>().unwrap().to_be_bytes());
        } else if let Some(class) = word.strip_prefix('@') {
            return self.builder.class(class);
        }
        let (class, member) = word.split_once('.').expect(word);
        let (name, descriptor) = member.split_once(':').expect(word);
        let texts = [self.builder.text(name), self.builder.text(descriptor)];
        let class = if class.is_empty() { self.builder.this } else { self.builder.class(class) };
        let name_and_type = self.builder.constant(12, &crate::builder::words(&texts));
        let tag = if descriptor.starts_with('(') { 10 } else { 9 };
        self.builder.constant(tag, &crate::builder::words(&[class, name_and_type]))
    }

    pub fn build(self) -> RomClass {
        RomClass::parse(self.builder.build().into(), ParseOptions { trusted: true, ..ParseOptions::default() }).unwrap()
    }
}

pub fn compile_for(target: Target, class: &RomClass, method: u16) -> Compiled {
    compile(class.method(method), Options { target, is_boot: true, annotate: true, ticks: None, is_resumable: false })
}
