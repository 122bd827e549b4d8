//! Runs code on the host, and the values to run it on.

use vibe_contract::Kind::{self, Boolean, Byte, Char, Double, Float, Int, Long, Short};
use vibe_masm::{Address, Buffer, Features, MacroAssembler, Reach, Reg};
use vibe_os::CodeSpace;

#[cfg(target_arch = "aarch64")]
pub type Host = vibe_masm::AArch64;
#[cfg(not(target_arch = "aarch64"))]
pub type Host = vibe_masm::X64;

/// The argument of a routine: two operands and the result.
pub const CELLS: Reg = Host::C_ARGUMENTS[0];

pub fn cell(number: i32) -> Address {
    Address::at(CELLS, 8 * number)
}

/// Two registers of the kind's class, neither of which C expects to be preserved.
pub fn registers(kind: Kind) -> [Reg; 2] {
    if kind.is_floating() { [1, 2].map(Reg::floating) } else { [Host::C_ARGUMENTS[1], Host::C_ARGUMENTS[5]] }
}

pub fn destinations(kind: Kind) -> [Reg; 3] {
    let [first, second] = registers(kind);
    [first, second, if kind.is_floating() { Reg::floating(7) } else { Host::C_ARGUMENTS[4] }]
}

pub struct Machine(CodeSpace);

impl Machine {
    pub fn new() -> Machine {
        Machine(CodeSpace::new().unwrap())
    }

    /// Runs the code without and with the host's features, which must make no difference to the cells.
    pub fn call(&self, reach: Reach, cells: &mut [i64], emit: impl Fn(&mut Host)) {
        let mut plain = cells.to_vec();
        for (features, cells) in [(Features::default(), &mut *plain), (Features::host(), cells)] {
            let mut masm = Host::new(Buffer::default(), reach).with_features(features);
            emit(&mut masm);
            self.execute(&finish(masm), cells);
        }
        assert_eq!(plain, cells);
    }

    pub fn execute(&self, code: &[u8], cells: &mut [i64]) {
        let entry = self.0.install(code).unwrap();
        // SAFETY: the code is a C function that touches only the cells and registers that it need not preserve.
        unsafe { std::mem::transmute::<usize, extern "C" fn(*mut i64)>(entry)(cells.as_mut_ptr()) };
    }

    /// All the bits of the register that `emit` names, after it has run on the operands.
    pub fn run(&self, kind: Kind, operands: [i64; 2], emit: impl Fn(&mut Host, [Reg; 2]) -> (Kind, Reg)) -> i64 {
        let mut cells = [operands[0], operands[1], 0];
        self.call(Reach::Near, &mut cells, |masm| {
            (0..).zip(registers(kind)).for_each(|(number, register)| masm.mov(kind, register, cell(number)));
            let (kind, result) = emit(masm, registers(kind));
            masm.store(if kind.is_floating() { kind } else { Long }, cell(2), result);
        });
        cells[2]
    }
}

pub fn assembler() -> Host {
    Host::new(Buffer::default(), Reach::Near).with_features(Features::host())
}

pub fn finish(mut masm: Host) -> Vec<u8> {
    masm.ret();
    masm.finish().unwrap()
}

pub fn samples(kind: Kind) -> Vec<i64> {
    const INTS: [i64; 11] = [0, 1, -1, 7, -33, 255, 4096, -0x12345, 0x7654_3210, i32::MIN as i64, i32::MAX as i64];
    const REALS: [f64; 11] = [0.0, -0.0, 1.5, 2.5, -0.1, -2.75, 3e9, -3e9, 1e30, f64::NEG_INFINITY, f64::NAN];
    match kind {
        Long => [&INTS[..], &[0xffff_ffff, -0x1234_5678_9abc, i64::MIN, i64::MAX]].concat(),
        Float | Double => REALS.map(|value| bits(kind, value)).into(),
        _ => INTS.into(),
    }
}

pub fn pairs(kind: Kind) -> Vec<[i64; 2]> {
    samples(kind).iter().flat_map(|&left| samples(kind).into_iter().map(move |right| [left, right])).collect()
}

pub fn bits(kind: Kind, value: f64) -> i64 {
    if kind == Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}

pub fn real(kind: Kind, bits: i64) -> f64 {
    if kind == Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// The value as a register holds it, with one pattern for all NaNs.
pub fn held(kind: Kind, value: i64) -> i64 {
    match kind {
        Float | Double if real(kind, value).is_nan() => bits(kind, f64::NAN),
        Long | Double => value,
        Boolean => value & 0xff,
        Byte => held(Int, (value as i8).into()),
        Short => held(Int, (value as i16).into()),
        Char => value & 0xffff,
        _ => value & 0xffff_ffff,
    }
}
