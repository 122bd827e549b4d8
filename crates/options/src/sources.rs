//! Gathers arguments from the environment, the caller and option files, in the order in which they apply.

use std::ffi::OsString;
use std::io::Read;

use crate::{Origin, Parsed, path, text};

/// Past this, it is no option file.
const MAX_FILE_BYTES: u64 = 16 << 20;

pub struct Argument {
    pub bytes: Vec<u8>,
    pub origin: Origin,
}

pub fn gather(
    given: &[&[u8]],
    variable: &dyn Fn(&str) -> Option<OsString>,
    messages: &mut Vec<String>,
) -> Parsed<Vec<Argument>> {
    let mut from_variable = |name| {
        let value = variable(name).map(OsString::into_encoded_bytes);
        messages.extend(value.iter().map(|value| format!("Picked up {name}: {}", text(value))));
        expand(split(&value.unwrap_or_default(), name, false)?, &format!("env_var='{name}'"), Origin::Environment)
    };
    let (first, last) = (from_variable("JAVA_TOOL_OPTIONS")?, from_variable("_JAVA_OPTIONS")?);
    let given = expand(given.iter().map(|bytes| bytes.to_vec()).collect(), "cmd_line_args", Origin::CommandLine)?;
    let arguments: Vec<_> = [first, given, last].into_iter().flatten().collect();

    let Some(file) = arguments.iter().rev().find_map(|argument| argument.bytes.strip_prefix(b"-XX:Flags=")) else {
        return Ok(arguments);
    };
    let settings = read(file).ok_or_else(|| format!("Could not open settings file {}", text(file)))?;
    let settings = split(&settings, &text(file), true)?;
    Ok(settings.into_iter().map(|bytes| Argument { bytes, origin: Origin::ConfigFile }).chain(arguments).collect())
}

/// Replaces `-XX:VMOptionsFile` by what the file holds.
fn expand(mut arguments: Vec<Vec<u8>>, container: &str, origin: Origin) -> Parsed<Vec<Argument>> {
    const PREFIX: &[u8] = b"-XX:VMOptionsFile=";
    if let Some(index) = arguments.iter().position(|argument| argument.starts_with(PREFIX)) {
        let (option, file) = (text(&arguments[index]), &arguments[index][PREFIX.len()..]);
        if let Some(second) = arguments[index + 1..].iter().find(|argument| argument.starts_with(PREFIX)) {
            return Err(format!(
                "The option '{option}' is already specified in the options container '{container}' so the \
                 specification of '{}' in the same options container is an error.",
                text(second)
            ));
        }
        let contents = read(file).ok_or_else(|| format!("Could not open options file '{}'", text(file)))?;
        let contents = split(&contents, &text(file), true)?;
        if contents.iter().any(|argument| argument.starts_with(PREFIX)) {
            return Err(format!("A VM options file may not refer to a VM options file, as '{}' does.", text(file)));
        }
        arguments.splice(index..=index, contents);
    }
    Ok(arguments.into_iter().map(|bytes| Argument { bytes, origin }).collect())
}

/// A file's bytes, which like any argument's are in the platform's encoding, unless a byte order mark says otherwise.
pub fn read(file: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let len = std::fs::File::open(path(file)).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).into_bytes()
    };
    (len < MAX_FILE_BYTES as usize).then(|| match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => rest.to_vec(),
    })
}

/// Splits at white space outside quotes, and drops the quotes.
fn split(source: &[u8], name: &str, has_comments: bool) -> Parsed<Vec<Vec<u8>>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut rest = source;
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b' ' | b'\t'..=b'\r' => words.extend(word.take()),
            b'#' if has_comments && word.is_none() => {
                rest = &rest[rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len())..];
            }
            b'"' | b'\'' => {
                let end = rest.iter().position(|&other| other == byte).ok_or(format!("Unmatched quote in {name}"))?;
                word.get_or_insert_default().extend(&rest[..end]);
                rest = &rest[end + 1..];
            }
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    Ok(words)
}
