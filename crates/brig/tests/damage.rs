//! Damaged and hostile modules: each error names its section and offset.

use brig::{Error, ErrorKind, Kind, Module, Opcode, Program, Segment, TextError, Type};
use gpubin_testkit::hsa::{Builder, exercise};
use gpubin_testkit::{damaged_fixtures, fixture, patched, position, seeded};
use proptest::prelude::*;

/// Where a builder puts its first entry after the module directive, and its first operand.
const FIRST_ENTRY: u32 = 0x34;
const FIRST_OPERAND: u32 = 0x20;

fn print(file: &[u8]) -> Result<(), Error> {
    Module::open(file)?.write_hsail(&mut String::new()).map_err(|error| match error {
        TextError::Module(error) => error,
        TextError::Write(_) => unreachable!(),
    })
}

fn load(file: &[u8]) -> Result<(), Error> {
    let program = Program::load(Module::open(file)?)?;
    program.kernels().iter().try_for_each(|kernel| kernel.registers().map(drop))?;
    program.readonly_data().map(drop)
}

#[track_caller]
fn fails(result: Result<(), Error>, start: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.starts_with(start), "{message}");
}

#[track_caller]
fn both_fail(file: &[u8], start: &str) {
    fails(print(file), start);
    fails(load(file), start);
}

fn module(fill: impl FnOnce(&mut Builder)) -> Vec<u8> {
    let mut builder = Builder::default();
    fill(&mut builder);
    builder.finish()
}

fn kernel(body: impl FnOnce(&mut Builder)) -> Vec<u8> {
    module(|it| _ = it.executable(Kind::KERNEL, "&k", body))
}

/// A kernel of one instruction, whose operand `add` gives.
fn with_operand(add: impl FnOnce(&mut Builder) -> u32) -> Vec<u8> {
    kernel(|body| {
        let operand = add(body);
        let operands = body.list(&[operand]);
        body.code(Kind::INST_BASIC, &[Opcode::MOV.0.into(), operands]);
    })
}

/// A readonly array of `length` bytes, whose initialiser `add` gives.
fn with_initialiser(length: u64, add: impl FnOnce(&mut Builder) -> u32) -> Vec<u8> {
    module(|it| {
        let initialiser = add(it);
        it.variable("&v", (Segment::READONLY, Type::B8, Some(length)), initialiser);
    })
}

/// Where an offset into the code section lies in the file.
fn in_code(file: &[u8], at: u32) -> usize {
    position(file, b"hsa_code") - 16 + at as usize
}

#[test]
fn headers() {
    let good = kernel(|_| {});
    assert_eq!((print(&good), load(&good)), (Ok(()), Ok(())));
    both_fail(&patched(&good, 0, "HSA BRAG"), "module header+0x0: wrong magic");
    both_fail(&patched(&good, 8, [2]), "module header+0x8: BRIG version 2.0 is not supported");
    both_fail(&patched(&good, 12, [1]), "module header+0x8: BRIG version 1.1 is not supported");
    both_fail(&patched(&good, 92, [2]), "module header+0x5c: section count cannot be 2");
    both_fail(&patched(&good, 92, [0xff; 4]), "module header+0x68: section index needs");
    both_fail(&patched(&good, 112, [0, 0, 1]), "module header+0x10000: hsa_code starts");
    both_fail(&patched(&good, in_code(&good, 16), "x"), "hsa_code+0x0: the section has another");
    both_fail(&patched(&good, in_code(&good, 8), [33]), "hsa_code+0x0: section header size");
}

#[test]
fn elf_files_without_a_whole_module() {
    both_fail(&fixture("amd/v4.hsaco"), "the section .brig is missing");
    let split = fixture("brig/split.elf");
    let name = position(&split, b"hsa_code");
    both_fail(&patched(&split, name, "x"), "the section hsa_code is missing");
}

#[test]
fn truncation() {
    let file = fixture("brig/storage.brig");
    for len in 0..file.len() {
        let error = Module::parse(&file[..len]).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Module { .. }) && error.offset() <= len as u64);
    }
    both_fail(&file[..50], "module header+0x0: header needs 104 bytes but only 50 remain");
    both_fail(&file[..in_code(&file, 0x40)], "hsa_code+0x0: section needs");
}

#[test]
fn entry_sizes() {
    let file = kernel(|body| _ = body.code(Kind::INST_MEM, &[Opcode::LD.0.into(), 0, 0, 0]));
    let at = in_code(&file, 0x50);
    let message = format!("hsa_code+0x50: entry size cannot be 0 at offset {at:#x}");
    both_fail(&patched(&file, at, [0]), &message);
    both_fail(&patched(&file, at, [18]), "hsa_code+0x50: entry size cannot be 18");
    both_fail(&patched(&file, at, [16]), "hsa_code+0x50: size of an entry of this kind cannot");
    both_fail(&patched(&file, at, [24]), "hsa_code+0x50: entry needs 24 bytes but only 20");

    let file = with_operand(|it| it.operand(Kind::OPERAND_WAVESIZE, &[]));
    let at = position(&file, b"hsa_operand") - 16 + FIRST_OPERAND as usize;
    both_fail(&patched(&file, at, [0]), "hsa_operand+0x20: entry size cannot be 0");
}

#[test]
fn offsets_that_are_misaligned_or_outside() {
    both_fail(&with_operand(|_| 0x22), "hsa_operand+0x22: a reference is not a multiple of 4");
    both_fail(&with_operand(|_| 0), "hsa_operand+0x0: a reference points into the section's");
    both_fail(&with_operand(|_| 0xffff_fff0), "hsa_operand+0xfffffff0: entry starts");
    let label = |name| kernel(|body| _ = body.code(Kind::LABEL, &[name]));
    both_fail(&label(0x21), "hsa_data+0x21: a reference is not a multiple of 4");
    // This one takes the letters of a name for a length.
    both_fail(&label(0x24), "hsa_data+0x24: data entry needs");
}

#[test]
fn cycles() {
    let file = kernel(|_| {});
    let next = in_code(&file, FIRST_ENTRY + 20);
    for target in [0, 0x20, FIRST_ENTRY, 0x1000] {
        let message = format!("hsa_code+0x34: the offset of the next module entry is {target:#x}");
        both_fail(&patched(&file, next, target.to_le_bytes()), &message);
    }
    let holds_itself = |it: &mut Builder, kind, head: &[u32]| {
        let elements = it.list(&[it.next_operand()]);
        it.operand(kind, &[head, &[elements]].concat())
    };
    both_fail(
        &with_initialiser(1, |it| holds_itself(it, Kind::OPERAND_CONSTANT_LIST, &[0])),
        "hsa_operand+0x20: lists of constants form a cycle",
    );
    both_fail(
        &with_operand(|it| holds_itself(it, Kind::OPERAND_VECTOR, &[])),
        "hsa_operand+0x20: expected a register or a number but found an entry of kind OPERAND_VECTOR",
    );
    both_fail(
        &with_operand(|it| it.operand(Kind::OPERAND_ADDRESS, &[0, FIRST_OPERAND, 0, 0])),
        "hsa_operand+0x20: expected a register but found an entry of kind OPERAND_ADDRESS",
    );
}

#[test]
fn wrong_kinds() {
    both_fail(
        &with_operand(|it| it.operand(Kind::LABEL, &[0])),
        "hsa_operand+0x20: expected an op",
    );
    both_fail(
        &kernel(|it| _ = it.code(Kind::OPERAND_WAVESIZE, &[])),
        "hsa_code+0x50: expected a d",
    );
    both_fail(
        &with_initialiser(1, |it| it.operand(Kind::OPERAND_REGISTER, &[1])),
        "hsa_operand+0x20: expected a constant",
    );
    let address = with_operand(|it| it.operand(Kind::OPERAND_ADDRESS, &[FIRST_ENTRY, 0, 0, 0]));
    fails(print(&address), "hsa_code+0x34: expected a variable but found an entry of kind KERNEL");
    let reference = with_operand(|it| it.operand(Kind::OPERAND_CODE_REF, &[0x50]));
    fails(print(&reference), "hsa_code+0x50: expected a directive with a name");

    let file = kernel(|_| {});
    let one_input = patched(&file, in_code(&file, FIRST_ENTRY + 10), [1]);
    both_fail(&one_input, "hsa_code+0x50: an argument is missing");
}

#[test]
fn names_that_are_defined_twice() {
    for second in [Kind::FUNCTION, Kind::KERNEL] {
        let file = module(|it| {
            it.executable(Kind::FUNCTION, "&f", |_| {});
            it.executable(second, "&f", |_| {});
        });
        both_fail(
            &file,
            "hsa_code+0x50: a name that was defined at hsa_code+0x34 is defined twice",
        );
    }
}

#[test]
fn entries_out_of_place() {
    both_fail(
        &module(|it| _ = it.code(Kind::LABEL, &[0])),
        "hsa_code+0x34: an entry of kind LABEL cannot stand at module level",
    );
    both_fail(
        &kernel(|it| _ = it.executable(Kind::FUNCTION, "&f", |_| {})),
        "hsa_code+0x50: an entry of kind FUNCTION cannot stand in a body",
    );
    let blocks =
        |kinds: &[Kind]| kernel(|it| kinds.iter().for_each(|&kind| _ = it.code(kind, &[])));
    both_fail(&blocks(&[Kind::ARG_BLOCK_END]), "hsa_code+0x50: an entry of kind ARG_BLOCK_END");
    both_fail(&blocks(&[Kind::ARG_BLOCK_START; 2]), "hsa_code+0x54: an entry of kind ARG_BLOCK_");
    both_fail(&blocks(&[Kind::ARG_BLOCK_START]), "hsa_code+0x54: the end of an arg block is miss");
}

#[test]
fn sizes_that_cannot_be() {
    let bytes = |it: &mut Builder| {
        let bytes = it.data(&[1, 2, 3]);
        it.operand(Kind::OPERAND_CONSTANT_BYTES, &[Type::U32.0.into(), bytes])
    };
    for length in [2, 4] {
        fails(load(&with_initialiser(length, bytes)), "hsa_code+0x34: the initialiser does not");
    }
    fails(print(&with_initialiser(3, bytes)), "hsa_data+0x28: size of a constant of this type");
    fails(load(&with_initialiser(1 << 40, |_| 0)), "hsa_code+0x34: segment size is 1099511627776");
    let vast = module(|it| _ = it.variable("&v", (Segment::GROUP, Type::U64, Some(1 << 61)), 0));
    fails(load(&vast), "hsa_code+0x34: the variable does not fit");
}

#[test]
fn shared_entries_cannot_expand_without_end() {
    // Four levels of 1,000 references to the level below.
    let nest = |it: &mut Builder, leaf| {
        (0..4).fold(leaf, |inner, _| {
            let elements = it.list(&[inner; 1000]);
            it.operand(Kind::OPERAND_CONSTANT_LIST, &[0, elements])
        })
    };
    let bomb = with_initialiser(1, |it| {
        let text = it.data(&[b'x'; 1000]);
        let string = it.operand(Kind::OPERAND_STRING, &[text]);
        nest(it, string)
    });
    let sections = Module::parse(&bomb).unwrap().sections();
    let limit = 1024 * sections.map(|it| it.unwrap().input().len()).sum::<u64>();
    let message = format!("hsa_code+0x34: shared entries expand to more than the limit of {limit}");
    fails(print(&bomb), &message);
    let bomb = with_initialiser(1, |it| {
        let no_bytes = it.operand(Kind::OPERAND_ALIGN, &[1]);
        nest(it, no_bytes)
    });
    fails(load(&bomb), "hsa_operand+0x20: shared entries expand");

    let long_names = kernel(|body| {
        let name = body.data(&[b'@'; 100_000]);
        (0..1000).for_each(|_| _ = body.code(Kind::LABEL, &[name]));
    });
    assert!(load(&long_names).unwrap_err().to_string().contains("bytes of names"));
    let long_extensions = module(|it| {
        let name = it.data(&[b'x'; 100_000]);
        (0..1000).for_each(|_| _ = it.code(Kind::EXTENSION, &[name]));
    });
    assert!(load(&long_extensions).unwrap_err().to_string().contains("bytes of names"));

    let many_operands = kernel(|body| {
        let operands = body.list(&[FIRST_OPERAND; 17]);
        body.code(Kind::INST_BASIC, &[0, operands]);
    });
    both_fail(&many_operands, "hsa_data+0x30: operand count is 17, over the limit of 16");
}

#[test]
fn further_sections_cannot_repeat_each_other() {
    let file = module(|it| _ = it.data(&[0; 4096]));
    // A new index, in which `hsa_data` is also the fourth and the fifth section.
    let index = &file[104..128];
    let longer = [&file, index, &index[..8], &index[..8]].concat();
    let longer = patched(&longer, 16, (longer.len() as u64).to_le_bytes());
    let longer = patched(&patched(&longer, 92, [5]), 96, (file.len() as u64).to_le_bytes());
    let sections: Vec<_> = Module::parse(&longer).unwrap().sections().collect();
    let [.., Ok(_), Err(error)] = &sections[..] else { panic!("{sections:?}") };
    assert!(error.to_string().contains("the list of all sections needs"), "{error}");
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn damage_is_an_error_or_harmless(file in damaged_fixtures(&[
        "brig/amd.brig", "brig/kinds.brig", "brig/storage.brig", "brig/debug.brig",
        "brig/bif32.elf", "brig/split.elf",
    ])) {
        exercise(&file.0);
    }

    #[test]
    fn any_word_may_point_anywhere(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..0x400_u32), 1..4),
    ) {
        let file = edits.iter().fold(fixture("brig/kinds.brig"), |file, (word, target)| {
            patched(&file, 4 * word.index(file.len() / 4), (4 * target).to_le_bytes())
        });
        exercise(&file);
    }
}
