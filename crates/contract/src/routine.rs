//! Routines: Rust functions that stand in for whole methods of the JDK, in both tiers.
//!
//! A routine is a leaf: it reaches no safepoint, allocates nothing and throws nothing. By C's convention it takes
//! the [`ThreadRecord`](crate::thread::ThreadRecord) and then the Java arguments, receiver first. References are
//! [`Ref`](crate::object::Ref)s and never null. Narrow arguments and results are extended to `int`.

/// Hands the table of routines to a macro. A row has the routine's name, its [`Effect`], its function in the
/// crate `vibe-routines`, and the class, name and descriptor of the method that it stands for, if any.
#[macro_export]
macro_rules! with_routines {
    ($consumer:ident) => {
        $consumer! {
            /// Takes a source, a byte offset from its header as a `long`, a target, another offset, and a `long`
            /// count of bytes. The ranges may overlap, and the caller has checked them.
            COPY_PRIMITIVES Writes copy::primitives;
            /// Likewise, and marks cards. The caller has checked the types too.
            COPY_REFERENCES Writes copy::references;
        }
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Pure,
    Writes,
}

/// An index into the table that [`Entries::routines`](crate::thread::Entries::routines) points to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Routine(u8);

macro_rules! define {
    ($($(#[$doc:meta])* $routine:ident $effect:ident $function:path
        $(, $class:literal $name:literal $descriptor:literal)?;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Row { $($routine),* }

        impl Routine {
            $($(#[$doc])* pub const $routine: Routine = Routine(Row::$routine as u8);)*
            pub const COUNT: usize = Self::EFFECTS.len();
            const EFFECTS: &[Effect] = &[$(Effect::$effect),*];
            const DESCRIPTORS: &[&str] = &[$(concat!($($descriptor)?)),*];

            /// The routine for a method of a boot class.
            pub fn of_method(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Routine> {
                let is = |row: [&str; 3]| [name, class, descriptor] == row.map(str::as_bytes);
                $($(if is([$name, $class, $descriptor]) {
                    return Some(Routine::$routine);
                })?)*
                _ = is;
                None
            }

            pub fn name(self) -> &'static str {
                [$(stringify!($routine)),*][usize::from(self.0)]
            }
        }
    };
}

with_routines!(define);

impl Routine {
    fn effect(self) -> Effect {
        Self::EFFECTS[usize::from(self.0)]
    }

    pub fn writes_memory(self) -> bool {
        self.effect() == Effect::Writes
    }

    /// Whether the result depends on the arguments alone, and on no memory.
    pub fn is_pure(self) -> bool {
        self.effect() == Effect::Pure
    }

    /// Whether a call of the function, with all arguments in registers, does all that the method does.
    pub fn takes_registers(self) -> bool {
        Self::DESCRIPTORS[usize::from(self.0)].is_empty()
    }

    /// Where the function's address is in the table.
    pub fn cell_offset(self) -> i32 {
        i32::from(self.0) * size_of::<usize>() as i32
    }
}

impl std::fmt::Debug for Routine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
