mod apple;
#[path = "../../../classfile/tests/classfile/builder.rs"]
#[expect(dead_code, reason = "the parser's tests use the rest")]
mod builder;
mod execute;
mod library;
mod machine;
mod memory_model;
mod references;
mod source;
