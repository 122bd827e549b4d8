//! What goes through the heap base, and constants that are filled in afterwards.

use vibe_contract::Kind::{Int, Long};
use vibe_contract::space::{CARD_SHIFT, CARD_TABLE_OFFSET, DIRTY_CARD};
use vibe_masm::{Address, BinaryOp, Condition, MacroAssembler, Reach};

use crate::machine::*;

/// Emits code for a heap whose base is this far from the cells.
fn with_heap<T>(masm: &mut Host, distance: i64, emit: impl FnOnce(&mut Host) -> T) -> T {
    masm.push_pair([Host::HEAP, Host::THREAD]);
    masm.binary(BinaryOp::Add, Long, Host::HEAP, CELLS, distance);
    let result = emit(masm);
    masm.pop_pair([Host::HEAP, Host::THREAD]);
    result
}

#[test]
fn elements_of_objects() {
    let (mut cells, [object, index]) = ([0; 3], registers(Long));
    Machine::new().call(Reach::Near, &mut cells, |masm| {
        masm.mov(Int, object, 0xffff_fff0);
        masm.mov(Int, index, 3);
        with_heap(masm, -8 * 0xffff_fff0 - 0x1234_5678, |masm| {
            let base = masm.object_base(object);
            masm.store(Int, Address::indexed(base, index, 2, 0x1234_5678 + 4), 0x7654_3210);
            let base = masm.object_base(object);
            masm.mov(Int, index, Address::at(base, 0x1234_5678 + 16));
        });
        masm.store(Long, cell(0), index);
    });
    assert_eq!(cells, [0x7654_3210, 0, 0x7654_3210]);
}

#[test]
fn cards() {
    let (machine, [object, index]) = (Machine::new(), registers(Long));
    for reference in [1, 62, 63, 0xffff_ff00] {
        for (element, offset) in [(None, 8), (None, 12), (None, 5004), (Some(0), 16), (Some(121), 16), (Some(122), 16)]
        {
            let card = (8 * reference + 4 * element.unwrap_or(0) + i64::from(offset)) >> CARD_SHIFT;
            let mut cells = [0; 3];
            machine.call(Reach::Near, &mut cells, |masm| {
                masm.mov(Int, object, reference);
                masm.mov(Int, index, element.unwrap_or(0));
                with_heap(masm, 8 - CARD_TABLE_OFFSET as i64 - card, |masm| {
                    masm.mark_card(object, element.map(|_| index), offset);
                });
            });
            assert_eq!(cells, [0, DIRTY_CARD.into(), 0], "{reference} {element:?} {offset}");
        }
    }
}

#[test]
fn holes() {
    const DISTANCE: i64 = 0x123_4568;
    let (machine, [first, second]) = (Machine::new(), registers(Long));
    for kind in [Int, Long] {
        let mut masm = assembler();
        let constant = masm.load_hole(kind, first);
        masm.store(Long, cell(1), first);
        let (offset, skip) = (with_heap(&mut masm, DISTANCE, |masm| masm.load_heap_hole(second)), masm.label());
        let limit = masm.branch_hole(Condition::Lt, second, skip);
        masm.store(Long, cell(2), second);
        masm.bind(skip);
        let mut code = finish(masm);
        for [value, bound] in pairs(kind) {
            constant.fill(&mut code, value);
            offset.fill(&mut code, -DISTANCE);
            limit.fill(&mut code, bound);
            let mut cells = [value, 0, -1];
            machine.execute(&code, &mut cells);
            assert_eq!(
                cells,
                [value, held(kind, value), if (value as i32) < bound as i32 { -1 } else { held(Int, value) }]
            );
        }
    }
}
