#[path = "../../../classfile/tests/classfile/builder.rs"]
#[expect(dead_code, reason = "the parser's tests use the rest")]
mod builder;
mod exercise;
mod library;
mod reference;
mod rules;
