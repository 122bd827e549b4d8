//! Routines: Rust functions that stand in for whole methods of the JDK, in both tiers.
//!
//! A routine is a leaf: it reaches no safepoint and throws nothing. By C's convention it takes
//! the [`ThreadRecord`](crate::thread::ThreadRecord) and then the Java arguments, receiver first. References are
//! [`Ref`](crate::object::Ref)s. Narrow arguments and results are extended to `int`, and the
//! upper half of a 32-bit result is clear.
//!
//! One that is `Total` handles all arguments but null, which the caller rules out. One that is `Partial` takes
//! any, and returns a `long`: the result in its low half or, if negative, a refusal. If the result is a reference,
//! null is the refusal. The method's own code must then run, and finds nothing changed that it would not change in the
//! same way.

/// Hands the table of routines to a macro. A row has the routine's name, domain and effect, its function, and the
/// name and descriptor of the method that it stands for, if any. The `library`'s functions are in `vibe-routines`.
#[macro_export]
macro_rules! with_routines {
    ($consumer:ident) => {
        $consumer! {
            library {
                /// Takes a source, a byte offset from its header as a `long`, a target, another offset, and a `long`
                /// count of bytes. The ranges may overlap, and the caller has checked them.
                COPY_PRIMITIVES Total Writes memory::copy_primitives;
                /// Likewise, and marks cards. The caller has checked the types too.
                COPY_REFERENCES Total Writes memory::copy_references;

                "jdk/internal/misc/Unsafe" {
                    COPY_MEMORY Partial Writes memory::copy, "copyMemory0" "(Ljava/lang/Object;JLjava/lang/Object;JJ)V";
                    SET_MEMORY Partial Writes memory::fill, "setMemory0" "(Ljava/lang/Object;JJB)V";
                }
                "java/lang/StringLatin1" {
                    LATIN1_EQUALS Total Reads compare::equals, "equals" "([B[B)Z";
                    LATIN1_COMPARE Total Reads compare::strings::<u8>, "compareTo" "([B[B)I";
                    LATIN1_FIND_CHAR Partial Reads search::character::<u8>, "indexOfChar" "([BIII)I";
                    LATIN1_FIND Partial Reads search::substring::<u8, u8>, "indexOf" "([BI[BII)I";
                    INFLATE_TO_CHARS Partial Writes convert::inflate, "inflate" "([BI[CII)V";
                    INFLATE_TO_UTF16 Partial Writes convert::inflate, "inflate" "([BI[BII)V";
                }
                "java/lang/StringUTF16" {
                    UTF16_COMPARE Total Reads compare::strings::<u16>, "compareTo" "([B[B)I";
                    UTF16_FIND_CHAR Partial Reads search::character::<u16>, "indexOfChar" "([BIII)I";
                    UTF16_FIND Partial Reads search::substring::<u16, u16>, "indexOfUnsafe" "([BI[BII)I";
                    UTF16_FIND_LATIN1 Partial Reads search::substring::<u16, u8>, "indexOfLatin1Unsafe" "([BI[BII)I";
                    COMPRESS_CHARS Partial Writes convert::narrow::<0xff>, "compress" "([CI[BII)I";
                    COMPRESS_UTF16 Partial Writes convert::narrow::<0xff>, "compress" "([BI[BII)I";
                    UTF16_TO_CHARS Partial Writes convert::copy_chars, "getChars" "([BII[CI)V";
                }
                "java/lang/StringCoding" {
                    COUNT_POSITIVES Partial Reads search::count_positives, "countPositives" "([BII)I";
                    UTF16_TO_LATIN1 Partial Writes convert::narrow::<0xff>, "implEncodeISOArray" "([BI[BII)I";
                    CHARS_TO_ASCII Partial Writes convert::narrow::<0x7f>, "implEncodeAsciiArray" "([CI[BII)I";
                }
                "sun/nio/cs/ISO_8859_1$Encoder" {
                    CHARS_TO_LATIN1 Partial Writes convert::narrow::<0xff>, "implEncodeISOArray" "([CI[BII)I";
                }
                "jdk/internal/util/ArraysSupport" {
                    MISMATCH_BYTES Partial Reads compare::prefixes::<u8>, "mismatch" "([B[BI)I";
                    MISMATCH_CHARS Partial Reads compare::prefixes::<u16>, "mismatch" "([C[CI)I";
                    MISMATCH_BYTE_RANGES Partial Reads compare::ranges::<u8>, "mismatch" "([BI[BII)I";
                    MISMATCH_CHAR_RANGES Partial Reads compare::ranges::<u16>, "mismatch" "([CI[CII)I";
                    MISMATCH_MEMORY Partial Reads compare::memory,
                        "vectorizedMismatch" "(Ljava/lang/Object;JLjava/lang/Object;JII)I";
                    HASH_LATIN1 Partial Reads hash::range::<u8>, "hashCodeOfUnsigned" "([BIII)I";
                    HASH_UTF16 Partial Reads hash::range::<u16>, "hashCodeOfUTF16" "([BIII)I";
                    HASH_BYTES Partial Reads hash::range::<i8>, "hashCode" "([BIII)I";
                    HASH_CHARS Partial Reads hash::range::<u16>, "hashCode" "([CIII)I";
                    HASH_SHORTS Partial Reads hash::range::<i16>, "hashCode" "([SIII)I";
                    HASH_INTS Partial Reads hash::range::<i32>, "hashCode" "([IIII)I";
                }
                "java/util/Arrays" {
                    FILL_BYTES Partial Writes memory::fill_array::<u8>, "fill" "([BB)V";
                    FILL_BOOLEANS Partial Writes memory::fill_array::<u8>, "fill" "([ZZ)V";
                    FILL_CHARS Partial Writes memory::fill_array::<u16>, "fill" "([CC)V";
                    FILL_SHORTS Partial Writes memory::fill_array::<u16>, "fill" "([SS)V";
                    FILL_INTS Partial Writes memory::fill_array::<i32>, "fill" "([II)V";
                    FILL_LONGS Partial Writes memory::fill_array::<u64>, "fill" "([JJ)V";
                }
                "java/lang/Math" {
                    SIN Total Pure math::sin, "sin" "(D)D";
                    COS Total Pure math::cos, "cos" "(D)D";
                    TAN Total Pure math::tan, "tan" "(D)D";
                    EXP Total Pure math::exp, "exp" "(D)D";
                    LOG Total Pure math::log, "log" "(D)D";
                    POW Total Pure math::pow, "pow" "(DD)D";
                    FMA_DOUBLE Total Pure math::fma_double, "fma" "(DDD)D";
                    FMA_FLOAT Total Pure math::fma_float, "fma" "(FFF)F";
                }
                "java/math/BigInteger" {
                    MULTIPLY Partial Writes big_integer::multiply, "implMultiplyToLen" "([II[II[I)[I";
                    SQUARE Partial Writes big_integer::square, "implSquareToLen" "([II[II)[I";
                    MONTGOMERY_MULTIPLY Partial Writes big_integer::montgomery_multiply,
                        "implMontgomeryMultiply" "([I[I[IIJ[I)[I";
                    MONTGOMERY_SQUARE Partial Writes big_integer::montgomery_square,
                        "implMontgomerySquare" "([I[IIJ[I)[I";
                }
                "java/util/Base64$Encoder" {
                    BASE64_ENCODE Partial Writes base64::encode, "encodeBlock" "([BII[BIZ)V";
                }
                "java/util/Base64$Decoder" {
                    BASE64_DECODE Partial Writes base64::decode, "decodeBlock" "([BII[BIZZ)I";
                }
                "java/util/zip/CRC32" {
                    CRC32_BYTE Total Pure checksum::crc32_byte, "update" "(II)I";
                    CRC32_ARRAY Partial Reads checksum::of_array::<checksum::Crc32>, "updateBytes0" "(I[BII)I";
                    CRC32_MEMORY Partial Reads checksum::of_memory::<checksum::Crc32>, "updateByteBuffer0" "(IJII)I";
                }
                "java/util/zip/CRC32C" {
                    CRC32C_ARRAY Partial Reads checksum::crc32c_of_array, "updateBytes" "(I[BII)I";
                    CRC32C_MEMORY Partial Reads checksum::crc32c_of_memory, "updateDirectByteBuffer" "(IJII)I";
                }
                "java/util/zip/Adler32" {
                    ADLER32_ARRAY Partial Reads checksum::of_array::<checksum::Adler32>, "updateBytes" "(I[BII)I";
                    ADLER32_MEMORY Partial Reads checksum::of_memory::<checksum::Adler32>, "updateByteBuffer" "(IJII)I";
                }
                "sun/security/provider/MD5" {
                    MD5 Partial Writes digest::md5, "implCompress0" "([BI)V";
                }
                "sun/security/provider/SHA" {
                    SHA1 Partial Writes digest::sha1, "implCompress0" "([BI)V";
                }
                "sun/security/provider/SHA2" {
                    SHA256 Partial Writes digest::sha256, "implCompress0" "([BI)V";
                }
                "sun/security/provider/SHA5" {
                    SHA512 Partial Writes digest::sha512, "implCompress0" "([BI)V";
                }
                "sun/security/provider/SHA3" {
                    KECCAK Partial Writes digest::keccak, "keccak" "([J)V";
                }
                "com/sun/crypto/provider/AESCrypt" {
                    AES_ENCRYPT Partial Writes aes::block::<true>, "implEncryptBlock" "([BI[BI)V";
                    AES_DECRYPT Partial Writes aes::block::<false>, "implDecryptBlock" "([BI[BI)V";
                }
                "com/sun/crypto/provider/ElectronicCodeBook" {
                    ECB_ENCRYPT Partial Writes aes::ecb::<true>, "implECBEncrypt" "([BII[BI)I";
                    ECB_DECRYPT Partial Writes aes::ecb::<false>, "implECBDecrypt" "([BII[BI)I";
                }
                "com/sun/crypto/provider/CipherBlockChaining" {
                    CBC_ENCRYPT Partial Writes aes::cbc_encrypt, "implEncrypt" "([BII[BI)I";
                    CBC_DECRYPT Partial Writes aes::cbc_decrypt, "implDecrypt" "([BII[BI)I";
                }
                "com/sun/crypto/provider/CounterMode" {
                    CTR Partial Writes aes::ctr, "implCrypt" "([BII[BI)I";
                }
                "com/sun/crypto/provider/GHASH" {
                    GHASH Partial Writes ghash::absorb, "processBlocks" "([BII[J[J)V";
                }
                "com/sun/crypto/provider/ChaCha20Cipher" {
                    CHACHA20 Partial Writes chacha::key_stream, "implChaCha20Block" "([I[B)I";
                }
                "com/sun/crypto/provider/Poly1305" {
                    POLY1305 Partial Writes chacha::poly1305, "processMultipleBlocks" "([BII[J[J)V";
                }
            }
            runtime {
                "java/lang/Object" {
                    CLONE Partial Allocates clone, "clone" "()Ljava/lang/Object;";
                    NOTIFY Partial Reads notify, "notify" "()V";
                    NOTIFY_ALL Partial Reads notify, "notifyAll" "()V";
                }
                "java/lang/Class" {
                    IS_INSTANCE Partial Reads is_instance, "isInstance" "(Ljava/lang/Object;)Z";
                    IS_ASSIGNABLE_FROM Total Reads is_assignable_from, "isAssignableFrom" "(Ljava/lang/Class;)Z";
                    SUPERCLASS Total Reads superclass, "getSuperclass" "()Ljava/lang/Class;";
                    IS_HIDDEN Total Reads is_hidden, "isHidden" "()Z";
                }
                "jdk/internal/reflect/Reflection" {
                    ACCESS_FLAGS Partial Reads access_flags, "getClassAccessFlags" "(Ljava/lang/Class;)I";
                }
                "java/lang/reflect/Array" {
                    NEW_ARRAY Partial Allocates new_array, "newArray" "(Ljava/lang/Class;I)Ljava/lang/Object;";
                    ARRAY_LENGTH Partial Reads array_length, "getLength" "(Ljava/lang/Object;)I";
                }
                "java/lang/ref/Reference" {
                    REFERENT Total Reads referent, "get0" "()Ljava/lang/Object;";
                    REFERS_TO Partial Reads refers_to, "refersTo0" "(Ljava/lang/Object;)Z";
                    CLEAR Total Writes clear_referent, "clear0" "()V";
                }
                "java/lang/ref/PhantomReference" {
                    PHANTOM_REFERS_TO Partial Reads refers_to, "refersTo0" "(Ljava/lang/Object;)Z";
                    PHANTOM_CLEAR Total Writes clear_referent, "clear0" "()V";
                }
                "java/lang/Thread" {
                    HOLDS_LOCK Partial Reads holds_lock, "holdsLock" "(Ljava/lang/Object;)Z";
                }
                "java/lang/System" {
                    NANO_TIME Total Writes nano_time, "nanoTime" "()J";
                    CURRENT_TIME_MILLIS Total Writes current_time_millis, "currentTimeMillis" "()J";
                }
                "jdk/internal/misc/Unsafe" {
                    ALLOCATE_INSTANCE Partial Allocates allocate_instance,
                        "allocateInstance" "(Ljava/lang/Class;)Ljava/lang/Object;";
                }
            }
        }
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Domain {
    Total,
    Partial,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Pure,
    Reads,
    /// Reads, and gives a new object.
    Allocates,
    /// Or must keep its place for another reason, as a clock must.
    Writes,
}

/// An index into the table that [`Entries::routines`](crate::thread::Entries::routines) points to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Routine(u8);

macro_rules! define {
    (library { $($library:tt)* } runtime { $($runtime:tt)* }) => {
        define! { $($library)* $($runtime)* }
    };
    (
        $($(#[$doc:meta])* $helper:ident $helper_domain:ident $helper_effect:ident $helper_function:path;)*
        $($class:literal {
            $($routine:ident $domain:ident $effect:ident $function:path, $name:literal $descriptor:literal;)*
        })*
    ) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Row { $($helper,)* $($($routine,)*)* }

        impl Routine {
            $($(#[$doc])* pub const $helper: Routine = Routine(Row::$helper as u8);)*
            $($(pub const $routine: Routine = Routine(Row::$routine as u8);)*)*
            pub const COUNT: usize = Self::TRAITS.len();
            const TRAITS: &[(Domain, Effect)] = &[
                $((Domain::$helper_domain, Effect::$helper_effect),)* $($((Domain::$domain, Effect::$effect),)*)*
            ];

            /// The routine for a method of a boot class.
            pub fn of_method(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Routine> {
                $(if class == $class.as_bytes() {
                    $(if name == $name.as_bytes() && descriptor == $descriptor.as_bytes() {
                        return Some(Routine::$routine);
                    })*
                })*
                None
            }

            pub fn name(self) -> &'static str {
                // One string, so that the library has no table of addresses to relocate.
                let mut names = concat!($(stringify!($helper), " ",)* $($(stringify!($routine), " ",)*)*).split(' ');
                names.nth(self.0.into()).unwrap_or_default()
            }
        }
    };
}

with_routines!(define);

impl Routine {
    pub fn all() -> impl Iterator<Item = Routine> {
        (0..Self::COUNT as u8).map(Routine)
    }

    fn effect(self) -> Effect {
        Self::TRAITS[usize::from(self.0)].1
    }

    pub fn writes_memory(self) -> bool {
        self.effect() == Effect::Writes
    }

    /// Whether the result depends on the arguments alone, and on no memory.
    pub fn is_pure(self) -> bool {
        self.effect() == Effect::Pure
    }

    pub fn allocates(self) -> bool {
        self.effect() == Effect::Allocates
    }

    pub fn may_refuse(self) -> bool {
        Self::TRAITS[usize::from(self.0)].0 == Domain::Partial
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
