//! Decoding, checked against what each opcode's name says.

use vibe_classfile::Kind;
use vibe_classfile::bytecode::{DecodeError, Instruction, decode, mnemonic, skip};

fn letter(kind: Kind) -> char {
    if kind == Kind::Reference { 'a' } else { kind.keyword().chars().next().unwrap() }
}

#[test]
fn families_agree_with_their_names() {
    use Instruction as I;
    let mut checked = 0;
    for opcode in (0..=201).filter(|opcode| ![170, 188, 196].contains(opcode)) {
        let code = [opcode, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
        let (instruction, next) = decode(&code, 0).unwrap();
        assert_eq!(skip(&code, 0), Some(next));
        let suffix = |local| if next == 1 { format!("_{local}") } else { String::new() };
        let name = match instruction {
            I::Load(kind, local) => format!("{}load{}", letter(kind), suffix(local)),
            I::Store(kind, local) => format!("{}store{}", letter(kind), suffix(local)),
            I::ArrayLoad(kind) => format!("{}aload", letter(kind)),
            I::ArrayStore(kind) => format!("{}astore", letter(kind)),
            I::Binary(operator, kind) => format!("{}{operator:?}", letter(kind)),
            I::Convert { from, to } => format!("{}2{}", letter(from), letter(to)),
            I::Compare { kind: kind @ (Kind::Float | Kind::Double), unordered } => {
                format!("{}cmp{}", letter(kind), if unordered < 0 { 'l' } else { 'g' })
            }
            I::If { condition, kind: Kind::Int, .. } => format!("if{condition:?}"),
            I::IfCompare { condition, kind, .. } => format!("if_{}cmp{condition:?}", letter(kind)),
            I::Dup { count, skip } => {
                format!("dup{}{}", ["", "", "2"][count as usize], ["", "_x1", "_x2"][skip as usize])
            }
            I::Return(Some(kind)) => format!("{}return", letter(kind)),
            I::Invoke(kind, _) => format!("invoke{kind:?}"),
            _ => continue,
        };
        assert_eq!(name.to_lowercase(), mnemonic(opcode));
        checked += 1;
    }
    assert_eq!(checked, 147);
}

#[test]
fn operands() {
    assert_eq!(decode(&[17, 0xff, 0xfe], 0), Ok((Instruction::Int(-2), 3)));
    assert_eq!(decode(&[196, 132, 1, 0, 0x80, 0], 0), Ok((Instruction::Increment { local: 256, delta: -32768 }, 6)));
    assert_eq!(decode(&[0, 167, 0xff, 0xff], 1), Ok((Instruction::Goto { target: 0 }, 4)));
    assert_eq!(decode(&[167, 0xff, 0xff], 0), Err(DecodeError::BadTarget(-1)));
    assert_eq!(decode(&[196, 0], 0), Err(DecodeError::BadWide));
    assert_eq!(decode(&[17, 0], 0), Err(DecodeError::Truncated));
}

#[test]
fn tables_reach_the_ends_of_the_key_range() {
    let table = |words: &[i32]| {
        [0, 170, 0, 0].into_iter().chain(words.iter().flat_map(|word| word.to_be_bytes())).collect::<Vec<_>>()
    };
    let code = table(&[2, i32::MAX - 1, i32::MAX, -1, 0]);
    let Ok((Instruction::Switch(switch), 24)) = decode(&code, 1) else { panic!() };
    assert_eq!((switch.default, switch.cases().collect()), (3, vec![(i32::MAX - 1, 0), (i32::MAX, 1)]));
    assert_eq!(decode(&table(&[0, i32::MIN, i32::MAX]), 1), Err(DecodeError::Truncated));
    assert_eq!(decode(&table(&[0, 1, 0]), 1), Err(DecodeError::BadSwitch));
}
