//! Patching kernels. Offsets and counts before a patch are those that `cuobjdump -elf` prints.

use cubin::patch::{Change, Patch, PatchError};
use cubin::{AttributeCode as Code, Cubin, Kernel, Value};
use gpubin_testkit::patches::{cubin_patches, offsets, with_nops};
use gpubin_testkit::{damaged_fixtures, fixture, patched, position, seeded};
use proptest::prelude::*;

const FILES: &[&str] = &[
    "nvidia/sm_50.cubin",
    "nvidia/sm_86.cubin",
    "nvidia/sm_90a.cubin",
    "nvidia/sm_100f.cubin",
    "nvidia/relocatable.cubin",
    "patch/sm_75.cubin",
    "patch/sm_120.cubin",
];
const CROWDED: &str = "_ZN4demo7crowdedEPVf";
const REVERSE: &str = "_ZN4demo7reverseIdLi256EEEvPT_";

fn kernel<'a>(file: &'a [u8], name: &str) -> Kernel<'a> {
    Cubin::parse(file).unwrap().kernel(name).unwrap().unwrap()
}

fn code(file: &[u8], name: &str) -> Vec<u8> {
    kernel(file, name).function().code().bytes().to_vec()
}

fn apply(file: &[u8], name: &str, patch: Patch<'_>) -> Result<(Vec<u8>, Vec<Change>), PatchError> {
    let patched = Cubin::parse(file).unwrap().patch(name, &patch)?;
    Ok((patched.bytes.to_vec(), patched.changes))
}

fn refusal(file: &[u8], name: &str, patch: Patch<'_>) -> PatchError {
    apply(file, name, patch).map(|it| it.1).unwrap_err()
}

fn section<'a>(file: &'a [u8], name: &str) -> Option<elf_sections::Section<'a>> {
    Cubin::parse(file).unwrap().elf().section_by_name(name)
}

fn contains(file: &[u8], name: &str, bytes: &[u8]) -> bool {
    section(file, name).unwrap().data().unwrap().bytes().windows(bytes.len()).any(|it| it == bytes)
}

#[test]
fn the_values_that_a_kernel_has_change_nothing() {
    for file in FILES.iter().map(|name| fixture(name)) {
        let cubin = Cubin::parse(&file).unwrap();
        for kernel in cubin.kernels().unwrap() {
            let patch = Patch::new()
                .code(kernel.function().code().bytes())
                .registers(kernel.registers().unwrap());
            let patch = patch
                .barriers(kernel.barriers())
                .exit_offsets(offsets(&kernel, Code::EXIT_INSTR_OFFSETS));
            let patched = cubin.patch(kernel.name(), &patch).unwrap();
            assert!(patched.bytes == *file && patched.changes.is_empty());
        }
    }
}

#[test]
fn counts_change_in_each_place_that_has_them() {
    let patch = || Patch::new().registers(200).barriers(16);
    let (old, _) = apply(&fixture("nvidia/sm_50.cubin"), "saxpy", patch()).unwrap();
    let text = *section(&old, ".text.saxpy").unwrap().header();
    assert_eq!((text.info >> 24, text.flags.bits() >> 20), (200, 16));
    assert_eq!(kernel(&old, "saxpy").registers(), Some(200));
    assert_eq!(kernel(&old, "saxpy").attribute(Code::NUM_BARRIERS), None);

    let (new, _) = apply(&fixture("nvidia/sm_100f.cubin"), "saxpy", patch()).unwrap();
    assert_eq!(section(&new, ".text.saxpy").unwrap().header().info, 20);
    for list in [".nv.info", ".nv.merc.nv.info"] {
        assert!(contains(&new, list, &[4, 0x2f, 8, 0, 20, 0, 0, 0, 200, 0, 0, 0]));
        assert!(contains(&new, &format!("{list}.saxpy"), &[2, 0x4c, 16, 0]));
    }
}

#[test]
fn no_registers_are_refused_even_where_the_file_records_none() {
    let mut file = fixture("nvidia/sm_90a.cubin");
    for _ in 0..3 {
        // Each kernel's `REGCOUNT` becomes an attribute that is not known.
        file = patched(&file, position(&file, b"\x04\x2f\x08\x00") + 1, [0xee]);
    }
    assert_eq!(refusal(&file, REVERSE, Patch::new().registers(0)), PatchError::Registers(0));
}

#[test]
fn counts_out_of_range_or_lowered_without_code_are_refused() {
    let file = fixture("nvidia/sm_86.cubin");
    let refused = |patch| refusal(&file, REVERSE, patch);
    assert_eq!(refused(Patch::new().registers(256)), PatchError::Registers(256));
    assert_eq!(refused(Patch::new().barriers(17)), PatchError::Barriers(17));
    assert!(matches!(refused(Patch::new().registers(4)), PatchError::Lowered { new: 4, .. }));
    assert!(matches!(refused(Patch::new().barriers(0)), PatchError::Lowered { old: 1, .. }));
    for offset in [0x18, 0x180] {
        assert!(matches!(
            refused(Patch::new().exit_offsets([offset])),
            PatchError::BadOffset { .. }
        ));
    }
    assert_eq!(
        refused(Patch::new().offsets(Code::KPARAM_INFO, [])),
        PatchError::NotOffsets(Code::KPARAM_INFO)
    );
    assert_eq!(refusal(&file, "none", Patch::new()), PatchError::NoSuchKernel);
    assert!(matches!(
        refusal(&fixture("nvidia/sm_35.cubin"), "swap", Patch::new()),
        PatchError::TooOld(_)
    ));
}

#[test]
fn registers_are_weighed_against_the_launch_bounds() {
    // 28 warps of 72 registers fit, and CUDA's `cuda_occupancy.h` counts alike.
    let (_, changes) =
        apply(&fixture("nvidia/sm_86.cubin"), CROWDED, Patch::new().registers(72)).unwrap();
    assert_eq!(
        changes[1..],
        [Change::RegisterLimit { old: 64, new: 72 }, Change::LargestBlock { old: 1024, new: 896 }]
    );
    let error = refusal(&fixture("patch/sm_75.cubin"), "wide", Patch::new().registers(65));
    assert_eq!(error, PatchError::BlockTooLarge { threads: 1024, registers: 65, room: 896 });
}

#[test]
fn each_architecture_has_its_size_rule() {
    for (name, extra, multiple) in [("sm_50", 32, 64), ("sm_86", 64, 128)] {
        let file = fixture(&format!("nvidia/{name}.cubin"));
        let longer = |extra| [code(&file, "saxpy"), vec![0; extra]].concat();
        for bad in [longer(extra), Vec::new()] {
            let size = bad.len() as u64;
            assert_eq!(
                refusal(&file, "saxpy", Patch::new().code(&bad)),
                PatchError::CodeSize { size, multiple }
            );
        }
        let good = longer(multiple as usize);
        let (grown, _) = apply(&file, "saxpy", Patch::new().code(&good)).unwrap();
        assert_eq!(kernel(&grown, "saxpy").function().symbol().size(), good.len() as u64);
        let (restored, _) =
            apply(&grown, "saxpy", Patch::new().code(&code(&file, "saxpy"))).unwrap();
        assert_eq!(
            section(&restored, ".symtab").unwrap().data().unwrap().bytes(),
            section(&file, ".symtab").unwrap().data().unwrap().bytes()
        );
        assert_eq!(restored.len(), file.len());
    }
}

#[test]
fn attributes_and_callees_follow_code_that_moves() {
    let file = fixture("nvidia/sm_50.cubin");
    let new = with_nops(&with_nops(&code(&file, "saxpy"), 50, 0x100, 1), 50, 0x40, 2);
    let (moved, _) = apply(&file, "saxpy", Patch::new().code(&new)).unwrap();
    let saxpy = kernel(&moved, "saxpy");
    assert_eq!(offsets(&saxpy, Code::S2RCTAID_INSTR_OFFSETS), [0x10, 0xe8 + 0x80]);
    assert_eq!(offsets(&saxpy, Code::EXIT_INSTR_OFFSETS), [0xf8 + 0x80, 0x150 + 0xc0]);
    let Some(Value::IndirectBranches(words)) = saxpy.attribute(Code::INDIRECT_BRANCH_TARGETS)
    else {
        panic!()
    };
    assert_eq!(words, [0x58 + 0x80, 0, 1, 0xe0 + 0x80, 0xd8 + 0x80, 0, 1, 0xe0 + 0x80]);
    let callee = |file| {
        let mut functions = Cubin::parse(file).unwrap().functions().unwrap().flatten();
        functions.find(|it| !it.is_kernel()).unwrap().code().bytes()
    };
    assert_eq!(callee(&moved), callee(&file));
}

#[test]
fn relocations_follow_their_instructions_or_stop_the_patch() {
    let file = fixture("nvidia/relocatable.cubin");
    let old = code(&file, "saxpy");
    let (moved, changes) =
        apply(&file, "saxpy", Patch::new().code(&with_nops(&old, 90, 0x80, 1))).unwrap();
    let relocations = section(&moved, ".rela.text.saxpy").unwrap().relocations().unwrap();
    // The last two are the halves of a return address.
    let expected = [(0x230, 0), (0x220, 0), (0x170, 0), (0x160, 0x180), (0x150, 0x180)];
    assert!(relocations.map(|it| (it.offset, it.addend.unwrap())).eq(expected));
    assert!(changes.contains(&Change::Relocations(5)) && changes.contains(&Change::FramesVoided));
    // The kernel's frame starts at 0x174, and another's at 0x114.
    let range = |file, at: usize| {
        section(file, ".debug_frame").unwrap().data().unwrap().bytes()[at + 8..][..8].to_vec()
    };
    assert_eq!((range(&moved, 0x174), range(&moved, 0x114)), (vec![0; 8], range(&file, 0x114)));

    let other_register = patched(&old, 0x1a2, [0x55]);
    assert_eq!(
        refusal(&file, "saxpy", Patch::new().code(&other_register)),
        PatchError::StaleRelocation(0x1a0)
    );
    assert!(matches!(
        refusal(&file, "saxpy", Patch::new().code(&old[..0x80])),
        PatchError::StaleRelocation(_)
    ));
}

#[test]
fn unrelated_code_gets_its_own_exits_unless_something_needs_the_old() {
    let file = fixture("nvidia/sm_86.cubin");
    let (swapped, changes) =
        apply(&file, CROWDED, Patch::new().code(&code(&file, "saxpy"))).unwrap();
    assert_eq!(offsets(&kernel(&swapped, CROWDED), Code::EXIT_INSTR_OFFSETS), [0x150, 0x1a0]);
    assert!(changes.contains(&Change::CtaidZ(true)));
    assert_eq!(
        refusal(&file, "saxpy", Patch::new().code(&code(&file, REVERSE))),
        PatchError::StaleSymbol(0x1b0)
    );
}

#[test]
fn a_marked_instruction_that_is_gone_needs_new_offsets() {
    let file = fixture("patch/sm_75.cubin");
    let without_shuffle = patched(&code(&file, "wide"), 0x30, &with_nops(&[], 75, 0, 1)[..16]);
    let (patch, attribute) = (Patch::new().code(&without_shuffle), Code::COOP_GROUP_INSTR_OFFSETS);
    assert_eq!(
        refusal(&file, "wide", patch.clone()),
        PatchError::StaleAttribute { attribute, offset: 0x30 }
    );
    let (edited, _) = apply(&file, "wide", patch.offsets(attribute, [])).unwrap();
    assert_eq!(kernel(&edited, "wide").attribute(Code::COOP_GROUP_MASK_REGIDS), None);
}

#[test]
fn a_jump_table_pins_its_targets() {
    let file = fixture("patch/sm_75.cubin");
    let with_nops_at =
        |at| apply(&file, "pick", Patch::new().code(&with_nops(&code(&file, "pick"), 75, at, 1)));
    assert_eq!(with_nops_at(0x80).unwrap_err(), PatchError::StaleJumpTable(0x90));
    let (edited, changes) = with_nops_at(0x180).unwrap();
    assert_eq!(
        offsets(&kernel(&edited, "pick"), Code::INT_WARP_WIDE_INSTR_OFFSETS),
        [0xd0, 0x110, 0x150, 0x170, 0x210, 0x230]
    );
    assert!(changes.contains(&Change::DebugRemoved) && section(&edited, ".debug_line").is_none());
    assert!(section(&with_nops_at(0x200).unwrap().0, ".debug_line").is_some());
}

#[test]
fn an_unknown_attribute_is_kept_while_it_cannot_go_stale() {
    let file = fixture("patch/sm_75.cubin");
    let own = section(&file, ".nv.info.wide").unwrap().data().unwrap();
    let at = own.offset() as usize + position(own.bytes(), &[4, 0x28, 4, 0, 0x30]);
    let file = patched(&file, at + 1, [0xf0]);
    let with_nops_at = |at| {
        apply(
            &file,
            "wide",
            Patch::new().code(&with_nops(&code(&file, "wide"), 75, at, 1)).barriers(1),
        )
    };
    assert_eq!(
        kernel(&with_nops_at(0x80).unwrap().0, "wide").attribute(Code(0xf0)),
        Some(Value::Number(0x30))
    );
    assert_eq!(
        with_nops_at(0).unwrap_err(),
        PatchError::OpaqueAttribute { attribute: Code(0xf0), offset: 0x30 }
    );
}

#[test]
fn new_code_never_leaves_a_stale_mercury_copy() {
    let file = fixture("nvidia/sm_100f.cubin");
    let longer = with_nops(&code(&file, "saxpy"), 100, 0x300, 1);
    assert_eq!(refusal(&file, "saxpy", Patch::new().code(&longer)), PatchError::StaleMercury);
    let unlinked = patched(&file, 16, [1]);
    assert_eq!(
        refusal(&unlinked, "saxpy", Patch::new().code(&longer).drop_mercury(true)),
        PatchError::NotLinked
    );
    let (edited, _) = apply(&file, "saxpy", Patch::new().code(&longer).drop_mercury(true)).unwrap();
    assert_eq!(Cubin::parse(&edited).unwrap().elf().section_count(), 28);
    assert!(contains(&edited, ".nv.constant3", &[0; 16]));
}

#[test]
fn stripping_mends_the_indices_that_only_cubins_have() {
    let file = fixture("patch/sm_120.cubin");
    let stripped = Cubin::parse(&file).unwrap().strip_debug().unwrap().unwrap().to_vec();
    let cubin = Cubin::parse(&stripped).unwrap();
    assert!(cubin.strip_debug().unwrap().is_none() && stripped.len() < file.len() - 2000);
    assert!(
        cubin.elf().sections().all(|it| !it
            .name()
            .unwrap()
            .escape_ascii()
            .to_string()
            .contains("debug"))
    );
    let index = |name| section(&stripped, name).unwrap().index();
    assert_eq!(cubin.elf().header().flags >> 24, index(".note.nv.cuinfo"));
    let capsule = section(&stripped, ".nv.capmerc.text.pick").unwrap();
    assert_eq!(capsule.data().unwrap().bytes()[..4], index(".text.pick").to_le_bytes());
    assert_eq!(section(&stripped, ".nv.merc.nv.info.pick").unwrap().header().info, capsule.index());
    assert!(cubin.symbols().unwrap().iter().skip(1).all(|it| it.name() != Ok(b"")));
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_patches_read_back_as_made(name in prop::sample::select(FILES), script: [u8; 15]) {
        cubin_patches(&fixture(name), &script);
    }

    #[test]
    fn damaged_cubins_are_patched_or_refused(file in damaged_fixtures(FILES), script: [u8; 9]) {
        cubin_patches(&file.0, &script);
    }

    #[test]
    fn exits_move_as_far_as_the_nops_before_them(name in prop::sample::select(&FILES[..5]), place: prop::sample::Index) {
        let file = fixture(name);
        let (old, sm) = (code(&file, "saxpy"), Cubin::parse(&file).unwrap().sm().unwrap().number);
        let unit = if sm < 70 { 64 } else { 128 };
        let at = place.index(old.len() / unit + 1) * unit;
        let new = with_nops(&old, sm, at, 1);
        let (moved, _) = apply(&file, "saxpy", Patch::new().code(&new).drop_mercury(true)).unwrap();
        let exits = |file| offsets(&kernel(file, "saxpy"), Code::EXIT_INSTR_OFFSETS).into_iter();
        let expected = exits(&file).map(|it| if it < at as u32 { it } else { it + unit as u32 });
        prop_assert!(exits(&moved).eq(expected));
    }
}

#[test]
fn stripping_leaves_a_kernel_its_sections_whatever_their_flags() {
    const EXECUTABLE: u64 = 4;
    let file = fixture("nvidia/sm_90a.cubin");
    let elf = *Cubin::parse(&file).unwrap().elf();
    let facts = |file: &[u8]| {
        let saxpy = kernel(file, "saxpy");
        (saxpy.parameters(), saxpy.constant_bank().map(|bank| bank.len()))
    };
    for name in [".nv.info.saxpy", ".nv.constant0.saxpy"] {
        let section = elf.section_by_name(name).unwrap();
        let at = elf.header().sections_offset as usize + 64 * section.index() as usize + 8;
        let odd = patched(&file, at, (section.header().flags.bits() | EXECUTABLE).to_le_bytes());
        let stripped = Cubin::parse(&odd).unwrap().strip_debug().unwrap().unwrap().to_vec();
        assert_eq!(facts(&stripped), facts(&odd), "{name}");
    }
}
