//! Everything that runs is compiled, and the user can watch.

use crate::process::run;
use crate::setup::{EMULATED, fixture};

/// The id, method and size in a line such as `     12  345       1       Hello::main (9 bytes)`.
fn compilation(line: &str) -> Option<(u32, &str, &str)> {
    let (columns, size) = line.strip_suffix(')')?.split_once(" (")?;
    let [millis, id, "1", method] = columns.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    millis.parse::<u32>().ok()?;
    Some((id.parse().ok()?, method, size))
}

#[test]
fn print_compilation_lists_each_method() {
    let outcome =
        run(&mut fixture(&["-Xshare:off", "-XX:+PrintCompilation", "Hello"])).succeeded().mentioned("Hello, world");
    let compiled: Vec<_> = outcome.stdout.lines().filter_map(compilation).collect();
    let mut ids: Vec<_> = compiled.iter().map(|&(id, ..)| id).collect();
    ids.sort();
    assert!(ids.windows(2).all(|pair| pair[0] < pair[1]), "an id is used twice");

    let of_hello: Vec<_> = compiled.iter().filter(|(_, method, _)| method.starts_with("Hello::")).collect();
    let [&(main, "Hello::main", "9 bytes")] = of_hello[..] else { panic!("{of_hello:?}") };
    assert!(compiled.iter().any(|&(id, method, _)| method == "java.io.PrintStream::println" && id > main));
}

#[test]
fn print_assembly_shows_each_bytecode_above_its_machine_code() {
    let outcome =
        run(&mut fixture(&["-Xshare:off", "-XX:+PrintAssembly", "Hello"])).succeeded().mentioned("Hello, world");
    let starts = |name| move |line: &&str| compilation(line).is_some_and(|(_, method, _)| method == name);
    assert_eq!(outcome.stdout.lines().filter(starts("Hello::main")).count(), 1);
    assert!(outcome.stdout.lines().any(|line| starts("java.io.PrintStream::println")(&line)));

    let after_heading = outcome.stdout.lines().skip_while(|line| !starts("Hello::main")(line)).skip(2);
    let listing: Vec<_> = after_heading.take_while(|line| line.starts_with("  ")).map(str::trim).collect();
    let is_bytecode = |line: &&str| line.split_once(": ").is_some_and(|(bci, _)| bci.parse::<u16>().is_ok());
    let bytecodes: Vec<_> = listing.iter().copied().filter(is_bytecode).collect();
    let [get, ldc, invoke, "8: return"] = bytecodes[..] else { panic!("{listing:#?}") };
    assert_eq!(get, "0: getstatic java/lang/System.out:Ljava/io/PrintStream;");
    assert!(ldc.starts_with("3: ldc #"), "{ldc}");
    assert_eq!(invoke, "5: invokevirtual java/io/PrintStream.println:(Ljava/lang/String;)V");

    let mnemonics_under = |bytecode| {
        let code = listing.iter().skip_while(move |&&line| line != bytecode).skip(1);
        code.take_while(|line| line.starts_with("0x")).filter_map(|line| line.split_whitespace().nth(1))
    };
    let call = if *EMULATED || cfg!(target_arch = "aarch64") { "bl" } else { "call" };
    assert!(mnemonics_under(invoke).any(|mnemonic| mnemonic.starts_with(call)), "{listing:#?}");
    assert!(mnemonics_under("8: return").any(|mnemonic| mnemonic == "ret"), "{listing:#?}");
}
