//! The views and the text, against what `HSAILasm` recorded.

use std::collections::BTreeSet;
use std::fmt;

use brig::{
    Elf, Format, Item, Kind, MachineModel, MemoryOrder, MemoryScope, Module, Opcode, Operand,
    Profile, Segment, TextError,
};
use gpubin_bytes::Sequence;
use gpubin_testkit::{fixture, hsa};

fn text(module: &Module<'_>) -> String {
    let mut text = String::new();
    module.write_hsail(&mut text).unwrap();
    text
}

fn recorded(name: &str) -> String {
    String::from_utf8(fixture(&format!("brig/{name}.txt"))).unwrap()
}

#[test]
fn text_is_what_hsailasm_prints() {
    for name in ["amd", "kinds", "small", "storage"] {
        let file = fixture(&format!("brig/{name}.brig"));
        assert_eq!(text(&Module::parse(&file).unwrap()), recorded(name), "{name}");
    }
}

#[test]
fn every_container_gives_the_same_module() {
    for name in ["bif32.elf", "bif64.elf", "debug.brig", "host.elf", "split.elf"] {
        let file = fixture(&format!("brig/{name}"));
        let module = Module::open(&file).unwrap();
        assert_eq!(text(&module), recorded("small"), "{name}");
        assert_eq!(module.input().is_none(), name == "split.elf");
    }
    let (bare, bif) = (fixture("brig/small.brig"), fixture("brig/bif64.elf"));
    assert_eq!(Module::open(&bif).unwrap().input().unwrap().bytes(), bare);
}

#[test]
fn extra_sections_are_kept_and_debug_information_is_no_module() {
    let file = fixture("brig/debug.brig");
    let sections: Vec<_> = Module::parse(&file).unwrap().sections().map(Result::unwrap).collect();
    let names: Vec<_> = sections.iter().map(|it| str::from_utf8(it.name()).unwrap()).collect();
    assert_eq!(names[..3], ["hsa_data", "hsa_code", "hsa_operand"]);
    assert!(names.len() == 5 && names.contains(&"source"));
    let debug = sections.iter().find(|it| it.name() == b"hsa_debug").unwrap();
    assert!(Module::in_elf(&Elf::parse(debug.contents()).unwrap()).unwrap().is_none());
}

#[test]
fn a_module_knows_where_it_ends_at_any_alignment() {
    let (first, second) = (fixture("brig/small.brig"), fixture("brig/amd.brig"));
    let joined = [&[0], &first[..], &second[..]].concat();
    let modules = Sequence::<Module<'_>>::new(&joined).map(|it| it.unwrap().input().unwrap());
    let spans: Vec<_> = modules.map(|it| (it.offset() as usize, it.bytes().len())).collect();
    assert_eq!(spans, [(1, first.len()), (1 + first.len(), second.len())]);
}

#[test]
fn the_fixtures_have_every_kind_of_entry_and_every_opcode_of_amd() {
    let file = fixture("brig/kinds.brig");
    let module = Module::parse(&file).unwrap();
    let code = module.entries().map(|it| it.unwrap().kind());
    let found: BTreeSet<_> = code.chain(module.operands().map(|it| it.unwrap().1.kind())).collect();
    let known: BTreeSet<_> = (1..=u16::MAX).map(Kind).filter(|it| it.name().is_some()).collect();
    assert_eq!(found, known);
    assert_eq!(known.len(), 15 + 18 + 12);

    let text = recorded("amd");
    let names: Vec<_> = (0x8000..=u16::MAX).filter_map(|it| Opcode(it).mnemonic()).collect();
    assert_eq!(names.len(), 31 + 5 + 2);
    assert!(names.iter().all(|name| text.contains(name)));
}

#[test]
fn fields_are_those_of_the_source() {
    let file = fixture("brig/small.brig");
    let directive = Module::parse(&file).unwrap().directive().unwrap();
    assert_eq!(
        (directive.profile(), directive.machine_model()),
        (Profile::BASE, MachineModel::SMALL)
    );

    // atomic_cas_global_scar_system_equiv(3)_b32 $s0, [$d0], $s1, 5;
    let file = fixture("brig/kinds.brig");
    let module = Module::parse(&file).unwrap();
    let is_atomic = |entry: &brig::Entry<'_>| entry.kind() == Kind::INST_ATOMIC;
    let entry = module.entries().map(Result::unwrap).find(is_atomic).unwrap();
    let Item::Instruction(instruction) = entry.item() else { panic!("{entry:?}") };
    let Format::Atomic(atomic) = instruction.format() else { panic!("{instruction:?}") };
    assert_eq!(
        (atomic.segment(), atomic.order(), atomic.scope(), atomic.equivalence()),
        (Segment::GLOBAL, MemoryOrder::ACQUIRE_RELEASE, MemoryScope::SYSTEM, 3)
    );
    let last = module.operand_list(instruction.operands()).unwrap().get(3).unwrap();
    let Operand::ConstantBytes(five) = module.operand(last).unwrap() else { panic!("{last:?}") };
    assert_eq!(module.data(five.bytes()).unwrap(), [5, 0, 0, 0]);

    let mut line = String::new();
    module.write_instruction(entry.offset(), &mut line).unwrap();
    assert_eq!(line, "atomic_cas_global_scar_system_equiv(3)_b32\t$s0, [$d0], $s1, 5;");
}

#[test]
fn one_kernel_is_its_part_of_the_whole_text() {
    let file = fixture("brig/small.brig");
    let kernel = Module::parse(&file).unwrap().executables().next().unwrap().unwrap();
    let (mut text, whole) = (String::new(), recorded("small"));
    kernel.write_hsail(&mut text).unwrap();
    assert_eq!(text, whole[whole.find("\nkernel").unwrap()..]);
}

#[test]
fn unknown_values_are_shown_and_names_stay_text() {
    let mut builder = hsa::Builder::default();
    builder.executable(Kind::KERNEL, "&k\x1b[2J\n", |body| {
        let operand = body.operand(Kind(0x3fff), &[]);
        let operands = body.list(&[operand]);
        body.code(Kind::INST_SEG, &[0x9000, operands, 200]);
        body.code(Kind::NONE, &[0, 0]);
        body.code(Kind(0x1234), &[7]);
    });
    let expected = "module &m:1:0:$full:$large:$default;\n\nkernel &k\\x1b[2J\\n()\n{\n\
        \t/*Opcode 0x9000*/_/*Segment 0xc8*/\t/*Kind 0x3fff*/;\n\t/*Kind 0x1234*/\n};\n";
    assert_eq!(text(&Module::parse(&builder.finish()).unwrap()), expected);
}

#[test]
fn a_writer_that_fails_is_not_a_damaged_module() {
    struct Full;
    impl fmt::Write for Full {
        fn write_str(&mut self, _: &str) -> fmt::Result {
            Err(fmt::Error)
        }
    }
    let file = fixture("brig/small.brig");
    let result = Module::parse(&file).unwrap().write_hsail(&mut Full);
    assert_eq!(result, Err(TextError::Write(fmt::Error)));
}

#[test]
fn opening_reads_no_entry_and_walking_allocates_nothing() {
    let file = fixture("brig/kinds.brig");
    let mut wiped = file.clone();
    for section in Module::parse(&file).unwrap().sections() {
        let contents = section.unwrap().contents();
        wiped[contents.offset() as usize..][..contents.bytes().len()].fill(0xff);
    }
    assert!(Module::parse(&wiped).unwrap().entries().next().unwrap().is_err());

    let allocations = allocation_counter::measure(|| {
        let module = Module::open(&file).unwrap();
        assert!(module.entries().all(|it| it.is_ok()) && module.operands().all(|it| it.is_ok()));
        assert!(module.executables().all(|it| it.unwrap().registers().is_ok()));
    });
    assert_eq!(allocations.count_total, 0);
}
