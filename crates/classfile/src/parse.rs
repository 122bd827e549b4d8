//! Finds where the constants and members of a class file start.

use std::sync::OnceLock;

use crate::check;
use crate::class::Quirks;
use crate::error::{CLASS, reject};
use crate::pool::tag;
use crate::reader::{Reader, Truncated, u16_at};
use crate::{FormatError, FormatErrorKind, RomClass, mutf8};

/// Major versions of the class file format.
pub mod version {
    pub const OLDEST: u16 = 45;
    pub const JAVA_1_4: u16 = 48;
    pub const JAVA_5: u16 = 49;
    pub const JAVA_6: u16 = 50;
    pub const JAVA_7: u16 = 51;
    pub const JAVA_8: u16 = 52;
    pub const JAVA_9: u16 = 53;
    pub const JAVA_11: u16 = 55;
    pub const JAVA_12: u16 = 56;
    pub const JAVA_16: u16 = 60;
    pub const JAVA_17: u16 = 61;
    pub const NEWEST: u16 = 69;
    /// The minor version of a class that depends on preview features.
    pub const PREVIEW_MINOR: u16 = 0xffff;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParseOptions {
    /// Skip the format checks, as for boot classes.
    pub trusted: bool,
    /// Honour the annotations that address the VM.
    pub privileged: bool,
    /// Accept classes that depend on preview features.
    pub preview: bool,
}

impl RomClass {
    pub fn parse(bytes: bytes::Bytes, options: ParseOptions) -> Result<RomClass, FormatError> {
        let (constants, header) = index_constants(&bytes, options)?;
        let mut class = RomClass {
            bytes,
            constants,
            header,
            members: Box::default(),
            field_count: 0,
            attributes: 0,
            bootstrap_methods: Box::default(),
            field_table: OnceLock::new(),
            method_table: OnceLock::new(),
            privileged: options.privileged,
            quirks: Quirks::default(),
        };
        if options.trusted {
            check::check_not_module(u16_at(&class.bytes, header as usize), class.major_version())?;
        } else {
            class.quirks = check::check(&class)?;
        }
        class.index_members()?;
        class.bootstrap_methods = class.index_bootstrap_methods()?;
        Ok(class)
    }

    fn index_members(&mut self) -> Result<(), FormatError> {
        let mut reader = Reader::new(&self.bytes, self.header as usize + 6);
        let interface_count = reader.u16()?;
        reader.take(2 * usize::from(interface_count))?;
        let mut members = Vec::new();
        self.field_count = index_member_table(&mut reader, &mut members)?;
        index_member_table(&mut reader, &mut members)?;
        self.members = members.into();
        self.attributes = reader.position() as u32;
        reader.skip_attributes()?;
        if !reader.is_at_end() {
            reject!("Extra bytes at the end of class file {CLASS}");
        }
        Ok(())
    }

    fn index_bootstrap_methods(&self) -> Result<Box<[u32]>, Truncated> {
        let Some(table) = self.attribute_since(version::JAVA_7, "BootstrapMethods") else { return Ok(Box::default()) };
        let start = table.as_ptr().addr() - self.bytes.as_ptr().addr();
        let mut reader = Reader::new(table, 0);
        (0..reader.u16()?)
            .map(|_| {
                let offset = start + reader.position();
                let (_handle, argument_count) = (reader.u16()?, reader.u16()?);
                reader.take(2 * usize::from(argument_count))?;
                Ok(offset as u32)
            })
            .collect()
    }
}

fn index_member_table(reader: &mut Reader, offsets: &mut Vec<u32>) -> Result<u16, Truncated> {
    let count = reader.u16()?;
    offsets.reserve_exact(count.into());
    for _ in 0..count {
        offsets.push(reader.position() as u32);
        reader.take(6)?;
        reader.skip_attributes()?;
    }
    Ok(count)
}

/// Returns the offset of each constant, and of what follows the pool.
fn index_constants(bytes: &[u8], options: ParseOptions) -> Result<(Box<[u32]>, u32), FormatError> {
    if u32::try_from(bytes.len()).is_err() {
        reject!("Class file {CLASS} is larger than 4 GB");
    }
    let mut reader = Reader::new(bytes, 0);
    let (magic, minor, major) = (reader.u32()?, reader.u16()?, reader.u16()?);
    if magic != 0xcafe_babe {
        reject!("Incompatible magic value {magic} in class file {CLASS}");
    }
    check_version(major, minor, options.preview)
        .map_err(|why| FormatError::new(FormatErrorKind::UnsupportedVersion, why))?;
    let count = usize::from(reader.u16()?);
    if count == 0 {
        reject!("Illegal constant pool size 0 in class file {CLASS}");
    }
    let mut offsets = vec![0; count].into_boxed_slice();
    let mut index = 1;
    while index < count {
        offsets[index] = reader.position() as u32;
        let tag = reader.u8()?;
        let size = if tag == tag::UTF8 { reader.u16()?.into() } else { tag::size(tag, major) };
        if size == 0 && tag != tag::UTF8 {
            return unknown_constant(tag);
        }
        let contents = reader.take(size)?;
        if !options.trusted && tag == tag::UTF8 && !mutf8::is_valid(contents, major < version::JAVA_1_4) {
            reject!("Illegal UTF8 string in constant pool in class file {CLASS}");
        }
        if matches!(tag, tag::LONG | tag::DOUBLE) {
            if index + 1 == count {
                reject!("Invalid constant pool entry {index} in class file {CLASS}");
            }
            index += 1;
        }
        index += 1;
    }
    Ok((offsets, reader.position() as u32))
}

#[cold]
fn unknown_constant<T>(tag: u8) -> Result<T, FormatError> {
    if (tag::METHOD_HANDLE..=tag::INVOKE_DYNAMIC).contains(&tag) {
        reject!("Class file version does not support constant tag {tag} in class file {CLASS}");
    }
    reject!("Unknown constant tag {tag} in class file {CLASS}")
}

fn check_version(major: u16, minor: u16, preview: bool) -> Result<(), String> {
    use version::{JAVA_12, NEWEST, OLDEST, PREVIEW_MINOR};
    if major < OLDEST {
        Err(format!("{CLASS} (class file version {major}.{minor}) was compiled with an invalid major version"))
    } else if major > NEWEST {
        Err(format!(
            "{CLASS} has been compiled by a more recent version of the Java Runtime (class file version \
             {major}.{minor}), this version of the Java Runtime only recognizes class file versions up to {NEWEST}.0"
        ))
    } else if major < JAVA_12 || minor == 0 {
        Ok(())
    } else if minor != PREVIEW_MINOR {
        Err(format!("{CLASS} (class file version {major}.{minor}) was compiled with an invalid non-zero minor version"))
    } else if major != NEWEST {
        Err(format!(
            "{CLASS} (class file version {major}.{minor}) was compiled with preview features that are unsupported. \
             This version of the Java Runtime only recognizes preview features for class file version {NEWEST}.{minor}"
        ))
    } else if preview {
        Ok(())
    } else {
        Err(format!(
            "Preview features are not enabled for {CLASS} (class file version {major}.{minor}). \
             Try running with '--enable-preview'"
        ))
    }
}
